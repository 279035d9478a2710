"""Tables with a row for each box."""

import math
import re
from collections.abc import Callable
from pathlib import Path

from imgnet._native import core
from imgnet.data.formats.annotation import Annotation, BoxLabels, Files
from imgnet.data.manifest import Box, Label
from imgnet.errors import ImgnetError

Row = tuple[int, list[str]]
ToCorners = Callable[[float, float, float, float], Box]


def _corners(x0: float, y0: float, x1: float, y1: float) -> Box:
    return x0, y0, x1, y1


def _from_corner(x: float, y: float, width: float, height: float) -> Box:
    return x, y, x + width, y + height


def _from_centre(x: float, y: float, width: float, height: float) -> Box:
    return _from_corner(x - width / 2, y - height / 2, width, height)


# By their headings, without punctuation. Plain width and height come last, since they are often the image's.
FORMS: list[tuple[str, ToCorners]] = [
    *(
        (names, _corners)
        for names in ("xmin ymin xmax ymax", "x1 y1 x2 y2", "x0 y0 x1 y1", "left top right bottom")
    ),
    ("bboxx bboxy bboxwidth bboxheight", _from_corner),
    *(
        (f"{start} {size}", convert)
        for size in ("w h", "width height")
        for start, convert in [
            ("xcenter ycenter", _from_centre),
            ("cx cy", _from_centre),
            ("x y", _from_corner),
            ("xmin ymin", _from_corner),
            ("left top", _from_corner),
        ]
    ),
    ("bbox", _from_corner),  # COCO's four numbers in one cell
]
CLASS_HEADINGS = (
    "classname",
    "labelname",
    "class",
    "label",
    "category",
    "name",
    "classid",
    "categoryid",
    "target",
    "species",
    "type",
)


def read(files: Files) -> BoxLabels | None:
    labels = BoxLabels("boxes in a table", ".csv")
    for path in files.sources(".csv", ".tsv"):
        if not files.chosen and re.search("submi|predict", path.name.lower()):
            continue
        try:
            header, ids, rows = files.index.read_table(path)
        except ImgnetError:  # the reader of plain labels says what is wrong with it
            continue
        if rows and (table := _Table(path, header, ids, rows)).sides:
            table.add_to(labels, files)
    return labels if labels.annotations or labels.faults else None


def _numbers(text: str) -> list[float]:
    """Empty unless all are numbers."""
    try:
        numbers = [
            float(part)
            for part in (
                text.strip("[]()").replace(",", " ").split() if text[:1] in "[(" else [text.replace(",", ".")]
            )
        ]
    except ValueError:
        return []
    return numbers if all(map(math.isfinite, numbers)) else []


class _Table:
    def __init__(self, path: Path, header: list[str], ids: int, rows: list[Row]) -> None:
        self._path, self._ids = path, ids
        self._width = max(len(header), *(len(cells) for _, cells in rows))
        self._rows = [(line, cells + [""] * (self._width - len(cells))) for line, cells in rows]
        self._columns = {
            re.sub(r"[\W_]", "", heading.lower()): i for i, heading in enumerate(header) if i != ids
        }
        self.sides: list[int] = []
        self._convert: ToCorners = _corners
        self._classes = self._column(*CLASS_HEADINGS)
        for names, convert in FORMS:
            if not self.sides and self._columns.keys() >= set(names.split()):
                self.sides, self._convert = [self._columns[name] for name in names.split()], convert
        if not header and self._width == 6 and ids == 0 and all(map(self._has_ordered_corners, self._rows)):
            self.sides, self._classes = [1, 2, 3, 4], 5  # RetinaNet's

    @staticmethod
    def _has_ordered_corners(row: Row) -> bool:
        sides = [number for cell in row[1][1:5] for number in _numbers(cell)]
        return not any(row[1][1:]) or (len(sides) == 4 and sides[0] < sides[2] and sides[1] < sides[3])

    def _column(self, *names: str) -> int | None:
        return next(
            (
                self._columns[name]
                for name in names
                if name in self._columns and self._columns[name] not in self.sides
            ),
            None,
        )

    def add_to(self, labels: BoxLabels, files: Files) -> None:
        boxes = [
            [number for column in self.sides for number in _numbers(cells[column])] for _, cells in self._rows
        ]
        in_pixels = any(side > 1.5 for box in boxes for side in box)
        size = [self._column("imagewidth", "width"), self._column("imageheight", "height")]
        splits, own_split = self._column("split", "subset", "set"), core.split_of_file_name(self._path)
        if self._classes is None:
            labels.notes.append(
                f'{self._path.name} has no column headed class or label, so every box is an "object"'
            )
        seen = set(labels.annotations)
        for (line, cells), box in zip(self._rows, boxes, strict=True):
            image = files.image_named(cells[self._ids], self._path)
            if image is None:
                labels.orphans[cells[self._ids]] = (
                    f"in line {line} of {self._path}, but there is no such image"
                )
                continue
            width, height = (0 if column is None else [*_numbers(cells[column]), 0][0] for column in size)
            annotation = labels.annotations.setdefault(image, Annotation([], in_pixels, (width, height)))
            if split := (core.split_in_name(cells[splits]) if splits is not None else None) or own_split:
                labels.splits[image] = split
            name = "object" if self._classes is None else cells[self._classes]
            # A row without a box marks a background image.
            if image in seen or all(cells[column].lower() in ("", "nan", "na") for column in self.sides):
                continue
            if len(box) == 4 and name and name.encode(errors="replace").decode() == name:
                annotation.objects.append(Label(name, self._convert(*box)))
            else:
                labels.faults[image] = (
                    f"{self._path}, line {line}: expected a class in UTF-8, and four numbers"
                )
