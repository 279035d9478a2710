"""A pretrained backbone's twin is timm's own model."""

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
    """The twin of one of imgnet's backbones."""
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


def mobilenet_features(net: Any, images: Tensor) -> list[Tensor]:
    x, means = net.blocks[0](net.bn1(net.conv_stem(images))), []
    for stage in net.blocks[1:]:
        x = stage(x)
        means.append(x.mean((2, 3)))
    return [*means, net.forward_head(x, pre_logits=True)]


def dinov2_features(net: Any, images: Tensor) -> list[Tensor]:
    stages = net.forward_intermediates(
        images, [5, 7, 9, 11], return_prefix_tokens=True, norm=True, output_fmt="NLC", intermediates_only=True
    )
    return [part for patches, token in stages for part in (patches.mean(1), token[:, 0])]


def resnet_features(net: Any, images: Tensor) -> list[Tensor]:
    return [maps.mean((2, 3)) for maps in net.forward_intermediates(images, 4, intermediates_only=True)]


def any_features(net: Any, images: Tensor) -> list[Tensor]:
    if not hasattr(net, "forward_intermediates"):
        return [net(images)]
    stages = net.forward_intermediates(images)
    return [*(maps.mean((2, 3)) for maps in stages[1][-4:]), net.forward_head(stages[0], pre_logits=True)]


FEATURES = {
    "mobilenetv3": mobilenet_features,
    "resnet18": resnet_features,
    "resnet50": resnet_features,
    "dinov2": dinov2_features,
    "timm": any_features,
}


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


def fix_position_embeddings(model: nn.Module, height: int, width: int) -> None:
    """Resample them now, for images of that size, upright or turned: not every ONNX runtime could."""

    height, width = getattr(model, "backbone_size", (height, width))

    def fix(net: Any) -> None:
        grids = {net.patch_embed.dynamic_feat_size(size) for size in [(height, width), (width, height)]}
        with torch.no_grad():
            embedded = {grid: net._pos_embed(torch.zeros(1, *grid, net.embed_dim)) for grid in grids}

        def add_positions(patches: Tensor) -> Tensor:
            positions: Tensor = embedded[tuple(patches.shape[1:3])]
            return nn.functional.pad(patches.flatten(1, 2), (0, 0, 1, 0)) + positions

        net._pos_embed = add_positions

    for module in model.modules():
        if getattr(module, "dynamic_img_size", False) and getattr(module, "num_prefix_tokens", 0) == 1:
            fix(module)
