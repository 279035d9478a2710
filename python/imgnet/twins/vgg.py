from collections import OrderedDict
from itertools import pairwise

from torch import nn

POOLED_LAYERS = (2, 4, 7, 10, 13)


class VGG(nn.Sequential):
    def __init__(self, channels: int, height: int, width: int, classes: int = 2) -> None:
        layers: OrderedDict[str, nn.Module] = OrderedDict()
        for number, (inputs, outputs) in enumerate(pairwise([channels, *range(10, 140, 10)]), 1):
            layers[f"conv{number}"] = nn.Conv2d(inputs, outputs, 3, padding=1)
            layers[f"conv{number}_relu"] = nn.ReLU()
            if number in POOLED_LAYERS:
                layers[f"pool{number}"] = nn.MaxPool2d(2)
        layers["flatten"] = nn.Flatten()
        widths = [130 * (height // 32) * (width // 32), 2000, 1000, 100, classes]
        for number, (inputs, outputs) in enumerate(pairwise(widths), 1):
            layers[f"fc{number}"] = nn.Linear(inputs, outputs)
            layers[f"fc{number}_out"] = nn.ReLU() if number < 4 else nn.LogSoftmax(dim=1)
        super().__init__(layers)
