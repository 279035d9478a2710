"""From a folder of photos to 64 x 64 pixels in memory: imgnet against torchvision's ImageFolder.

Also gives the peak memory of a one-epoch run through each interface.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import imgnet
import torch
from imgnet.launchers import program_path
from torchvision import datasets, transforms

SIZE = 64


def load_with_imgnet(folder: Path) -> int:
    return len(imgnet.dataset(folder, size=SIZE, verbose=False))


def load_with_torchvision(folder: Path) -> int:
    transform = transforms.Compose([transforms.Resize((SIZE, SIZE)), transforms.PILToTensor()])
    images = datasets.ImageFolder(str(folder), transform)
    loader = torch.utils.data.DataLoader(images, batch_size=256, num_workers=len(os.sched_getaffinity(0)))
    return len(torch.cat([batch for batch, _ in loader]))


def images_a_second(load: Callable[[Path], int], folder: Path) -> float:
    start = time.perf_counter()
    return load(folder) / (time.perf_counter() - start)


def peak_megabytes(command: list[str], folder: Path) -> float:
    with tempfile.TemporaryDirectory() as out:
        line = [*command, str(folder), "--epochs", "1", "--out", out]
        process = subprocess.Popen(line, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        sys.exit(f"failed: {' '.join(line)}")
    return usage.ru_maxrss * 1024 / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()

    # First, since a child's peak counts the memory of the process that started it.
    commands = {
        "dogscats_train": [str(program_path("dogscats_train"))],
        "imgnet train": [sys.executable, "-m", "imgnet", "train", "--model=convnet"],
    }
    for name, command in commands.items():
        print(f"{name}: peak memory {peak_megabytes(command, arguments.folder):.0f} MB")

    loaders = (load_with_imgnet, load_with_torchvision)
    speeds = [[images_a_second(load, arguments.folder) for load in loaders] for _ in range(arguments.rounds)]
    ours, theirs = (statistics.median(column) for column in zip(*speeds, strict=True))
    ratio = statistics.median(a / b for a, b in speeds)
    print(f"images a second: imgnet {ours:,.0f}, ImageFolder {theirs:,.0f}; {ratio:.2f}x")


if __name__ == "__main__":
    main()
