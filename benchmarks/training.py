"""Training images a second: imgnet against the same net in plain, tuned and compiled PyTorch.

imgnet's time is a whole epoch from uint8 pixels, with its augmentation and metrics. PyTorch starts
from normalised floats on the device, and has neither. With no --data, the images are generated shapes.
"""

import argparse
import statistics
import tempfile
import time
from typing import Any

import imgnet
import torch
from imgnet.tasks import shapes
from timing import has_native_bf16
from torch.nn import functional

NETS: dict[str, dict[str, Any]] = {
    "convnet": {"model": "convnet", "size": 64, "batch_size": 64},
    "cifar10-classic": {"recipe": "cifar10-classic", "size": 32},
    "shapes-classic": {"recipe": "shapes-classic", "size": 32},
    "mlp": {"recipe": "mlp", "size": 32},
    "vgg": {"model": "vgg", "size": 64, "batch_size": 64, "init": "he", "lr": 1e-4},
    "fastnet": {"model": "fastnet", "size": 32, "batch_size": 256, "widths": [64, 128, 256]},
} | {
    name: {"model": name, "weights": "none", "size": 128, "batch_size": 32, "flip": False}
    for name in ("mobilenetv3", "resnet18", "resnet50")
}
NETS["dinov2"] = NETS["mobilenetv3"] | {"model": "dinov2", "size": 126, "lr": 1e-5}
NETS["shapes-capsules"] = {"recipe": "shapes-capsules", "size": 32}
USUAL = ["convnet", "cifar10-classic", "shapes-classic"]
Images = tuple[torch.Tensor, torch.Tensor]


def load_images(data: str | None, size: int, count: int) -> Images:
    if data is None:
        drawn, labels = shapes.generate(count)
        source = imgnet.dataset((drawn, labels[:, 0]), size=size, verbose=False)
    else:
        source = imgnet.dataset(data, size=size, verbose=False).splits["train"]
    loader = torch.utils.data.DataLoader(
        source, count, shuffle=True, generator=torch.Generator().manual_seed(0)
    )
    pixels, targets = next(iter(loader))
    return (pixels * 255).round().byte().permute(0, 2, 3, 1).contiguous(), targets


def time_imgnet(
    images: Images, options: dict[str, Any], device: str
) -> tuple[float, imgnet.Run, imgnet.Model]:
    with tempfile.TemporaryDirectory() as out:
        run = imgnet.train(
            images,
            out=out,
            epochs=3,
            val_fraction=0,
            keep="last",
            device=device,
            report=False,
            verbose=False,
            **options,
        )
        return len(images[1]) / statistics.fmean(row["seconds"] for row in run.history[2:]), run, run.model


def time_pytorch(model: imgnet.Model, images: Images, config: dict[str, Any], device: str, way: str) -> float:
    """Tuned is channels-last, fused Adam, and bf16 where the hardware has it; compiled adds torch.compile."""
    tuned = way != "plain"
    net = model.to_torch().train().to(device)
    for layer in net.modules():
        getattr(layer, "reset_parameters", lambda: None)()
    inputs, targets = torch.from_numpy(model.preprocess(images[0])).to(device), images[1].to(device)
    if tuned or config["model"] == "mlp":  # the MLP flattens in this order, so plain PyTorch pays for no copy
        net = net.to(memory_format=torch.channels_last)
        inputs = inputs.contiguous(memory_format=torch.channels_last)
    rate = config["lr"][0] if isinstance(config["lr"], list) else config["lr"]
    optimizer = torch.optim.Adam(net.parameters(), rate, fused=tuned or None)
    forward = (
        torch.compile(net, mode="reduce-overhead" if device == "cuda" else None) if way == "compiled" else net
    )
    bf16 = tuned and has_native_bf16(device)

    def train_on(order: torch.Tensor) -> float:
        start = time.perf_counter()
        for batch in torch.split(order, config["batch_size"]):
            with torch.autocast(device, torch.bfloat16, enabled=bf16):
                loss = functional.cross_entropy(forward(inputs.index_select(0, batch)), targets[batch])
            optimizer.zero_grad()
            torch.autograd.backward(loss)
            optimizer.step()
        loss.item()  # waits for a GPU
        return len(order) / (time.perf_counter() - start)

    order = torch.randperm(len(targets), device=device)
    order = order[: len(order) - len(order) % config["batch_size"]]  # another size would be compiled again
    train_on(order[: 10 * config["batch_size"]])
    return train_on(order)


def compare(name: str, images: Images, device: str, ways: list[str], rounds: int) -> float:
    """Prints one row, of medians over rounds in which the contenders take turns."""
    speeds: list[list[float]] = []
    for _ in range(rounds):
        ours, run, model = time_imgnet(images, NETS[name], device)
        speeds.append([ours, *(time_pytorch(model, images, run.config, device, way) for way in ways)])
    ours, *theirs = (statistics.median(column) for column in zip(*speeds, strict=True))
    ratios = [statistics.median(row[0] / row[peer + 1] for row in speeds) for peer in range(len(ways))]
    peers = "".join(f"{speed:11,.0f} ({ratio:5.2f}x)" for speed, ratio in zip(theirs, ratios, strict=True))
    print(f"{name:16}{device:7}{ours:10,.0f}{peers}", flush=True)
    return float(ours)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("nets", nargs="*", default=USUAL, help=f"all, or some of {', '.join(NETS)}")
    parser.add_argument("--data", help="real images to train on")
    parser.add_argument("--images", type=int, default=10_000)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--device", choices=["cpu", "cuda"], help="by default, each that there is")
    parser.add_argument(
        "--compiled", action="store_true", help="also time torch.compile, which is slow to start"
    )
    arguments = parser.parse_args()

    devices = [arguments.device] if arguments.device else ["cpu", "cuda"][: 1 + torch.cuda.is_available()]
    ways = ["plain", "tuned", "compiled"][: 2 + arguments.compiled]
    gpu = torch.cuda.get_device_name() if "cuda" in devices else "no GPU"
    cpu = f"{torch.get_num_threads()} threads, {torch.backends.cpu.get_cpu_capability()}"
    print(f"torch {torch.__version__}, {cpu}, {gpu}")
    print(f"{'images a second':23}{'imgnet':>10}" + "".join(f"{way:>20}" for way in ways))
    for name in NETS if arguments.nets == ["all"] else arguments.nets:
        images = load_images(arguments.data, NETS[name]["size"], arguments.images)
        speeds = [compare(name, images, device, ways, arguments.rounds) for device in devices]
        if len(speeds) == 2:
            print(f"{name:16}imgnet on CUDA is {speeds[1] / speeds[0]:.1f}x imgnet on the CPU")


if __name__ == "__main__":
    main()
