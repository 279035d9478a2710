"""Images with their predictions drawn on them."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from imgnet.predicting.model import Prediction

COLOURS = [
    (0, 255, 90),
    (255, 220, 0),
    (0, 220, 255),
    (255, 110, 220),
    (255, 140, 40),
    (190, 160, 255),
    (255, 255, 255),
]


def annotate(pixels: NDArray[np.uint8], prediction: Prediction, caption: str = "") -> Image.Image:
    image = Image.fromarray(pixels)
    several = len(prediction.objects) > 1
    pen, unit = ImageDraw.Draw(image), max(1, min(image.size) // (400 if several else 200))
    font = ImageFont.load_default(10 * unit)

    def write(text: str, x: float, y: float, colour: tuple[int, int, int] = COLOURS[0]) -> None:
        pen.text((x + 2 * unit, y + unit), text, colour, font, stroke_width=unit, stroke_fill="black")

    classes = list(prediction.probabilities)
    for label, confidence, box in reversed(prediction.objects):  # the surest on top
        colour = COLOURS[classes.index(label) % len(COLOURS)]
        pen.rectangle(box, outline=colour, width=unit)
        write(f"{label} {confidence:.0%}", box[0], box[1], colour)
    if not prediction.objects:
        write(
            f"{', '.join(prediction.tags) or prediction.label or 'nothing here'} {prediction.confidence:.0%}",
            0,
            0,
        )
    write(caption, 0, image.height - 14 * unit)
    return image
