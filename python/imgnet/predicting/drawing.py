"""Images with their predictions drawn on them."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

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
