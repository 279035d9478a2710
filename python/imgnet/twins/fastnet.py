from collections.abc import Sequence

import torch
from torch import nn
from torch.nn import functional

from imgnet.twins.views import views_of


class Group(nn.Module):
    def __init__(self, inputs: int, width: int, depth: int) -> None:
        super().__init__()
        self.depth = depth
        for number in range(1, depth + 1):
            conv = nn.Conv2d(inputs if number == 1 else width, width, 3, padding=1, bias=False)
            self.add_module(f"conv{number}", conv)
            self.add_module(f"norm{number}", nn.BatchNorm2d(width, momentum=0.3))

    def unit(self, number: int, x: torch.Tensor) -> torch.Tensor:
        x = self.get_submodule(f"conv{number}")(x)
        norm = self.get_submodule(f"norm{number}")
        normalised: torch.Tensor = norm(functional.max_pool2d(x, 2) if number == 1 else x)
        return normalised

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        x = first = functional.hardswish(self.unit(1, x))
        if self.depth >= 2:
            x = functional.hardswish(self.unit(2, x))
        return functional.hardswish(self.unit(3, x) + first) if self.depth == 3 else x


class FastNet(nn.Module):
    """Returns logits: in eval mode, the mean of those of its views."""

    def __init__(
        self,
        channels: int,
        height: int,
        width: int,
        classes: int = 2,
        *,
        widths: Sequence[int] = (64, 128, 256),
        depth: int = 2,
        stride: int = 1,
        views: str = "single",
    ) -> None:
        super().__init__()
        patch = max(2, stride)
        inputs = 2 * min(24, channels * patch**2)
        self.views, self.margin = views, patch - stride
        self.whitening = nn.Conv2d(channels, inputs, patch, stride, bias=False).requires_grad_(False)
        self.groups = [Group(*pair, depth) for pair in zip([inputs, *widths], widths, strict=False)]
        for number, group in enumerate(self.groups, 1):
            self.add_module(f"group{number}", group)
        self.head = nn.Linear(widths[-1], classes)

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        views = [images] if self.training else views_of(images, self.views)
        return torch.stack([self.score(view) for view in views]).mean(0)

    def score(self, images: torch.Tensor) -> torch.Tensor:
        x = functional.hardswish(self.whitening(functional.pad(images, (0, self.margin) * 2)))
        for group in self.groups:
            x = group(x)
        scores: torch.Tensor = self.head(x.amax((2, 3)) / self.head.in_features**0.5)
        return scores
