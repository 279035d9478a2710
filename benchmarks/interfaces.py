"""Each command and Python call beside the obvious PyTorch script, on few, many and very large photos.

Commands are timed whole; Python calls leave out imports on both sides. Training is one epoch of the ConvNet.
Cold is with imgnet's cache empty, and warm is the same again. The files are in the system's page cache.
"""

import argparse
import contextlib
import gc
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import imgnet
import numpy as np
from imgnet.launchers import program_path
from peers import plain_pytorch
from PIL import Image
from timing import Work, seconds

WEIGHTS = Path("weights.pt")
USES_CACHE = ("train", "sweep", "evaluate", "load")


def command(*words: object) -> Work:
    return partial(subprocess.run, list(map(str, words)), check=True, capture_output=True)


def copy_some(source: Path, target: Path, large: bool) -> Path:
    """50 photos. Large ones are enlarged to 12 megapixels, with grain to give them a camera's file size."""
    grain = np.random.default_rng(0).integers(0, 12, (3000, 4000, 1), np.uint8)
    for folder in source.glob("*/*/"):
        (place := target / folder.relative_to(source)).mkdir(parents=True)
        count = 20 if folder.parent.name == "train" else 5
        for file in sorted(folder.glob("*.jpg"))[:count]:
            if large:
                pixels = np.asarray(
                    Image.open(file).convert("RGB").resize((4000, 3000), Image.Resampling.BILINEAR)
                )
                Image.fromarray(np.minimum(pixels, 243) + grain).save(place / file.name, quality=90)
            else:
                shutil.copy(file, place)
            os.utime(place / file.name, (0, 0))  # a new file is not cached
    return target


def contenders(data: Path, run: Path) -> dict[str, dict[str, Work]]:
    """By job; the names of calls end in brackets."""
    cli = partial(command, sys.executable, "-m", "imgnet")
    files = sorted(data.rglob("*.jpg"))
    rates = ",".join(map(str, plain_pytorch.RATES))
    return {
        "train": {
            "imgnet train": cli("train", data, "--model=convnet", "--epochs=1"),
            "dogscats_train": command(program_path("dogscats_train"), data, "--epochs=1"),
            "imgnet.train()": partial(imgnet.train, data, model="convnet", epochs=1, verbose=False),
            "imgnet.train_cpp()": partial(imgnet.train_cpp, data, epochs=1, verbose=False),
        },
        "sweep": {
            "imgnet sweep": cli("sweep", data, f"--vary=lr={rates}", "--epochs=1"),
            "imgnet.sweep()": partial(
                imgnet.sweep, data, {"lr": plain_pytorch.RATES}, epochs=1, verbose=False
            ),
        },
        "predict": {
            "imgnet predict": cli("predict", run, data),
            "imgnet_predict": command(program_path("imgnet_predict"), run, data),
            "model.predict()": lambda: imgnet.load(run).predict(files),
        },
        "evaluate": {
            "imgnet eval": cli("eval", run, data),
            "model.evaluate()": lambda: imgnet.load(run).evaluate(data, verbose=False),
        },
        "check": {
            "imgnet check": cli("check", data),
            "imgnet.check()": partial(imgnet.check, data, verbose=False),
        },
        "report": {
            "imgnet report": cli("report", run),
            "imgnet.write_report()": partial(imgnet.write_report, run),
        },
        "export": {
            "imgnet export": cli("export", run),
            "model.export()": lambda: imgnet.load(run).export("a.onnx"),
        },
        "load": {
            "imgnet.dataset()": partial(imgnet.dataset, data, size=plain_pytorch.SIZE, verbose=False),
            "model.preprocess()": lambda: imgnet.load(run).preprocess(files),
        },
        "read": {"imgnet.read_image()": lambda: [imgnet.read_image(file).shape for file in files]},
    }


def measure(data: Path, jobs: list[str], rounds: int) -> dict[str, str]:
    """Medians, over rounds in which the two sides take turns."""
    run = imgnet.train_cpp(data, out=tempfile.mkdtemp(dir="."), epochs=1, verbose=False).path
    cells = {}
    for job, works in contenders(data, run).items():
        if job not in jobs:
            continue
        as_call = partial(plain_pytorch.JOBS[job], data, WEIGHTS)
        as_command = command(sys.executable, plain_pytorch.__file__, job, data, WEIGHTS)
        times: dict[str, list[list[float]]] = {name: [] for name in works}
        for _ in range(rounds):
            theirs = {
                is_call: seconds_afresh(as_call if is_call else as_command)
                for is_call in {"()" in name for name in works}
            }
            for name, work in works.items():
                shutil.rmtree("cache", ignore_errors=True)
                ours = [seconds_afresh(work) for _ in range(2 if job in USES_CACHE else 1)]
                times[name].append([*ours, theirs["()" in name]])
        for name, rows in times.items():
            *own, peer = map(statistics.median, zip(*rows, strict=True))
            cells[name] = (
                f"{' / '.join(f'{each:.2f}' for each in own)} against {peer:.2f} ({peer / own[0]:.1f}x)"
            )
            print(data.name, name, cells[name], file=sys.stderr, flush=True)
    return cells


def seconds_afresh(work: Work) -> float:
    shutil.rmtree("runs", ignore_errors=True)  # a sweep would find itself done
    gc.collect()  # neither side pays for the other's garbage
    return seconds(work)


def main() -> None:
    sizes, jobs = ["few", "many", "large"], list(plain_pytorch.JOBS)
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="many JPEG files of two classes, in train and val")
    parser.add_argument("--only", nargs="+", default=sizes, choices=sizes)
    parser.add_argument("--jobs", nargs="+", default=jobs, choices=jobs)
    arguments = parser.parse_args()
    many = arguments.data.resolve()
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        os.environ["IMGNET_CACHE"] = str(Path("cache").resolve())
        few = copy_some(many, Path("few").resolve(), large=False)
        # Both sides import more on first use.
        for job, works in contenders(
            few, imgnet.train_cpp(few, out="first", epochs=1, verbose=False).path
        ).items():
            seconds(partial(plain_pytorch.JOBS[job], few, WEIGHTS))
            seconds(works[next(name for name in works if "()" in name)])
        sets: dict[str, Callable[[], Path]] = {
            "few": lambda: few,
            "many": lambda: many,
            "large": partial(copy_some, many, Path("large").resolve(), True),
        }
        columns = {
            name: measure(sets[name](), arguments.jobs, 3 if name == "few" else 1) for name in arguments.only
        }
    print("| Seconds: cold / warm |", " | ".join(columns), "|\n|---|" + "---|" * len(columns))
    for name in next(iter(columns.values())):
        print(f"| `{name}` |", " | ".join(cells[name] for cells in columns.values()), "|")


if __name__ == "__main__":
    main()
