import csv
import json
import os
import shlex
import shutil
import subprocess
import sys
import zlib
from pathlib import Path

import numpy as np
import torch
from imgnet.launchers import program_path
from PIL import Image
from safetensors.torch import load_file

COMMANDS = {
    "imgnet": [sys.executable, "-m", "imgnet", "train", "--model=convnet"],
    "binary": [str(program_path("dogscats_train"))],
}
PREDICTORS = {
    "imgnet": [sys.executable, "-m", "imgnet", "predict"],
    "binary": [str(program_path("imgnet_predict"))],
}
EXAMPLES = Path(__file__).parents[1] / "examples"
HAS_BF16 = (
    torch.backends.cpu.get_cpu_capability() == "AVX512" and "avx512_bf16" in Path("/proc/cpuinfo").read_text()
)
PLAIN = {"flip": False, "shift": 0, "zoom": 0, "jitter": 0}


def noisy(colour, seed, size=(48, 56)):
    base = {"red": (200, 60, 60), "blue": (60, 60, 200)}.get(colour, (60, 200, 60))
    coarse = (np.random.default_rng(seed).integers(-50, 50, (6, 7, 3)) + base).astype(np.uint8)
    return Image.fromarray(coarse).resize(size[::-1], Image.Resampling.BILINEAR)


def write_images(folder, names, colour="green", size=(48, 56)):
    for name in names:
        path = Path(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        noisy(colour, zlib.crc32(bytes(Path(name))), size).save(
            path, "JPEG" if name.endswith("jpg") else "PNG"
        )
    return Path(folder)


def write_colours(folder, counts, size=(48, 56)):
    for colour, count in counts.items():
        write_images(
            folder, [f"{colour}/{i}.{'jpg' if i % 2 else 'png'}" for i in range(count)], colour, size
        )
    return Path(folder)


def random_arrays(count=40, size=8, channels=3, classes=2, seed=0):
    pixels = np.random.default_rng(seed).integers(0, 256, (count, size, size, channels), np.uint8)
    return pixels, np.arange(count) % classes


def settled_timm_model(name, **settings):
    """One of timm's models with random weights, and BatchNorm statistics that suit them."""
    import timm

    with torch.random.fork_rng([]), torch.no_grad():
        torch.manual_seed(0)
        model = timm.create_model(name, **settings)
        if "dinov2" in name:
            for scale in (weight for key, weight in model.named_parameters() if key.endswith("gamma")):
                scale.fill_(0.3)
            return model.eval()
        for norm in model.modules():
            if isinstance(norm, torch.nn.BatchNorm2d):
                norm.weight.uniform_(0.3, 0.6)
                norm.bias.normal_(0.3, 0.2)
                norm.momentum = 1
        model(torch.randn(8, settings.get("in_chans", 3), 64, 64))
    return model.eval()


def voc_text(objects, width, height, filename=""):
    corners = "<xmin>{}</xmin><ymin>{}</ymin><xmax>{}</xmax><ymax>{}</ymax>"
    items = [
        f"<object><name>{name}</name><bndbox>{corners.format(*box)}</bndbox></object>"
        for name, box in objects
    ]
    size = f"<size><width>{width}</width><height>{height}</height></size>"
    return f"<annotation><filename>{filename}</filename>{size}{''.join(items)}</annotation>"


def unresolved(config):
    """But for the options that say how to find the labels and where to keep the images."""
    return [
        name
        for name in config
        if config[name] == "auto" and name not in ("labels", "label_column", "class_level", "resident")
    ]


def read_csv(path):
    with Path(path).open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def run(*command, **settings):
    return subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False, **settings)


def cli(*arguments, **settings):
    return run(sys.executable, "-m", "imgnet", *arguments, **settings)


def same_weights(first, second):
    a, b = (load_file(Path(folder, "model.safetensors")) for folder in (first, second))
    return a.keys() == b.keys() and all(torch.equal(a[name], b[name]) for name in a)


class Spy(torch.nn.Module):
    """A linear classifier that keeps the training batches it is shown."""

    def __init__(self, values, classes=2):
        super().__init__()
        self.linear = torch.nn.Linear(values, classes)
        self.batches = []

    def forward(self, images):
        if self.training:
            self.batches.append(images.cpu().clone())
        return self.linear(images.view(len(images), -1))


def advice_in(message):
    """The options of each choice that a refusal offers, as Python takes them."""
    choices = []
    for line in str(message).splitlines()[1:]:
        words = shlex.split(line.rpartition(", pass ")[2])
        options = {}
        for flag, value in zip(words[::2], words[1::2], strict=True):
            name = flag.removeprefix("--").replace("-", "_")
            options[name] = [*options.get(name, []), value] if name == "exclude" else value
        choices.append(options)
    return choices


def run_onnx_example(model, files):
    result = run(sys.executable, EXAMPLES / "onnx/predict.py", model, *files)
    assert result.returncode == 0, result.stderr
    return [json.loads(line) for line in result.stdout.splitlines()]


def chrome(**emulated):
    from selenium import webdriver

    options = webdriver.ChromeOptions()
    for argument in ("--headless", "--disable-dev-shm-usage", "--disable-background-networking"):
        options.add_argument(argument)
    if os.geteuid() == 0:  # Chromium would not start
        options.add_argument("--no-sandbox")
    if emulated:
        options.add_experimental_option("mobileEmulation", {"deviceMetrics": emulated})
    return webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver")))
