"""An estimate of the time of airbench94 or airbench95 (Keller Jordan) on this CPU.

It times a net of the same layers in PyTorch, at the quickest of several batch sizes and in bf16 if that is
quicker, and scales to its epochs and 6 test views. Its optimizer, augmentation and loading count as
free. Run it with the allocator's settings in docs/benchmarks.md, which gain it a third.
"""

import argparse
import itertools
import time
from collections.abc import Callable

import torch
from torch import nn

NETS = {"94": ((64, 256, 256), 8), "95": ((128, 384, 384), 15)}  # the widths and the epochs
TRAINING_IMAGES, SCORED = 50_000, 6 * 10_000


def make_net(widths: tuple[int, ...]) -> nn.Module:
    layers: list[nn.Module] = [nn.Conv2d(3, 24, 2).requires_grad_(False), nn.GELU()]
    for inputs, width in itertools.pairwise((24, *widths)):
        layers += [
            nn.Conv2d(inputs, width, 3, padding=1, bias=False),
            nn.MaxPool2d(2),
            nn.BatchNorm2d(width),
            nn.GELU(),
        ]
        layers += [nn.Conv2d(width, width, 3, padding=1, bias=False), nn.BatchNorm2d(width), nn.GELU()]
    net = nn.Sequential(*layers, nn.MaxPool2d(3), nn.Flatten(), nn.Linear(widths[-1], 10, bias=False))
    return net.to(memory_format=torch.channels_last)


def images_a_second(step: Callable[[], object], batch_size: int, seconds: float) -> float:
    step()
    start, steps = time.perf_counter(), 0
    while steps < 2 or time.perf_counter() - start < seconds:
        step()
        steps += 1
    return steps * batch_size / (time.perf_counter() - start)


def measure(widths: tuple[int, ...], batch_size: int, bf16: bool) -> tuple[float, float]:
    net = make_net(widths)
    images = torch.randn(batch_size, 3, 32, 32).contiguous(memory_format=torch.channels_last)
    targets = torch.arange(batch_size) % 10

    def loss() -> torch.Tensor:
        with torch.autocast("cpu", torch.bfloat16, enabled=bf16):
            return nn.functional.cross_entropy(net(images), targets)

    training = images_a_second(lambda: torch.autograd.backward(loss()), batch_size, 6)
    net.eval()
    with torch.no_grad():
        return training, images_a_second(loss, batch_size, 2)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("net", choices=NETS)
    widths, epochs = NETS[parser.parse_args().net]
    precisions = [False, True] if torch.backends.cpu.get_cpu_capability() == "AVX512" else [False]
    speeds = []
    for batch_size, bf16 in itertools.product((64, 125, 500), precisions):
        speeds.append(measure(widths, batch_size, bf16))
        print(f"batch {batch_size}, bf16 {bf16}: trains {speeds[-1][0]:.0f}/s, scores {speeds[-1][1]:.0f}/s")
    training, scoring = map(max, zip(*speeds, strict=True))
    print(f"it needs about {epochs * TRAINING_IMAGES / training + SCORED / scoring:.0f} s")


if __name__ == "__main__":
    main()
