import torch
from torch import Tensor, nn


def squash(vectors: Tensor) -> Tensor:
    squares = vectors.square().sum(-1, keepdim=True) + 1e-12
    return vectors * (squares.sqrt() / (1 + squares))


class CapsNet(nn.Module):
    """Returns the logit of the length of each class's capsule."""

    def __init__(
        self,
        channels: int,
        height: int,
        width: int,
        classes: int = 2,
        *,
        filters: int = 256,
        capsules: int = 32,
        routing: int = 3,
    ) -> None:
        super().__init__()
        self.routing = routing
        self.conv, self.primary = nn.Conv2d(channels, filters, 9), nn.Conv2d(filters, 8 * capsules, 9, 2)
        count = capsules * ((height - 15) // 2) * ((width - 15) // 2)
        self.transforms = nn.Parameter(torch.randn(classes, 16, 8, count) / count**0.5)

    def forward(self, images: Tensor) -> Tensor:
        primary = squash(self.primary(self.conv(images).relu()).unflatten(1, (8, -1)).flatten(2).mT)
        votes = torch.einsum("jopi,bip->bjio", self.transforms, primary).contiguous()
        with torch.no_grad():
            logits = torch.zeros_like(votes[..., :1])
            for _ in range(self.routing - 1):
                logits = logits + votes @ squash(logits.softmax(1).mT @ votes).mT
        return ((logits.softmax(1).mT @ votes).float().square().sum((2, 3)) + 1e-12).log()
