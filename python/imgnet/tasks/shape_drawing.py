"""Draws one filled rectangle, ellipse or triangle on each 32 x 32 image, with no noise or anti-aliasing."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from imgnet.errors import UsageError

CLASSES = ("rectangle", "ellipse", "triangle")
RECTANGLE, ELLIPSE, TRIANGLE = range(3)
SIDE = 32
GREYS = np.rint(np.round(np.arange(8) / 7, 2) * 255).astype(np.uint8)
LARGEST_EXTENT = 0.9
TRIES = 5
BLOCK = 1024

type Floats = NDArray[np.float64]


@dataclass
class Scenes:
    """Lengths are shares of the image's side."""

    kind: NDArray[np.int64]
    angle: Floats
    area: Floats
    elongation: Floats
    corners: Floats  # N x 4 x 2; a triangle repeats its apex, and an ellipse has its rectangle's
    centre: Floats


def generate(count: int, seed: int = 0) -> tuple[NDArray[np.uint8], NDArray[np.int64]]:
    """N x 32 x 32 grey images, and the seven `.amat` labels of each; the first is the class.

    A larger count with the same seed begins with the same shapes.
    """
    if count < 1 or seed < 0:
        raise UsageError(f"count must be at least 1 and seed at least 0, not {count} and {seed}.")
    random = np.random.default_rng(seed)
    blocks = [_draw_block(random)]
    while sum(len(images) for images, _ in blocks) < count:
        blocks.append(_draw_block(random))
    images, labels = zip(*blocks, strict=True)
    return np.concatenate(images)[:count], np.concatenate(labels)[:count]


def _draw_block(random: np.random.Generator) -> tuple[NDArray[np.uint8], NDArray[np.int64]]:
    scenes = _choose_scenes(random)
    background = random.integers(len(GREYS), size=len(scenes.kind))
    grey = (background + random.integers(1, len(GREYS), size=len(background))) % len(GREYS)
    round_ones = scenes.kind == ELLIPSE
    inside = np.empty((len(grey), SIDE, SIDE), bool)
    inside[round_ones] = _fill_ellipses(scenes, round_ones)
    inside[~round_ones] = _fill_polygons(np.rint(scenes.corners[~round_ones] * SIDE).astype(np.int16))
    images = np.where(inside, GREYS[grey, None, None], GREYS[background, None, None])
    measures = [
        *scenes.centre.T,
        scenes.angle / (2 * np.pi),
        scenes.area,
        np.log(scenes.elongation) / 4 + 0.5,
    ]
    return images, np.column_stack([scenes.kind, grey, *(256 * measure for measure in measures)]).astype(
        np.int64
    )


def _choose_scenes(random: np.random.Generator) -> Scenes:
    """Up to BLOCK scenes: one whose shape does not fit in five tries at its size is dropped."""
    kind = random.integers(len(CLASSES), size=BLOCK)
    angle = random.uniform(0, np.where(kind == TRIANGLE, 2 * np.pi, np.pi / 2))
    apex = random.uniform(-0.5, 0.5, BLOCK)
    area = random.uniform(0.1, 0.4, (TRIES, BLOCK))
    elongation = 3 ** random.uniform(-1, 1, (TRIES, BLOCK))

    box_area = area / np.array([1, np.pi / 4, 1 / 2])[kind]
    top = np.where(kind == TRIANGLE, [apex, apex], [[0.5], [-0.5]]).T
    x = np.sqrt(box_area * elongation)[..., None] * np.column_stack([np.tile([-0.5, 0.5], (BLOCK, 1)), top])
    y = np.sqrt(box_area / elongation)[..., None] * [-0.5, -0.5, 0.5, 0.5]
    cos, sin = np.cos(angle)[:, None], np.sin(angle)[:, None]
    corners = np.stack([x * cos - y * sin, x * sin + y * cos], axis=-1)

    fits = (np.ptp(corners, axis=2) <= LARGEST_EXTENT).all(axis=-1)
    kept = np.flatnonzero(fits.any(axis=0))
    chosen = fits.argmax(axis=0)[kept], kept
    corners = corners[chosen]
    triangles = kind[kept] == TRIANGLE
    corners[triangles] -= corners[triangles, :3].mean(axis=1, keepdims=True)  # their centre is the centroid
    centre = random.uniform(-corners.min(axis=1), 1 - corners.max(axis=1))
    return Scenes(
        kind[kept], angle[kept], area[chosen], elongation[chosen], corners + centre[:, None], centre
    )


def _fill_polygons(corners: NDArray[np.int16]) -> NDArray[np.bool_]:
    """Pixels inside the convex outline, or on the one-pixel line along it."""
    y, x = np.ogrid[:SIDE, :SIDE]
    x, y = x.astype(np.int16), y.astype(np.int16)
    points = corners[..., None, None]
    low, high = points.min(axis=1), points.max(axis=1)
    inside: NDArray[np.bool_] = (x >= low[:, 0]) & (x <= high[:, 0]) & (y >= low[:, 1]) & (y <= high[:, 1])
    for corner in range(4):
        start, step = points[:, corner - 1], points[:, corner] - points[:, corner - 1]
        depth = step[:, 0] * (y - start[:, 1]) - step[:, 1] * (x - start[:, 0])
        inside &= 2 * depth >= -np.abs(step).max(axis=1)
    return inside


def _fill_ellipses(scenes: Scenes, which: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """As if each were drawn upright on whole pixels, and its bitmap then turned by whole degrees."""
    box_area = scenes.area[which, None, None] * 4 / np.pi * SIDE**2
    elongation = scenes.elongation[which, None, None]
    width, height = np.rint(np.sqrt(box_area * elongation)), np.rint(np.sqrt(box_area / elongation))
    angle = np.radians(np.floor(np.degrees(scenes.angle[which, None, None])))
    rows, columns = np.ogrid[:SIDE, :SIDE]
    x = columns + 0.5 - np.rint(scenes.centre[which, 0, None, None] * SIDE)
    y = rows + 0.5 - np.rint(scenes.centre[which, 1, None, None] * SIDE)
    upright_x = np.floor(x * np.cos(angle) + y * np.sin(angle) + width / 2) + 0.5
    upright_y = np.floor(y * np.cos(angle) - x * np.sin(angle) + height / 2) + 0.5
    inside: NDArray[np.bool_] = (2 * upright_x / width - 1) ** 2 + (2 * upright_y / height - 1) ** 2 <= 1
    return inside
