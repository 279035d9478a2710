"""The share of this CPU's matrix-product rate at which a finished run of `fast` trained."""

import argparse
import csv
import json
from functools import partial
from pathlib import Path

import imgnet
import torch
from timing import seconds

SIDE = 2048


def product_rate(dtype: torch.dtype) -> float:
    """Operations a second, at the best of several tries."""
    matrix = torch.randn(SIDE, SIDE).to(dtype)
    return 2 * SIDE**3 / min(seconds(partial(torch.mm, matrix, matrix)) for _ in range(20))


def operations_an_image(model: imgnet.Model) -> tuple[int, int]:
    """Of the 3 x 3 convolutions, forward and backward: by Winograd's method, and by definition."""
    layers: list[tuple[int, int]] = []

    def count(conv: torch.nn.Module, inputs: tuple[torch.Tensor], output: torch.Tensor) -> None:
        _, filters, height, width = output.shape
        products = 3 if layers else 2  # the first layer's input needs no gradient
        pairs = 2 * products * inputs[0].shape[1] * filters
        layers.append((pairs * 36 * -(-height // 4) * -(-width // 4), pairs * 9 * height * width))

    net = model.to_torch().train()
    for name, module in net.named_modules():
        if ".conv" in name:
            module.register_forward_hook(count)
    net(torch.zeros(2, *model.input_shape))
    return sum(done for done, _ in layers), sum(defined for _, defined in layers)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path)
    run = parser.parse_args().run
    config = json.loads((run / "config.json").read_bytes())
    with (run / "split.csv").open() as split, (run / "history.csv").open() as history:
        images = sum(row["split"] == "train" for row in csv.DictReader(split))
        last_epoch = float(list(csv.DictReader(history))[-1]["seconds"])
    peak = product_rate(torch.bfloat16 if config["precision"] == "bf16" else torch.float32)
    print(f"a {SIDE} x {SIDE} product in {config['precision']}: {peak / 1e9:.0f} GFLOP/s")
    print(f"the last epoch, with its validation: {images / last_epoch:,.0f} images a second")
    for name, count in zip(("done", "by definition"), operations_an_image(imgnet.load(run)), strict=True):
        rate = count * images / last_epoch
        print(f"products {name}: {rate / 1e9:.0f} GFLOP/s, or {rate / peak:.0%}")


if __name__ == "__main__":
    main()
