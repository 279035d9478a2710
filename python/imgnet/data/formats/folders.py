"""Images written as SPLIT/CLASS/N.png."""

import io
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
            class_folder = folder / split / classes[label]
            class_folder.mkdir(parents=True)
            for number in np.flatnonzero(labels == label):
                encoded = io.BytesIO()  # for small images, quicker than letting Pillow open the file
                Image.fromarray(images[number]).save(encoded, "PNG", compress_level=1)
                (class_folder / f"{number}.png").write_bytes(encoded.getvalue())
