"""Where a model looks."""

import torch
from torch.nn import functional

from imgnet.predicting.model import Model

COLOURS = torch.tensor([[40.0, 0, 110], [230, 40, 40], [255, 240, 90]])


def heat_maps(model: Model, pixels: torch.Tensor, chosen: list[int]) -> torch.Tensor:
    """For uint8 images of the model's shape, N x H x W from 0 to 1: what speaks for each one's chosen class.

    Grad-CAM (Selvaraju and others, 2017) where the net has a map of features; else the blurred gradient.
    """
    images = model.engine.normalize(pixels).to(model.engine.device)
    with torch.inference_mode(False), torch.enable_grad():
        scores, features = model.engine.model.trace(images.clone())
        lead = (scores[range(len(chosen)), chosen] - scores.mean(1)).sum()
        (gradient,) = torch.autograd.grad(lead, features)
    if features.shape == images.shape:
        reach = max(1, min(images.shape[2:]) // 16)
        heat = gradient.abs().sum(1, keepdim=True)
        for _ in range(2):
            heat = functional.avg_pool2d(heat, 2 * reach + 1, 1, reach, count_include_pad=False)
    else:
        heat = (gradient.mean((2, 3), keepdim=True) * features.detach()).sum(1, keepdim=True)
    heat = functional.interpolate(heat, images.shape[2:], mode="bilinear")[:, 0].cpu()
    heat = heat - heat.amin((1, 2), keepdim=True)
    return (heat / heat.amax((1, 2), keepdim=True).clamp(min=1e-12)).nan_to_num().square()


def overlay(pixels: torch.Tensor, heat: torch.Tensor) -> torch.Tensor:
    shares = (1 - (2 * heat[..., None] - torch.arange(3)).abs()).clamp(min=0)
    return (0.55 * pixels + 0.45 * shares @ COLOURS).byte()
