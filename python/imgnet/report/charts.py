"""Line charts, as the coordinates that the page's SVG needs."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from imgnet.report.scores import Bin

LEFT, RIGHT, TOP, BOTTOM = 44, 328, 10, 180

Point = tuple[float, float]


@dataclass
class Chart:
    title: str
    x_name: str
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]
    lines: dict[str, list[Point]]
    mark: float | None


def curves(history: list[dict[str, Any]], kept: int | None, several_objects: bool = False) -> list[Chart]:
    charts = []
    # An untrained net's scores would squeeze the rest into a corner.
    rows = history[1:] if len(history) > 3 and kept != 0 else history
    titles = {"accuracy": "Accuracy", "loss": "Loss", "mean_iou": "Mean IoU"}
    if several_objects:
        titles = {"map50": "mAP@0.5", "map50_95": "mAP@0.5:0.95"}
    for measure, title in titles.items():
        lines = {
            name: [
                (row["epoch"], value) for row in rows if (value := row.get(f"{split}_{measure}")) is not None
            ]
            for split, name in (("train", "training"), ("val", "validation"))
        }
        if any(lines.values()):
            charts.append(_chart(title, "epoch", lines, percent=measure == "accuracy", mark=kept))
    return charts


def calibration(bins: list[Bin]) -> Chart:
    lines = {"ideal": [(0.0, 0.0), (1.0, 1.0)], "model": [(each.confidence, each.accuracy) for each in bins]}
    return _chart("Share that is right", "confidence", lines, percent=True)


def precision_recall(name: str, points: dict[str, Any]) -> Chart:
    lines = {"chosen": [tuple(points["chosen"])], "curve": [tuple(point) for point in points["curve"]]}
    return _chart(f"Precision: {name if len(name) <= 18 else name[:17] + '…'}", "recall", lines, percent=True)


def class_curves(classes: dict[str, Any], most: int = 12) -> list[Chart]:
    """Of a detector's weakest classes."""
    charts = []
    for name, own in sorted(classes.items(), key=lambda entry: entry[1]["ap50"])[:most]:
        precisions = own["precision_by_recall"]
        curve = [(i / (len(precisions) - 1), precision) for i, precision in enumerate(precisions)]
        charts.append(precision_recall(name, {"curve": curve, "chosen": (own["recall"], own["precision"])}))
    return charts


def _chart(
    title: str, x_name: str, lines: dict[str, list[Point]], percent: bool, mark: float | None = None
) -> Chart:
    xs, ys = zip(*(point for line in lines.values() for point in line), strict=True)
    across, up = _ticks(xs, least_step=1 if x_name == "epoch" else 0.01), _ticks(ys, least_step=0.002)

    def place(x: float, y: float) -> Point:
        return (
            round(LEFT + (RIGHT - LEFT) * (x - across[0]) / (across[-1] - across[0]), 1),
            round(BOTTOM - (BOTTOM - TOP) * (y - up[0]) / (up[-1] - up[0]), 1),
        )

    return Chart(
        title,
        x_name,
        [(place(x, 0)[0], f"{x:g}") for x in across],
        [(place(0, y)[1], f"{100 * y:.4g}%" if percent else f"{y:.4g}") for y in up],
        {name: [place(*point) for point in line] for name, line in lines.items()},
        None if mark is None else place(mark, 0)[0],
    )


def _ticks(values: Sequence[float], least_step: float) -> list[float]:
    """Round numbers that span the values; two or more."""
    rough = max((max(values) - min(values)) / 5, least_step)
    power = 10.0 ** math.floor(math.log10(rough))
    step = next(factor * power for factor in (1, 2, 5, 10) if factor * power >= rough * 0.999)
    first, last = math.floor(min(values) / step + 1e-6), math.ceil(max(values) / step - 1e-6)
    if first == last:
        first, last = (first - 1, last) if first > 0 else (first, last + 1)
    return [number * step for number in range(first, last + 1)]
