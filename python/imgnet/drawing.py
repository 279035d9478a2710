"""Copies of images with their predictions drawn on them."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from imgnet.model import Prediction

COLOUR = (0, 255, 90)


def annotate(pixels: NDArray[np.uint8], prediction: Prediction, caption: str = "") -> Image.Image:
    image = Image.fromarray(pixels)
    pen, unit = ImageDraw.Draw(image), max(1, min(image.size) // 200)
    font = ImageFont.load_default(10 * unit)

    def write(text: str, x: float, y: float) -> None:
        pen.text((x + 2 * unit, y + unit), text, COLOUR, font, stroke_width=unit, stroke_fill="black")

    if prediction.box is not None:
        pen.rectangle(prediction.box, outline=COLOUR, width=unit)
    write(
        f"{prediction.label or 'nothing here'} {prediction.confidence:.0%}", *(prediction.box or (0, 0))[:2]
    )
    write(caption, 0, image.height - 14 * unit)
    return image


def free_path(folder: Path, stem: str, suffix: str) -> Path:
    """A name in `folder` that no file has, so that neither a source nor an earlier copy is overwritten."""
    folder.mkdir(parents=True, exist_ok=True)
    path, number = folder / f"{stem}{suffix}", 1
    while path.exists() or path.is_symlink():
        number += 1
        path = folder / f"{stem}-{number}{suffix}"
    return path
