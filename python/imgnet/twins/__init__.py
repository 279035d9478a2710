"""The C++ networks written again in torch.nn: for `to_torch`, and as the reference in parity tests."""

from collections.abc import Mapping
from typing import Any

from torch import nn

from imgnet.twins.convnet import ConvNet
from imgnet.twins.detectors import BoxNet, Detector
from imgnet.twins.fastnet import FastNet
from imgnet.twins.mlp import MLP
from imgnet.twins.multi_object_detector import MultiDetector, VideoDetector
from imgnet.twins.pretrained import TIMM_NAMES, from_timm
from imgnet.twins.transfer_net import TransferNet
from imgnet.twins.vgg import VGG

__all__ = ["MLP", "VGG", "BoxNet", "ConvNet", "Detector", "FastNet", "TransferNet", "build"]

TWINS: dict[str, type[nn.Module]] = {
    "convnet": ConvNet,
    "mlp": MLP,
    "vgg": VGG,
    "fastnet": FastNet,
    "detector": Detector,
    "multi_detector": MultiDetector,
    "video_detector": VideoDetector,
    "boxnet": BoxNet,
}


def build(architecture: Mapping[str, Any], input_shape: tuple[int, int, int], classes: int) -> nn.Module:
    """The twin of the model that a model file's `architecture` describes."""
    options = dict(architecture)
    if options.pop("head", None) == "kernel":
        return TransferNet(*input_shape, classes, **options)
    model = options.pop("model")
    if model in TIMM_NAMES:
        return from_timm(model, input_shape[0], classes)
    return TWINS[model](*input_shape, classes, **options)
