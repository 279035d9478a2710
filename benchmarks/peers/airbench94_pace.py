"""An estimate of the time of airbench94 (Keller Jordan) on this CPU.

It times a net of the same layers in PyTorch, at the quickest of several batch sizes and in bf16 if that is
quicker, and scales to airbench94's 8 epochs and 6 test views. Its optimizer, augmentation and loading count
as free. Run it with the allocator's settings in docs/benchmarks.md, which gain it a third.
"""

import itertools
import time
from collections.abc import Callable

import torch
from torch import nn

TRAINED, SCORED = 8 * 50_000, 6 * 10_000


def make_net() -> nn.Module:
    layers: list[nn.Module] = [nn.Conv2d(3, 24, 2).requires_grad_(False), nn.GELU()]
    for inputs, width in itertools.pairwise((24, 64, 256, 256)):
        layers += [
            nn.Conv2d(inputs, width, 3, padding=1, bias=False),
            nn.MaxPool2d(2),
            nn.BatchNorm2d(width),
            nn.GELU(),
        ]
        layers += [nn.Conv2d(width, width, 3, padding=1, bias=False), nn.BatchNorm2d(width), nn.GELU()]
    net = nn.Sequential(*layers, nn.MaxPool2d(3), nn.Flatten(), nn.Linear(256, 10, bias=False))
    return net.to(memory_format=torch.channels_last)


def images_a_second(step: Callable[[], object], batch_size: int, seconds: float) -> float:
    step()
    start, steps = time.perf_counter(), 0
    while steps < 2 or time.perf_counter() - start < seconds:
        step()
        steps += 1
    return steps * batch_size / (time.perf_counter() - start)


def measure(batch_size: int, bf16: bool) -> tuple[float, float]:
    net = make_net()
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
    precisions = [False, True] if torch.backends.cpu.get_cpu_capability() == "AVX512" else [False]
    speeds = []
    for batch_size, bf16 in itertools.product((64, 125, 500), precisions):
        speeds.append(measure(batch_size, bf16))
        print(f"batch {batch_size}, bf16 {bf16}: trains {speeds[-1][0]:.0f}/s, scores {speeds[-1][1]:.0f}/s")
    training, scoring = map(max, zip(*speeds, strict=True))
    print(f"airbench94 needs about {TRAINED / training + SCORED / scoring:.0f} s")


if __name__ == "__main__":
    main()
