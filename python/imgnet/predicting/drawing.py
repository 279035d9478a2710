"""Copies of images with their predictions drawn on them."""

import io
from collections import Counter
from contextlib import suppress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from imgnet.errors import ImgnetError
from imgnet.predicting.model import Prediction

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
        f"{', '.join(prediction.tags) or prediction.label or 'nothing here'} {prediction.confidence:.0%}",
        *(prediction.box or (0, 0))[:2],
    )
    write(caption, 0, image.height - 14 * unit)
    return image


class Copies:
    """A folder for new files, in which neither a source nor an earlier copy is overwritten."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._taken: Counter[str] = Counter()

    def claim(self, stem: str, suffix: str) -> Path:
        """Makes an empty file of a free name."""
        self._folder.mkdir(parents=True, exist_ok=True)
        while True:
            self._taken[stem + suffix] += 1
            number = self._taken[stem + suffix]
            path = self._folder / (f"{stem}-{number}{suffix}" if number > 1 else stem + suffix)
            with suppress(FileExistsError):
                path.touch(exist_ok=False)
                return path

    def save(self, image: Image.Image, stem: str) -> None:
        path, encoded = self.claim(stem, ".jpg"), io.BytesIO()
        image.save(encoded, "JPEG", quality=90)
        try:
            path.write_bytes(encoded.getvalue())
        except OSError as error:
            path.unlink()
            raise ImgnetError(f"cannot write {path}: {error.strerror}.") from None
