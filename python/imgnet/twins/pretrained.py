"""timm's own models."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn

from imgnet.errors import ImgnetError

TIMM_NAMES = {
    "mobilenetv3": "mobilenetv3_large_100",
    "resnet18": "resnet18",
    "resnet50": "resnet50",
    "dinov2": "vit_small_patch14_dinov2",
}
SETTINGS = {"dinov2": {"dynamic_img_size": True, "dynamic_img_pad": True}}
STAGES = 6  # into which `freeze` divides a net that has none of imgnet's


def from_timm(model: str, channels: int, classes: int) -> nn.Module:
    """The one that imgnet's backbone of that name follows."""
    return create(TIMM_NAMES[model], channels, classes, **SETTINGS.get(model, {}))


def create(name: str, channels: int, classes: int, **settings: Any) -> nn.Module:
    try:
        import timm
    except ImportError as error:
        raise ImgnetError(f"{name} in plain PyTorch needs timm.\nRun `pip install timm`.") from error
    # The name comes from a file, and timm would also take a place to load from.
    if name not in timm.list_models():
        raise ImgnetError(
            f"timm {timm.__version__} has no model {name!r}.\nRun `pip install --upgrade timm`."
        )
    return timm.create_model(name, in_chans=channels, num_classes=classes, **settings)


def any_features(net: Any, images: Tensor) -> list[Tensor]:
    if not hasattr(net, "forward_intermediates"):
        return [net(images)]
    stages = net.forward_intermediates(images)
    return [*(maps.mean((2, 3)) for maps in stages[1][-4:]), net.forward_head(stages[0], pre_logits=True)]


class TimmBackbone:
    """Any of timm's models, for the core. It stays in eval mode, so tuning starts from its features."""

    def __init__(self, name: str, channels: int, height: int, width: int) -> None:
        # Its random weights are replaced, and must not use up the caller's random numbers.
        with torch.random.fork_rng([]), torch.inference_mode(False):
            self._net = create(name, channels, 0).eval()
        try:
            with torch.no_grad():
                parts = any_features(self._net, torch.zeros(1, channels, height, width))
        except (AssertionError, RuntimeError) as error:
            raise ImgnetError(f"timm's {name} fails at {height}x{width}: {error}\nLeave size out.") from error
        self.feature_widths = [part.shape[1] for part in parts]
        self.state_dict, self.to = self._net.state_dict, self._net.to

    def __call__(self, images: Tensor) -> Tensor:
        return torch.cat(any_features(self._net, images.contiguous(memory_format=torch.channels_last)), 1)

    def train(self, mode: bool) -> None:
        """Changes nothing."""

    def starting_state(self, source: Mapping[str, Tensor]) -> dict[str, Tensor]:
        """Without the classifier."""
        own = self.state_dict()
        counters = {name: own[name] for name in own if name.endswith("num_batches_tracked")}
        return counters | {name: tensor for name, tensor in source.items() if name in own}

    def freeze(self, stages: int) -> None:
        parameters = list(self._net.parameters())
        for parameter in parameters[: len(parameters) * stages // STAGES]:
            parameter.requires_grad_(False)
