import torch
from torch.nn import functional


def views_of(images: torch.Tensor, views: str) -> list[torch.Tensor]:
    """As the option of that name."""
    if views == "turned":
        return [images.rot90(quarters, (2, 3)) for quarters in range(4)]
    seen = [images] if views == "single" else [images, images.flip(3)]
    if views == "shifted":
        shift = max(1, min(images.shape[2:]) // 32)
        padded, both = functional.pad(images, [shift] * 4, "reflect"), 2 * shift
        seen += [padded[..., :-both, :-both].flip(3), padded[..., both:, both:]]
    return seen
