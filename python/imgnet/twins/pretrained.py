from torch import nn

from imgnet.errors import ImgnetError

TIMM_NAMES = {"mobilenetv3": "mobilenetv3_large_100", "resnet18": "resnet18", "resnet50": "resnet50"}


def from_timm(model: str, channels: int, classes: int) -> nn.Module:
    """A pretrained backbone's twin is timm's own model."""
    try:
        import timm
    except ImportError as error:
        raise ImgnetError(f"a {model} in plain PyTorch needs timm.\nRun `pip install timm`.") from error
    return timm.create_model(TIMM_NAMES[model], in_chans=channels, num_classes=classes)
