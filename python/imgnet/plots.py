"""Pictures drawn with matplotlib, without a screen."""

import io
import math
from collections.abc import Mapping, Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray
from PIL import Image

# A "$" in a class name is text, not a formula.
PLAIN_TEXT: Any = {"text.parse_math": False}


def image_grid(pixels: NDArray[np.uint8], titles: Sequence[str]) -> Image.Image:
    columns = max(1, min(8, len(titles)))
    rows = max(1, math.ceil(len(titles) / columns))
    with matplotlib.rc_context(PLAIN_TEXT):
        figure = Figure(figsize=(1.3 * columns, 1.5 * rows), layout="constrained")
        for place, (image, title) in enumerate(zip(pixels, titles, strict=True), 1):
            axes = figure.add_subplot(rows, columns, place)
            axes.imshow(image, cmap="gray", vmin=0, vmax=255)
            axes.set_title(title, fontsize=9)
            axes.set_axis_off()
        return _render(figure)


def spread_plot(
    axis_name: str, settings: Sequence[str], panels: Mapping[str, Mapping[str, Sequence[tuple[float, float]]]]
) -> Image.Image:
    """One panel for each measure, with a line of (mean, spread) points over the settings for each series."""
    with matplotlib.rc_context(PLAIN_TEXT):
        figure = Figure(figsize=(max(5, 0.5 * len(settings)) * len(panels), 4), layout="constrained")
        for place, (measure, series) in enumerate(panels.items(), 1):
            axes = figure.add_subplot(1, len(panels), place, xlabel=axis_name, ylabel=measure)
            for name, points in series.items():
                means, spreads = zip(*points, strict=True)
                axes.errorbar(range(len(settings)), means, spreads, label=name, marker="o", capsize=3)
            axes.set_xticks(range(len(settings)), settings, rotation=45 if max(map(len, settings)) > 6 else 0)
            axes.grid(alpha=0.3)
            axes.legend()
        return _render(figure)


def _render(figure: Figure) -> Image.Image:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=100)
    return Image.open(buffer).convert("RGB")
