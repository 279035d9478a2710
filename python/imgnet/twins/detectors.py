"""The detectors. Each returns scores, whose last is for nothing at all, and boxes as shares of the sides."""

from collections import OrderedDict
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from imgnet.twins.backbones import BACKBONES, DinoV2, MobileNetTrunk


def crop(images: Tensor, boxes: Tensor, side: int) -> Tensor:
    size = (boxes[:, 2:] - boxes[:, :2]).clamp(min=0.01)
    reach = 1.1 * torch.maximum(size, (size[:, :1] * size[:, 1:]).sqrt())
    centre = boxes[:, :2] + boxes[:, 2:] - 1
    transform = torch.cat([torch.diag_embed(reach), centre[..., None]], 2)
    grid = functional.affine_grid(transform, [images.shape[0], 1, side, side], align_corners=False)
    return functional.grid_sample(images, grid, align_corners=False)


def ordered(boxes: Tensor) -> Tensor:
    first, second = boxes.clamp(0, 1).chunk(2, 1)
    return torch.cat([torch.minimum(first, second), torch.maximum(first, second)], 1)


def iou(a: Tensor, b: Tensor) -> Tensor:
    def area(start: Tensor, end: Tensor) -> Tensor:
        return (end - start).clamp(min=0).prod(-1)

    shared = area(torch.maximum(a[..., :2], b[..., :2]), torch.minimum(a[..., 2:], b[..., 2:]))
    return shared / (area(a[..., :2], a[..., 2:]) + area(b[..., :2], b[..., 2:]) - shared).clamp(min=1e-12)


def tower(shape: tuple[int, int, int], convolutions: list[tuple[int, int, int]], outputs: int) -> nn.Module:
    layers: OrderedDict[str, nn.Module] = OrderedDict()
    channels, height, width = shape
    for number, (filters, kernel, stride) in enumerate(convolutions, 1):
        layers[f"conv{number}"] = nn.Conv2d(channels, filters, kernel, stride)
        layers[f"pool{number}"] = nn.Sequential(nn.MaxPool2d(2), nn.ReLU())
        channels, height, width = filters, *(((side - kernel) // stride + 1) // 2 for side in (height, width))
    layers["flatten"], layers["inner"] = nn.Flatten(), nn.Linear(channels * height * width, 256)
    layers["relu"], layers["output"] = nn.ReLU(), nn.Linear(256, outputs)
    return nn.Sequential(layers)


class BoxNet(nn.Module):
    def __init__(self, channels: int, height: int, width: int, classes: int = 28) -> None:
        super().__init__()
        self.locator = tower((channels, height, width), [(16, 4, 4), (32, 3, 1), (32, 3, 1), (64, 3, 1)], 4)
        self.reader = tower((channels, 48, 48), [(32, 3, 1), (48, 3, 1), (96, 3, 1)], classes)

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        boxes = ordered(self.locator(images).sigmoid())
        return functional.pad(self.reader(crop(images, boxes.detach(), 48)), (0, 1)).log_softmax(1), boxes


def unit(inputs: int, kernel: int) -> nn.Module:
    conv = nn.Conv2d(inputs, 96, kernel, padding=kernel // 2, bias=False)
    return nn.Sequential(OrderedDict[str, nn.Module](conv=conv, norm=nn.BatchNorm2d(96)))


class Familiarity(nn.Module):
    mean: Tensor
    whitening: Tensor
    slope: Tensor
    bias: Tensor

    def __init__(self, features: int) -> None:
        super().__init__()
        for name, shape in {"mean": [features], "whitening": [features] * 2, "slope": [], "bias": []}.items():
            self.register_buffer(name, torch.zeros(shape))

    def forward(self, rows: Tensor) -> Tensor:
        distances = ((rows - self.mean) @ self.whitening).square().mean(1, keepdim=True)
        return self.bias - self.slope * (distances + 1e-6).log()


def summarize(maps: list[Tensor]) -> Tensor:
    return torch.cat([part.mean((2, 3)) for part in maps[3:6]], 1)


class Detector(nn.Module):
    def __init__(
        self,
        channels: int,
        height: int,
        width: int,
        classes: int = 1,
        *,
        crop: int = 160,
        views: str = "single",
        judge: bool = False,
        reader: str = "mobilenetv3",
    ) -> None:
        super().__init__()
        self.side, self.mirrored = crop, views == "mirrored"
        self.locator = MobileNetTrunk(channels)
        self.judge = MobileNetTrunk(channels) if judge else None
        net = BACKBONES[reader](channels, classes)
        self.reader: Any = None if isinstance(net, DinoV2) else net
        self.partner = net if isinstance(net, DinoV2) else None
        self.backbone_size = crop, crop
        self.fine, self.coarse, self.first, self.second = unit(112, 1), unit(160, 1), unit(96, 3), unit(96, 3)
        self.cells = nn.Linear(96, 5)
        self.familiarity = Familiarity(80 + 112 + 160)

    def read(self, crops: Tensor) -> Tensor:
        """The classes' logits, then that of familiarity."""
        if self.partner is not None:
            return functional.pad(self.partner(crops), (0, 1))
        maps = self.reader.stage_maps(crops)
        return torch.cat(
            [self.reader.classifier(self.reader.pool(maps[-1])), self.familiarity(summarize(maps))], 1
        )

    def propose(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """Each cell's logit of presence, and its box."""
        maps = self.locator.stage_maps(functional.avg_pool2d(images, 2))
        x = self.fine(maps[-2]) + functional.interpolate(self.coarse(maps[-1]), maps[-2].shape[2:])
        x = functional.hardswish(self.second(functional.hardswish(self.first(x))))
        outputs = self.cells(x.flatten(2).mT)
        rows, columns = ((torch.arange(count, device=x.device) + 0.5) / count for count in x.shape[2:])
        centres = torch.stack(torch.meshgrid(columns, rows, indexing="xy"), 2).flatten(0, 1)
        reach = (outputs[..., 1:] + 1) / 4
        return outputs[..., 0], torch.cat([centres - reach[..., :2], centres + reach[..., 2:]], 2)

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        mirrored = self.mirrored and not self.training
        logits, proposals = self.propose(images)
        presence = logits.amax(1, keepdim=True)
        if mirrored:
            more_logits, more = self.propose(images.flip(3))
            presence = (presence + more_logits.amax(1, keepdim=True)) / 2
            more = torch.stack([1 - more[..., 2], more[..., 1], 1 - more[..., 0], more[..., 3]], 2)
            logits, proposals = torch.cat([logits, more_logits], 1), torch.cat([proposals, more], 1)
        surest = proposals.gather(1, logits.argmax(1).view(-1, 1, 1).expand(-1, 1, 4))
        agreement = (iou(proposals, surest) - 0.5).clamp(min=1e-6)
        weights = (2 * functional.logsigmoid(logits) + agreement.log()).softmax(1)
        boxes = ordered((proposals * weights[..., None]).sum(1))

        crops = crop(images, boxes.detach(), self.side)
        reading = (self.read(crops) + self.read(crops.flip(3))) / 2 if mirrored else self.read(crops)
        scores = functional.pad(reading[:, :-1], (0, 1)).log_softmax(1)
        judge = self.locator if self.judge is None and self.partner is not None else self.judge
        familiar = reading[:, -1:] if judge is None else self.familiarity(summarize(judge.stage_maps(crops)))
        for gate in (presence, familiar):
            scores = scores + functional.logsigmoid(gate)
            scores = torch.cat(
                [scores[:, :-1], torch.logaddexp(scores[:, -1:], functional.logsigmoid(-gate))], 1
            )
        return scores, boxes
