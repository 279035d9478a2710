"""Which images a report shows."""

import statistics
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from imgnet._native import core
from imgnet.predicting.model import Model
from imgnet.predicting.tasks import task_of
from imgnet.progress import Reporter
from imgnet.report.class_counts import ClassCounts
from imgnet.report.heat import heat_maps, overlay
from imgnet.report.pictures import Album, data_url
from imgnet.report.scores import ClassScore, Scored, Scores, worst_objects

SIDE = 128
MISTAKES, HEATED, EACH_CLASS, CLASSES = 18, 6, 6, 100
# What keeps a report small and quick: its thumbnails, and the bytes of the files that they are made from.
THUMBNAILS, FILE_BYTES = 400, 100e6


@dataclass
class Tile:
    name: str
    url: str
    ratio: float
    row: Scored | None = None


class Galleries:
    def __init__(
        self,
        album: Album,
        class_counts: ClassCounts,
        scores: Scores | None,
        suspects: list[Scored] | None,
        objects: list[Scored],
        model: Model | None,
        config: dict[str, Any],
    ) -> None:
        self._album = album
        self._thumbnails: dict[str, tuple[str, float]] = {}
        sizes = [path.stat().st_size for name, _ in class_counts.examples if (path := Path(name)).is_file()]
        budget = int(min(THUMBNAILS, max(24, FILE_BYTES / statistics.fmean(sizes or [1]))))
        self.batch = self._augmented(class_counts.examples[: budget // 4], config)

        self.misses, self.false_alarms = (self._large_tiles(rows) for rows in worst_objects(objects))
        rows = sorted(scores.rows if scores else [], key=lambda row: -row.confidence)
        mistakes = [row for row in rows if not row.right]
        suspects = (mistakes if suspects is None else suspects)[: min(MISTAKES, budget // 3)]
        by_class = _by_class(rows, scores.worst_first if scores else [], budget - len(suspects))
        self._read([*suspects, *(row for _, right, wrong in by_class for row in right + wrong)])
        by_picture: dict[str, Tile] = {}
        for tile in self._tiles(suspects):
            by_picture.setdefault(tile.url, tile)
        self.suspects = list(by_picture.values())
        self.by_class = [(score, self._tiles(right), self._tiles(wrong)) for score, right, wrong in by_class]

        self.heated: list[Tile] = []
        typical = [right[i] for i in range(HEATED) for _, right, _ in reversed(by_class) if i < len(right)]
        if model is not None and task_of(model.engine).has_heat_maps and rows:
            with suppress(RuntimeError):  # a custom module need not have a gradient for its input
                self.heated = self._heated([*typical[: HEATED - len(mistakes[:2])], *mistakes[:2]], model)

    def _large_tiles(self, rows: list[Scored]) -> list[Tile]:
        self._read(rows, 2 * SIDE)
        return self._tiles(rows)

    def _read(self, rows: list[Scored], side: int = SIDE) -> None:
        pixels, sizes = self._album.read(list(dict.fromkeys(row.path for row in rows)), (3, side, side))
        for image, (path, (width, height)) in zip(pixels, sizes.items(), strict=True):
            self._thumbnails[path] = data_url(image), width / height

    def _tiles(self, rows: list[Scored]) -> list[Tile]:
        return [
            Tile(self._album.short_name(row.path), *self._thumbnails[row.path], row)
            for row in rows
            if row.path in self._thumbnails
        ]

    def _augmented(self, examples: list[tuple[str, str]], config: dict[str, Any]) -> list[Tile]:
        height, width = map(int, config["size"].split("x"))
        labels = dict(examples)
        pixels, there = self._album.read(list(labels), (config["channels"], height, width))
        if not there:
            return []
        images = (core.augment(pixels, None, config)[0].clamp(0, 1) * 255).byte().permute(0, 2, 3, 1)
        return [
            Tile(core.shown_label(labels[path]), _small_url(image), width / height)
            for image, path in zip(images, there, strict=True)
        ]

    def _heated(self, rows: list[Scored], model: Model) -> list[Tile]:
        by_path = {row.path: row for row in rows}
        pixels, sizes = self._album.read(list(by_path), model.input_shape)
        if not sizes:
            return []
        heat = heat_maps(model, pixels, [model.classes.index(by_path[path].prediction) for path in sizes])
        return [
            Tile(self._album.short_name(path), _small_url(image), width / height, by_path[path])
            for image, (path, (width, height)) in zip(overlay(pixels, heat), sizes.items(), strict=True)
        ]


def _small_url(pixels: torch.Tensor) -> str:
    return data_url(core.read_images([pixels], (3, SIDE, SIDE), Reporter())[0][0])


def _by_class(
    rows: list[Scored], worst_first: list[ClassScore], budget: int
) -> list[tuple[ClassScore, list[Scored], list[Scored]]]:
    """For the weakest classes, right and wrong predictions from the surest to the least sure."""
    grouped: dict[tuple[str, bool], list[Scored]] = defaultdict(list)
    for row in rows:
        grouped[row.label, row.right].append(row)
    shown = [score for score in worst_first if score.count][: min(CLASSES, budget // 2)]
    count = min(EACH_CLASS, budget // max(1, 2 * len(shown)))

    def spread(group: list[Scored]) -> list[Scored]:
        return group if len(group) <= count else [group[i * len(group) // count] for i in range(count)]

    return [(score, spread(grouped[score.name, True]), spread(grouped[score.name, False])) for score in shown]
