"""BabyAI Shapes, drawn anew by the rules of the LISA lab's `shapeset2_1cspo_2_3`."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from imgnet.data.formats import amat, folders
from imgnet.errors import UsageError
from imgnet.progress import Reporter
from imgnet.tasks.shape_drawing import CLASSES, generate

__all__ = ["CLASSES", "fetch", "generate", "write"]

CLASSIC_COUNT = 20_000


def fetch(reporter: Reporter) -> dict[str, tuple[NDArray[np.uint8], NDArray[np.int64]]]:
    """Drawing them is quicker than reading them from a cache."""
    return {
        split: (images, labels[:, 0]) for split, (images, labels) in _draw_splits(CLASSIC_COUNT, 0).items()
    }


def write(
    folder: Path, reporter: Reporter, count: int = CLASSIC_COUNT, seed: int = 0, form: str = "folders"
) -> None:
    if form not in ("folders", "amat"):
        raise UsageError(f'the format must be folders or amat, not "{form}".')
    reporter.message(f"drawing {count} shapes")
    for split, (images, labels) in _draw_splits(count, seed).items():
        if form == "folders":
            folders.write(folder, {split: (images, labels[:, 0])}, CLASSES)
        elif len(images):
            amat.write(folder / amat.FILE_NAMES[split], images, labels)


def _draw_splits(count: int, seed: int) -> dict[str, tuple[NDArray[np.uint8], NDArray[np.int64]]]:
    """Half are for training, and a quarter each for validation and test."""
    images, labels = generate(count, seed)
    first, second = count - 2 * (count // 4), count - count // 4
    parts = {"train": slice(first), "val": slice(first, second), "test": slice(second, count)}
    return {split: (images[part], labels[part]) for split, part in parts.items()}
