import torch
from torch import Tensor, nn
from torch.nn import functional

from imgnet.twins.pretrained import FEATURES, create, from_timm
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
        self.views, self.models = (
            views,
            ({} if partner == "none" else {"partner": partner}) | {"backbone": model},
        )
        for role, name in self.models.items():
            self.add_module(
                role, create(timm_model, channels, 0) if timm_model else from_timm(name, channels, 0)
            )
        with torch.no_grad():
            features = self.eval().features(torch.zeros(1, channels, height, width)).shape[1]
        self.readout = Readout(features, exemplars, classes)
        self.train()

    def features(self, images: Tensor) -> Tensor:
        parts = [FEATURES[name](self.get_submodule(role), images) for role, name in self.models.items()]
        return torch.cat([part for own in parts for part in own], 1)

    def forward(self, images: Tensor) -> Tensor:
        views = [images] if self.training else views_of(images, self.views)
        scores: Tensor = self.readout(torch.stack([self.features(view) for view in views]).mean(0))
        return scores
