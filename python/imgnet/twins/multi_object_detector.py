"""The detectors of several objects, up to their non-maximum suppression."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from imgnet.twins.backbones import DinoV2, MobileNetTrunk


class Pyramid(nn.Module):
    def __init__(self, middle_width: int, width: int, classes: int) -> None:
        super().__init__()
        half = width // 2
        self.gains = nn.Buffer(torch.ones(middle_width))
        self.narrow, self.narrow_norm = nn.Conv2d(middle_width, width, 1), nn.BatchNorm2d(width)
        self.subdivide = nn.Linear(width, 2 * width)
        shapes = {"from_fine": (40 + 4 * 24, half, 1), "from_coarse": (160, width, 1)}
        shapes |= dict.fromkeys(["down16", "down32", "down64", "up64", "up32", "up16"], (width, width, 3))
        shapes |= dict.fromkeys(["mix8", "up8"], (half, half, 3))
        for name, (inputs, outputs, kernel) in shapes.items():
            self.add_module(name, nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2, bias=False))
            self.add_module(f"{name}_norm", nn.BatchNorm2d(outputs))
        self.cells8, self.cells16, self.cells32 = (
            nn.Linear(each, 4 + classes) for each in (half, width, width)
        )

    def unit(self, name: str, maps: Tensor) -> Tensor:
        return functional.hardswish(self.get_submodule(f"{name}_norm")(self.get_submodule(name)(maps)))

    def forward(self, fine: Tensor, middle: Tensor, coarse: Tensor) -> tuple[Tensor, Tensor]:
        unit = self.unit
        narrow = unit("narrow", middle * self.gains[:, None, None])
        at16 = narrow + unit("down16", narrow)
        at32 = unit("down32", halved(at16) + unit("from_coarse", coarse))
        coarse = unit("up32", plus_enlarged(at32, unit("up64", unit("down64", halved(at32)))))
        middle = narrow + unit("up16", plus_enlarged(at16, coarse))
        quarters = self.subdivide(middle.permute(0, 2, 3, 1)).unflatten(3, (4, -1)).permute(0, 4, 3, 1, 2)
        parts = functional.pixel_shuffle(quarters.flatten(1, 2), 2)
        at8 = unit("from_fine", fine) + parts[..., : fine.shape[2], : fine.shape[3]]
        fine = at8 + unit("up8", unit("mix8", at8))
        levels = map(read_cells, (fine, middle, coarse), (self.cells8, self.cells16, self.cells32))
        logits, boxes = (torch.cat(parts, 1) for parts in zip(*levels, strict=True))
        return logits, boxes


def with_finer(maps: Tensor, finer: Tensor) -> Tensor:
    even = functional.pad(finer, (0, finer.shape[3] % 2, 0, finer.shape[2] % 2))
    return torch.cat([maps, *(even[..., y::2, x::2] for y in (0, 1) for x in (0, 1))], 1)


def halved(maps: Tensor) -> Tensor:
    pooled: Tensor = functional.max_pool2d(maps, 2, ceil_mode=True)
    return pooled


def plus_enlarged(maps: Tensor, coarser: Tensor) -> Tensor:
    enlarged: Tensor = functional.interpolate(coarser, maps.shape[2:])
    return maps + enlarged


def read_cells(maps: Tensor, layer: nn.Module) -> tuple[Tensor, Tensor]:
    outputs = layer(maps.flatten(2).mT)
    height, width = maps.shape[2:]
    rows, columns = ((torch.arange(count, device=maps.device) + 0.5) / count for count in (height, width))
    centres = torch.stack(torch.meshgrid(columns, rows, indexing="xy"), 2).flatten(0, 1)
    reach = (2 * outputs[..., :4].clamp(max=6).exp() - 0.5) / maps.new_tensor([width, height] * 2)
    return outputs[..., 4:], torch.cat([centres - reach[..., :2], centres + reach[..., 2:]], 2)


class VideoDetector(nn.Module):
    """Returns every cell's logit for each class, and its box as shares of the sides."""

    def __init__(
        self, channels: int, height: int, width: int, classes: int, *, pyramid_width: int, **_: Any
    ) -> None:
        super().__init__()
        self.backbone, self.pyramid = MobileNetTrunk(channels), Pyramid(112, pyramid_width, classes)

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        maps = self.backbone.stage_maps(images)
        cells: tuple[Tensor, Tensor] = self.pyramid(with_finer(maps[2], maps[1]), maps[4], maps[5])
        return cells


class MultiDetector(nn.Module):
    """As VideoDetector."""

    def __init__(
        self, channels: int, height: int, width: int, classes: int, *, pyramid_width: int, **_: Any
    ) -> None:
        super().__init__()
        self.partner, self.pyramid = MobileNetTrunk(channels), Pyramid(112 + 3 * 384, pyramid_width, classes)
        self.backbone = DinoV2(channels, 0)
        self.backbone_size = tuple(-(-side // 16) * 14 for side in (height, width))

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        maps = self.partner.stage_maps(images)
        smaller = functional.interpolate(images, self.backbone_size, mode="bilinear")
        deep = [patches for patches, _ in self.backbone.taps(smaller, [4, 8, 12])]
        cells: tuple[Tensor, Tensor] = self.pyramid(
            with_finer(maps[2], maps[1]), torch.cat([maps[4], *deep], 1), maps[5]
        )
        return cells
