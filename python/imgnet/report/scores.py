"""What a run's predictions on held-out images add up to."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import torch

from imgnet._native import core
from imgnet.predicting.model import Model, Prediction
from imgnet.report.pictures import Album
from imgnet.report.run_files import read_table

MATRIX_CLASSES = 100


@dataclass(slots=True)
class Scored:
    """Boxes are in shares of the sides."""

    path: str
    label: str
    prediction: str
    confidence: float
    box: list[float] | None = None
    true_box: list[float] | None = None

    @property
    def right(self) -> bool:
        return self.label == self.prediction


@dataclass
class ClassScore:
    name: str
    count: int
    right: int
    recall: float | None
    precision: float | None
    f1: float


@dataclass
class Bin:
    confidence: float
    accuracy: float
    count: int


class Scores:
    def __init__(self, rows: list[Scored], classes: list[str], independent: int | None) -> None:
        """Related images measure no better than one, so the range counts the `independent` ones."""
        self.rows = rows
        self.pairs = Counter((row.label, row.prediction) for row in rows)
        present = {name for pair in self.pairs for name in pair}
        names = [name for name in dict.fromkeys([*classes, *sorted(present)]) if name in present]
        numbers = {name: number for number, name in enumerate(names)}
        figures = core.score_predictions(
            torch.tensor([numbers[row.prediction] for row in rows]),
            torch.tensor([numbers[row.label] for row in rows]),
            torch.tensor([row.confidence for row in rows], dtype=torch.float64),
            independent or len(rows),
        )
        self.classes = [ClassScore(name, **own) for name, own in zip(names, figures["classes"], strict=True)]
        self.worst_first = sorted(self.classes, key=lambda score: score.f1)
        shown = {score.name for score in self.worst_first[:MATRIX_CLASSES]}
        self.matrix_classes = [score for score in self.classes if score.name in shown]
        self.confusions = [(pair, count) for pair, count in self.pairs.most_common() if pair[0] != pair[1]][
            :10
        ]

        self.score: float = figures["score"]
        self.interval: list[float] = figures["interval"]
        self.accuracy: float = figures["accuracy"]
        self.majority: float = figures["majority"]
        self.guessing: float = figures["guessing"]
        self.unbalanced: bool = figures["unbalanced"]
        self.bins = [Bin(**each) for each in figures["calibration"]["bins"]]
        self.calibration_gap: float = figures["calibration"]["gap"]


def read_scored(run: Path, model: Model | None, album: Album) -> tuple[str, list[Scored]]:
    """The test split's predictions, or else the validation split's. An unfinished run gets them now."""
    finished = (run / "predictions.csv").exists()
    by_split: dict[str, list[Scored]] = {"test": [], "val": []}
    for row in read_table(run / ("predictions.csv" if finished else "split.csv")):
        if row["split"] in by_split:
            scored = Scored(
                row["path"], row["label"], row.get("prediction", ""), float(row.get("confidence", 0))
            )
            scored.box, scored.true_box = (_box(row, prefix) for prefix in ("", "true_"))
            by_split[row["split"]].append(scored)
    split = "test" if by_split["test"] else "val"
    if finished:
        return split, by_split[split]
    if model is None:
        return split, []
    results = zip(
        by_split[split], model.predict_each(album.source_of(row.path) for row in by_split[split]), strict=True
    )
    return split, [
        Scored(row.path, row.label, ";".join(sorted(found.tags)) or found.label or "", found.confidence)
        for row, found in results
        if isinstance(found, Prediction)
    ]


def worst_objects(rows: list[Scored], count: int = 12) -> tuple[list[Scored], list[Scored]]:
    """The largest misses and the surest false alarms, of one in each image."""

    def area(row: Scored) -> float:
        x0, y0, x1, y1 = row.true_box or [0] * 4
        return (x1 - x0) * (y1 - y0)

    def worst(some: list[Scored], badness: Callable[[Scored], float]) -> list[Scored]:
        by_image = {row.path: row for row in sorted(some, key=badness)}
        return sorted(by_image.values(), key=badness, reverse=True)[:count]

    misses = [row for row in rows if row.true_box and not row.box]
    false_alarms = [row for row in rows if row.box and not row.true_box]
    return worst(misses, area), worst(false_alarms, lambda row: row.confidence)


def read_suspects(run: Path) -> list[Scored] | None:
    """None if the run has no such list."""
    if not (file := run / "suspects.csv").exists():
        return None
    return [
        Scored(row["path"], row["label"], row["suggested"], float(row["confidence"]))
        for row in read_table(file)
    ]


def _box(row: dict[str, str], prefix: str) -> list[float] | None:
    return (
        [float(row[prefix + side]) for side in ("x0", "y0", "x1", "y1")] if row.get(prefix + "x0") else None
    )
