"""From a folder of photos to 64 x 64 pixels in memory: imgnet against torchvision's ImageFolder."""

import argparse
import os
import statistics
import time
from collections.abc import Callable
from pathlib import Path

import imgnet
import torch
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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()

    os.environ["IMGNET_CACHE_GB"] = "0"  # every round decodes
    loaders = (load_with_imgnet, load_with_torchvision)
    speeds = [[images_a_second(load, arguments.folder) for load in loaders] for _ in range(arguments.rounds)]
    ours, theirs = (statistics.median(column) for column in zip(*speeds, strict=True))
    ratio = statistics.median(a / b for a, b in speeds)
    print(f"images a second: imgnet {ours:,.0f}, ImageFolder {theirs:,.0f}; {ratio:.2f}x")


if __name__ == "__main__":
    main()
