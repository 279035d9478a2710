"""What a run's predictions on held-out images add up to."""

import math
import statistics
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from imgnet.model import Model, Prediction
from imgnet.report.pictures import Album
from imgnet.run_files import read_table

Z = 1.96  # for 95%
BINS = 10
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
    predicted: int

    @property
    def recall(self) -> float | None:
        return self.right / self.count if self.count else None

    @property
    def precision(self) -> float | None:
        return self.right / self.predicted if self.predicted else None

    @property
    def f1(self) -> float:
        return 2 * self.right / (self.count + self.predicted)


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
        counts, predicted = Counter(row.label for row in rows), Counter(row.prediction for row in rows)
        names = [name for name in dict.fromkeys([*classes, *predicted]) if counts[name] or predicted[name]]
        self.classes = [
            ClassScore(name, counts[name], self.pairs[name, name], predicted[name]) for name in names
        ]
        self.worst_first = sorted(self.classes, key=lambda score: score.f1)
        shown = {score.name for score in self.worst_first[:MATRIX_CLASSES]}
        self.matrix_classes = [score for score in self.classes if score.name in shown]
        self.confusions = [(pair, count) for pair, count in self.pairs.most_common() if pair[0] != pair[1]][
            :10
        ]

        present = [score for score in self.classes if score.count]
        self.accuracy = sum(score.right for score in present) / len(rows)
        self.balanced_accuracy = statistics.fmean(score.right / score.count for score in present)
        self.majority = max(counts.values()) / len(rows)
        self.unbalanced = self.majority * len(present) >= 1.2
        self.score = self.balanced_accuracy if self.unbalanced else self.accuracy
        count = _effective_count(present) if self.unbalanced else len(rows)
        self.interval = _wilson(self.score, min(count, independent or count))
        self.bins = _bins(rows)
        self.calibration_gap = sum(
            each.count * abs(each.confidence - each.accuracy) for each in self.bins
        ) / len(rows)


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
        Scored(row.path, row.label, found.label or "", found.confidence)
        for row, found in results
        if isinstance(found, Prediction)
    ]


def _box(row: dict[str, str], prefix: str) -> list[float] | None:
    return (
        [float(row[prefix + side]) for side in ("x0", "y0", "x1", "y1")] if row.get(prefix + "x0") else None
    )


def _effective_count(classes: list[ClassScore]) -> float:
    """How many images, counted alike, would measure as closely as these do with classes weighed equally."""
    return len(classes) ** 2 / sum(1 / score.count for score in classes)


def _wilson(share: float, count: float) -> tuple[float, float]:
    middle = share + Z**2 / (2 * count)
    reach = Z * math.sqrt(share * (1 - share) / count + Z**2 / (4 * count**2))
    return max(0, (middle - reach) / (1 + Z**2 / count)), min(1, (middle + reach) / (1 + Z**2 / count))


def _bins(rows: list[Scored]) -> list[Bin]:
    groups: list[list[Scored]] = [[] for _ in range(BINS)]
    for row in rows:
        groups[min(int(row.confidence * BINS), BINS - 1)].append(row)
    return [
        Bin(
            statistics.fmean(row.confidence for row in group),
            statistics.fmean(row.right for row in group),
            len(group),
        )
        for group in groups
        if group
    ]
