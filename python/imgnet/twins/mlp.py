from collections import OrderedDict
from collections.abc import Sequence

import torch
from torch import Tensor, nn

ACTIVATIONS = {
    "relu": nn.ReLU,
    "leaky_relu": nn.LeakyReLU,
    "gelu": nn.GELU,
    "tanh": nn.Tanh,
    "sigmoid": nn.Sigmoid,
}


class Patches(nn.Module):
    """Rows that hold height x width x channels values, as N x patches x values."""

    def __init__(self, height: int, width: int, side: int) -> None:
        super().__init__()
        self.grid = (height // side, side, width // side, -1)

    def forward(self, rows: Tensor) -> Tensor:
        return torch.unflatten(rows, 1, self.grid).transpose(2, 3).flatten(3).flatten(1, 2)


class Whitening(nn.Module):
    matrix: Tensor

    def __init__(self, values: int) -> None:
        super().__init__()
        self.register_buffer("matrix", torch.eye(values))

    def forward(self, patches: Tensor) -> Tensor:
        return patches @ self.matrix


class Local(nn.Linear):
    """A linear layer in which each patch has its own share of the outputs."""

    def forward(self, patches: Tensor) -> Tensor:
        weight = torch.unflatten(self.weight, 0, (patches.shape[1], -1))
        return torch.einsum("npi,poi->npo", patches, weight).flatten(1) + self.bias


class MLP(nn.Sequential):
    def __init__(
        self,
        channels: int,
        height: int,
        width: int,
        classes: int = 2,
        *,
        hidden: Sequence[int] = (512,),
        local: Sequence[int] = (),
        activation: str = "relu",
        batch_norm: bool = False,
        dropout: float = 0.0,
    ) -> None:
        layers: OrderedDict[str, nn.Module] = OrderedDict()

        def add_hidden(name: str, layer: nn.Linear) -> None:
            layers[name] = layer
            if batch_norm:
                layers[f"{name}_norm"] = nn.BatchNorm1d(layer.out_features)
            layers[f"{name}_activation"] = ACTIVATIONS[activation]()

        for number, outputs in enumerate(local, 1):
            side = 4 if number == 1 else 2
            layers[f"patches{number}"] = Patches(height, width, side)
            if number == 1:
                layers["whitening"] = Whitening(side * side * channels)
            height, width = height // side, width // side
            add_hidden(f"local{number}", Local(side * side * channels, height * width * outputs))
            channels = outputs
        inputs = channels * height * width
        for number, outputs in enumerate(hidden, 1):
            add_hidden(f"fc{number}", nn.Linear(inputs, outputs))
            if dropout:
                layers[f"fc{number}_dropout"] = nn.Dropout(dropout)
            inputs = outputs
        layers[f"fc{len(hidden) + 1}"] = nn.Linear(inputs, classes)
        super().__init__(layers)

    def forward(self, images: Tensor) -> Tensor:
        x = images.permute(0, 2, 3, 1).flatten(1)
        for layer in self:
            x = layer(x)
        return x
