"""The C++ networks written again in torch.nn: for `to_torch`, and as the reference in parity tests."""

from collections.abc import Mapping
from typing import Any

from torch import nn

from imgnet.twins.backbones import BACKBONES
from imgnet.twins.capsnet import CapsNet
from imgnet.twins.convnet import ConvNet
from imgnet.twins.detectors import BoxNet, Detector
from imgnet.twins.fastnet import FastNet
from imgnet.twins.mlp import MLP
from imgnet.twins.multi_object_detector import MultiDetector, VideoDetector
from imgnet.twins.pretrained import from_timm
from imgnet.twins.transfer_net import TransferNet
from imgnet.twins.vgg import VGG

__all__ = ["MLP", "VGG", "BoxNet", "CapsNet", "ConvNet", "Detector", "FastNet", "TransferNet", "build"]

TWINS: dict[str, type[nn.Module]] = {
    "convnet": ConvNet,
    "mlp": MLP,
    "vgg": VGG,
    "capsnet": CapsNet,
    "fastnet": FastNet,
    "detector": Detector,
    "multi_detector": MultiDetector,
    "video_detector": VideoDetector,
    "boxnet": BoxNet,
}


def build(
    architecture: Mapping[str, Any], input_shape: tuple[int, int, int], classes: int, as_timm: bool
) -> nn.Module:
    """The twin of the model that a model file's `architecture` describes.

    With `as_timm`, that of a pretrained net with its own last layer is timm's model.
    """
    options = dict(architecture)
    if options.pop("head", None) == "kernel":
        return TransferNet(*input_shape, classes, **options)
    model = options.pop("model")
    if model in BACKBONES:
        return (
            from_timm(model, input_shape[0], classes)
            if as_timm
            else BACKBONES[model](input_shape[0], classes)
        )
    return TWINS[model](*input_shape, classes, **options)
