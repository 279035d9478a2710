"""Images with box labels, as a Dataset of the core: one object an image, or none."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from imgnet._native import core
from imgnet.data.formats.annotation import Annotation, Box
from imgnet.data.formats.label_files import Labels
from imgnet.data.images import stored_layout
from imgnet.errors import ImgnetError

NO_BOX = (0.0, 0.0, 0.0, 0.0)
NOTHING = ""


class Entry(NamedTuple):
    path: Path
    name: str
    split: str
    box: Box
    objects: list[tuple[str, Box]]


def dataset_of(labels: Labels, folder: Path, known_classes: Sequence[str] = ()) -> core.Dataset:
    skipped = dict(labels.faults)
    entries = []
    for image in labels.images:
        if image not in labels.annotations:
            skipped.setdefault(image, "no label file")
            continue
        annotation = labels.annotations[image]
        objects = [item for item in _upright_objects(annotation, image) if _area(item[1]) > 0]
        if annotation.objects and not objects:
            skipped[image] = "its box is empty, or lies outside it"
            continue
        name, box = max(objects, key=lambda item: _area(item[1]), default=(NOTHING, NO_BOX))
        entries.append(Entry(image, name, _split_of(image, folder, labels), box, objects))
    _check_losses(labels, folder, len(entries))

    names = Counter(name for entry in entries for name, _ in entry.objects)
    spelling = {
        name: max(sorted(n for n in names if n.casefold() == name.casefold()), key=names.__getitem__)
        for name in names
    }
    classes = sorted(set(spelling.values()))
    rows = [
        (
            e.path.absolute(),
            e.split,
            [(classes.index(spelling[n]), b) for n, b in sorted(e.objects, key=lambda i: -_area(i[1]))],
        )
        for e in entries
    ]
    faults = [(path, reason.encode(errors="replace")) for path, reason in skipped.items()]
    dataset = core.Dataset.of_boxes(bytes(folder), classes, rows, faults, [])
    trained = sorted({spelling[entry.name] for entry in entries if entry.split == "train" and entry.name})
    core.match_classes(dataset, known_classes or trained or classes)
    return dataset


def _check_losses(labels: Labels, folder: Path, usable: int) -> None:
    faults = [labels.faults[image] for image in labels.images if image in labels.faults]
    if not usable or len(faults) > max(10, usable / 10):
        cause = f"The first fault: {faults[0]}." if faults else "Every box is empty."
        raise ImgnetError(
            f"only {usable} of the {len(labels.images)} images in {folder} have a usable label.\n{cause}"
        )


def _area(box: Box) -> float:
    return (box[2] - box[0]) * (box[3] - box[1])


def _split_of(image: Path, folder: Path, labels: Labels) -> str:
    named = labels.description.splits if labels.description else {}
    stated = (named[parent] for parent in image.parents if parent in named)
    implied = filter(None, map(core.split_of_folder, image.relative_to(folder).parent.parts))
    return next(stated, None) or next(implied, "train")


def _usual_spellings(entries: list[Entry]) -> dict[str, str]:
    """Names that differ by letter case alone are one class, spelt as it most often is."""
    groups: dict[str, Counter[str]] = defaultdict(Counter)
    for entry in entries:
        groups[entry.name.casefold()][entry.name] += 1
    return {name: max(sorted(group), key=group.__getitem__) for group in groups.values() for name in group}


def _upright_objects(annotation: Annotation, image: Path) -> list[tuple[str, Box]]:
    """With ordered corners, as shares of the upright image's sides, clipped to it."""
    width, height, orientation = _frame(annotation, image) if annotation.in_pixels else (1, 1, 1)
    objects = []
    for name, (x0, y0, x1, y1) in annotation.objects:
        xs, ys = [x0 / width, x1 / width], [y0 / height, y1 / height]
        if orientation >= 5:
            xs = [1 - x for x in xs] if orientation in (7, 8) else xs
            ys = [1 - y for y in ys] if orientation in (6, 7) else ys
            xs, ys = ys, xs
        left, right, top, bottom = (min(max(side, 0), 1) for side in (*sorted(xs), *sorted(ys)))
        objects.append((name, (left, top, right, bottom)))
    return objects


def _frame(annotation: Annotation, image: Path) -> tuple[float, float, int]:
    """The width and height that the corners refer to, and the EXIF orientation that they still need."""
    width, height, orientation = stored_layout(image)

    def declared_as(across: int, down: int) -> bool:
        """Whether the label's size is that, or that resized."""
        return (
            min(annotation.size) > 0
            and abs(annotation.size[0] * down / (annotation.size[1] * across) - 1) < 0.01
        )

    upright = (height, width) if orientation >= 5 else (width, height)
    if declared_as(*upright):
        return *annotation.size, 1
    return (*annotation.size, orientation) if declared_as(width, height) else (*upright, 1)
