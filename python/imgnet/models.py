"""The C++ networks, callable from Python. Gradients flow through them as through any torch module."""

from collections.abc import Mapping
from typing import Self

import torch

from imgnet import _base
from imgnet._native import core


class Network:
    """A LibTorch module. Its options are those of `imgnet.train`."""

    name: str

    def __init__(
        self,
        channels: int,
        height: int,
        width: int,
        classes: int = 2,
        *,
        init: str = "torch",
        seed: int = 0,
        **options: object,
    ) -> None:
        checked = _base.check_options({"model": self.name, "init": init, "seed": seed, **options})
        self._model = core.make_model(checked, channels, height, width, classes)
        self._model.initialize(checked["init"], checked["seed"])
        self._random = torch.Generator().manual_seed(seed)

    def __call__(self, images: torch.Tensor) -> torch.Tensor:
        self._model.reseed(int(torch.randint(2**62, (), generator=self._random)))
        return self._model.forward(images) if self._model.is_training() else self._model.predict(images)

    def state_dict(self, keep_vars: bool = False) -> dict[str, torch.Tensor]:
        return {
            name: tensor if keep_vars else tensor.detach() for name, tensor in self._model.state().items()
        }

    def load_state_dict(self, weights: Mapping[str, torch.Tensor]) -> None:
        self._model.load_state(dict(weights))

    def named_parameters(self) -> list[tuple[str, torch.Tensor]]:
        return [(name, tensor) for name, tensor in self._model.state().items() if tensor.requires_grad]

    def parameters(self) -> list[torch.Tensor]:
        return [tensor for _, tensor in self.named_parameters()]

    def train(self, mode: bool = True) -> Self:
        self._model.train(mode)
        return self

    def eval(self) -> Self:
        return self.train(False)

    def to(self, device: str | torch.device) -> Self:
        self._model.to(str(device))
        return self


class ConvNet(Network):
    """The classic Dogs vs Cats net. Returns log-probabilities."""

    name = "convnet"

    @staticmethod
    def get_output_shape(channels: int, height: int, width: int) -> int:
        """How many values the convolutions make of one image."""
        return core.convnet_output_shape(channels, height, width)


class MLP(Network):
    """Linear layers over the pixels. Returns logits."""

    name = "mlp"


class VGG(Network):
    """The narrow VGG-style net. Returns log-probabilities."""

    name = "vgg"


class CapsNet(Network):
    """The capsule net. Returns the logit of the length of each class's capsule."""

    name = "capsnet"


class FastNet(Network):
    """The net of the `fast` recipe. Returns logits."""

    name = "fastnet"


class MobileNetV3(Network):
    """MobileNetV3-Large, with random weights until `load_state_dict` gives it timm's. Returns logits."""

    name = "mobilenetv3"


class ResNet18(Network):
    """As MobileNetV3."""

    name = "resnet18"


class ResNet50(Network):
    """As MobileNetV3."""

    name = "resnet50"


class DinoV2(Network):
    """DINOv2's ViT-S/14, likewise. It takes images of any size."""

    name = "dinov2"


class _SingleObjectDetector(Network):
    """Its rows: a log-probability for each class and for nothing, then the box as shares of the sides."""


class Detector(_SingleObjectDetector):
    """The net of the `detect-one` recipe."""

    name = "detector"


class BoxNet(_SingleObjectDetector):
    """The classic sign-language net: `BoxNet(3, 416, 416, 28)`."""

    name = "boxnet"
