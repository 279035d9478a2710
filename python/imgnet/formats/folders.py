"""Images written as SPLIT/CLASS/N.png."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image


def write(
    folder: Path, splits: Mapping[str, tuple[NDArray[np.uint8], NDArray[Any]]], classes: Sequence[str]
) -> None:
    for split, (images, labels) in splits.items():
        for label in np.unique(labels):
            (folder / split / classes[label]).mkdir(parents=True)
        for number, (image, label) in enumerate(zip(images, labels, strict=True)):
            Image.fromarray(image).save(folder / split / classes[label] / f"{number}.png", compress_level=1)
