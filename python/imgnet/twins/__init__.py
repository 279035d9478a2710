"""The C++ networks written again in torch.nn: for `to_torch`, and as the reference in parity tests."""

from collections.abc import Mapping
from typing import Any

from torch import nn

from imgnet.twins.convnet import ConvNet
from imgnet.twins.mlp import MLP
from imgnet.twins.vgg import VGG

__all__ = ["MLP", "VGG", "ConvNet", "build"]

TWINS: dict[str, type[nn.Module]] = {"convnet": ConvNet, "mlp": MLP, "vgg": VGG}


def build(architecture: Mapping[str, Any], input_shape: tuple[int, int, int], classes: int) -> nn.Module:
    """The twin of the model that a model file's `architecture` describes."""
    options = dict(architecture)
    return TWINS[options.pop("model")](*input_shape, classes, **options)
