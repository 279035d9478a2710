from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from imgnet.twins.backbones import BACKBONES
from imgnet.twins.pretrained import any_features, create
from imgnet.twins.views import views_of


class Readout(nn.Module):
    def __init__(self, features: int, exemplars: int, classes: int) -> None:
        super().__init__()
        self.mean, self.scale = nn.Buffer(torch.zeros(features)), nn.Buffer(torch.ones(features))
        self.exemplars = nn.Buffer(torch.zeros(exemplars, features))
        self.lengths = nn.Buffer(torch.zeros(exemplars))
        self.sharpness, self.familiar_within = nn.Buffer(torch.ones(())), nn.Buffer(torch.zeros(()))
        self.head = nn.Linear(exemplars, classes)

    def forward(self, features: Tensor) -> Tensor:
        cosines = functional.linear(functional.normalize((features - self.mean) * self.scale), self.exemplars)
        scores: Tensor = self.head(torch.exp(self.sharpness * (cosines - 1)))
        return scores


class TransferNet(nn.Module):
    """Returns logits: in eval mode, those of the mean features of its views."""

    def __init__(
        self,
        channels: int,
        height: int,
        width: int,
        classes: int,
        *,
        model: str,
        exemplars: int,
        views: str = "single",
        partner: str = "none",
        timm_model: str | None = None,
    ) -> None:
        super().__init__()
        self.views, self.is_timms = views, timm_model is not None
        self.partner = None if partner == "none" else BACKBONES[partner](channels, 0)
        self.backbone: Any = create(timm_model, channels, 0) if timm_model else BACKBONES[model](channels, 0)
        with torch.no_grad():
            features = self.eval().features(torch.zeros(1, channels, height, width)).shape[1]
        self.readout = Readout(features, exemplars, classes)
        self.train()

    def features(self, images: Tensor) -> Tensor:
        own = any_features(self.backbone, images) if self.is_timms else self.backbone.features(images)
        return torch.cat([*(self.partner.features(images) if self.partner else []), *own], 1)

    def forward(self, images: Tensor) -> Tensor:
        views = [images] if self.training else views_of(images, self.views)
        scores: Tensor = self.readout(torch.stack([self.features(view) for view in views]).mean(0))
        return scores
