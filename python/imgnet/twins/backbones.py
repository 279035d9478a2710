"""The pretrained nets, with timm's names for their tensors. With no classes they have no last layer.

They spare `export` timm and torchvision, which must match torch's build.
"""

from collections import OrderedDict
from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional

# For each block: the kernel, the stride, and the expanded, squeezed and output channels.
MOBILENET_STAGES = [
    [(3, 2, 64, 0, 24), (3, 1, 72, 0, 24)],
    [(5, 2, 72, 24, 40), (5, 1, 120, 32, 40), (5, 1, 120, 32, 40)],
    [(3, 2, 240, 0, 80), (3, 1, 200, 0, 80), (3, 1, 184, 0, 80), (3, 1, 184, 0, 80)],
    [(3, 1, 480, 120, 112), (3, 1, 672, 168, 112)],
    [(5, 2, 672, 168, 160), (5, 1, 960, 240, 160), (5, 1, 960, 240, 160)],
]


def in_turn(**layers: nn.Module) -> nn.Sequential:
    return nn.Sequential(OrderedDict(layers))


def conv(inputs: int, outputs: int, kernel: int = 1, stride: int = 1, groups: int = 1) -> nn.Module:
    return nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, groups=groups, bias=False)


def last_layer(features: int, classes: int) -> nn.Module:
    return nn.Linear(features, classes) if classes else nn.Identity()


class Residual(nn.Sequential):
    def forward(self, x: Tensor) -> Tensor:
        return x + in_order(self, x)


class Gate(nn.Sequential):
    def forward(self, x: Tensor) -> Tensor:
        return x * functional.hardsigmoid(in_order(self, x.mean((2, 3), keepdim=True)))


def in_order(layers: nn.Sequential, x: Tensor) -> Tensor:
    for layer in layers:
        x = layer(x)
    return x


def inverted_residual(inputs: int, shape: tuple[int, ...], activation: type[nn.Module]) -> nn.Module:
    kernel, stride, wide, squeezed, outputs = shape
    layers = OrderedDict(conv_pw=conv(inputs, wide), bn1=nn.BatchNorm2d(wide), act1=activation())
    layers.update(conv_dw=conv(wide, wide, kernel, stride, wide), bn2=nn.BatchNorm2d(wide), act2=activation())
    if squeezed:
        reduce, expand = nn.Conv2d(wide, squeezed, 1), nn.Conv2d(squeezed, wide, 1)
        layers["se"] = Gate(OrderedDict(conv_reduce=reduce, act=nn.ReLU(), conv_expand=expand))
    layers.update(conv_pwl=conv(wide, outputs), bn3=nn.BatchNorm2d(outputs))
    return Residual(layers) if stride == 1 and inputs == outputs else nn.Sequential(layers)


class MobileNetTrunk(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.conv_stem, self.bn1 = conv(channels, 16, 3, 2), nn.BatchNorm2d(16)
        first = OrderedDict(conv_dw=conv(16, 16, 3, groups=16), bn1=nn.BatchNorm2d(16), act=nn.ReLU())
        first.update(conv_pw=conv(16, 16), bn2=nn.BatchNorm2d(16))
        self.blocks, width = nn.ModuleList([nn.Sequential(Residual(first))]), 16
        for number, shapes in enumerate(MOBILENET_STAGES):
            self.blocks.append(stage := nn.Sequential())
            for shape in shapes:
                stage.append(inverted_residual(width, shape, nn.ReLU if number < 2 else nn.Hardswish))
                width = shape[-1]

    def stage_maps(self, images: Tensor) -> list[Tensor]:
        maps = [functional.hardswish(self.bn1(self.conv_stem(images)))]
        for stage in self.blocks:
            maps.append(stage(maps[-1]))
        return maps[1:]


class MobileNetV3(MobileNetTrunk):
    def __init__(self, channels: int, classes: int) -> None:
        super().__init__(channels)
        self.blocks.append(
            nn.Sequential(in_turn(conv=conv(160, 960), bn1=nn.BatchNorm2d(960), act=nn.Hardswish()))
        )
        self.conv_head, self.classifier = nn.Conv2d(960, 1280, 1), last_layer(1280, classes)

    def pool(self, maps: Tensor) -> Tensor:
        return functional.hardswish(self.conv_head(maps.mean((2, 3), keepdim=True))).flatten(1)

    def features(self, images: Tensor) -> list[Tensor]:
        maps = self.stage_maps(images)
        return [*(each.mean((2, 3)) for each in maps[1:]), self.pool(maps[-1])]

    def forward(self, images: Tensor) -> Tensor:
        scores: Tensor = self.classifier(self.pool(self.stage_maps(images)[-1]))
        return scores


class ResNetBlock(nn.Module):
    def __init__(self, shapes: list[tuple[int, int, int, int]], stride: int) -> None:
        super().__init__()
        self.units = [(conv(*shape), nn.BatchNorm2d(shape[1])) for shape in shapes]
        for number, (filters, norm) in enumerate(self.units, 1):
            self.add_module(f"conv{number}", filters)
            self.add_module(f"bn{number}", norm)
        inputs, outputs = shapes[0][0], shapes[-1][1]
        self.downsample = nn.Sequential()
        if inputs != outputs:
            self.downsample = nn.Sequential(conv(inputs, outputs, 1, stride), nn.BatchNorm2d(outputs))

    def forward(self, x: Tensor) -> Tensor:
        shortcut: Tensor = self.downsample(x)
        for number, (filters, norm) in enumerate(self.units):
            x = norm(filters(x.relu() if number else x))
        return (x + shortcut).relu()


class ResNet(nn.Module):
    def __init__(self, channels: int, classes: int, bottleneck: bool) -> None:
        super().__init__()
        self.conv1, self.bn1, width = conv(channels, 64, 7, 2), nn.BatchNorm2d(64), 64
        self.stages = [nn.Sequential() for _ in range(4)]
        for number, (stage, count) in enumerate(
            zip(self.stages, (3, 4, 6, 3) if bottleneck else (2,) * 4, strict=True)
        ):
            self.add_module(f"layer{number + 1}", stage)
            inner = 64 << number
            for stride in [2 if number else 1] + [1] * (count - 1):
                shapes = [(width, inner, 3, stride), (inner, inner, 3, 1)]
                if bottleneck:
                    shapes = [(width, inner, 1, 1), (inner, inner, 3, stride), (inner, 4 * inner, 1, 1)]
                stage.append(ResNetBlock(shapes, stride))
                width = shapes[-1][1]
        self.fc = last_layer(width, classes)

    def features(self, images: Tensor) -> list[Tensor]:
        x, means = functional.max_pool2d(self.bn1(self.conv1(images)).relu(), 3, 2, 1), []
        for stage in self.stages:
            x = stage(x)
            means.append(x.mean((2, 3)))
        return means

    def forward(self, images: Tensor) -> Tensor:
        scores: Tensor = self.fc(self.features(images)[-1])
        return scores


class Attention(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads, self.qkv, self.proj = heads, nn.Linear(width, 3 * width), nn.Linear(width, width)

    def forward(self, tokens: Tensor) -> Tensor:
        parts = self.qkv(tokens).unflatten(2, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        mixed: Tensor = self.proj(
            functional.scaled_dot_product_attention(*parts.unbind()).transpose(1, 2).flatten(2)
        )
        return mixed


class TransformerBlock(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.norm1, self.norm2 = (nn.LayerNorm(width, 1e-6) for _ in range(2))
        self.ls1, self.ls2 = (nn.ParameterDict({"gamma": torch.ones(width)}) for _ in range(2))
        self.attn = Attention(width, heads)
        self.mlp = in_turn(fc1=nn.Linear(width, 4 * width), act=nn.GELU(), fc2=nn.Linear(4 * width, width))

    def forward(self, tokens: Tensor) -> Tensor:
        tokens = tokens + self.attn(self.norm1(tokens)) * self.ls1["gamma"]
        result: Tensor = tokens + self.mlp(self.norm2(tokens)) * self.ls2["gamma"]
        return result


class DinoV2(nn.Module):
    PATCH, WIDTH, TRAINED_GRID = 14, 384, 37

    def __init__(self, channels: int, classes: int) -> None:
        super().__init__()
        self.cls_token = nn.Parameter(torch.zeros(1, 1, self.WIDTH))
        self.pos_embed = nn.Parameter(torch.zeros(1, 1 + self.TRAINED_GRID**2, self.WIDTH))
        self.patch_embed = in_turn(proj=nn.Conv2d(channels, self.WIDTH, self.PATCH, self.PATCH))
        self.blocks = nn.ModuleList(TransformerBlock(self.WIDTH, 6) for _ in range(12))
        self.norm, self.head = nn.LayerNorm(self.WIDTH, 1e-6), last_layer(self.WIDTH, classes)
        self._fixed: dict[tuple[int, ...], Tensor] = {}

    def positions(self, grid: tuple[int, ...]) -> Tensor:
        if grid in self._fixed:
            return self._fixed[grid]
        trained = self.pos_embed[:, 1:].mT.reshape(1, self.WIDTH, self.TRAINED_GRID, -1)
        resized = functional.interpolate(trained, grid, mode="bicubic", antialias=True)
        return torch.cat([self.pos_embed[:, :1] + self.cls_token, resized.flatten(2).mT], 1)

    def fix_positions(self, height: int, width: int) -> None:
        """Resample them now, for images of that size, upright or turned: not every ONNX runtime could."""
        grid = tuple(-(-side // self.PATCH) for side in (height, width))
        self._fixed = {each: self.positions(each).detach() for each in (grid, grid[::-1])}

    def taps(self, images: Tensor, after: list[int]) -> list[tuple[Tensor, Tensor]]:
        """The map of patches and the class token, after each of those blocks."""
        margins = 0, -images.shape[3] % self.PATCH, 0, -images.shape[2] % self.PATCH
        patches = self.patch_embed(functional.pad(images, margins))
        grid = tuple(patches.shape[2:])
        tokens, taps = functional.pad(patches.flatten(2).mT, (0, 0, 1, 0)) + self.positions(grid), []
        for number, block in enumerate(self.blocks, 1):
            tokens = block(tokens)
            if number in after:
                normed = self.norm(tokens)
                taps.append((normed[:, 1:].mT.unflatten(2, grid), normed[:, 0]))
        return taps

    def features(self, images: Tensor) -> list[Tensor]:
        return [
            part for maps, token in self.taps(images, [6, 8, 10, 12]) for part in (maps.mean((2, 3)), token)
        ]

    def forward(self, images: Tensor) -> Tensor:
        scores: Tensor = self.head(self.taps(images, [12])[0][1])
        return scores


BACKBONES: dict[str, Callable[[int, int], MobileNetV3 | ResNet | DinoV2]] = {
    "mobilenetv3": MobileNetV3,
    "resnet18": partial(ResNet, bottleneck=False),
    "resnet50": partial(ResNet, bottleneck=True),
    "dinov2": DinoV2,
}
