"""What DATA can be, and how each kind becomes a Dataset of the core."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Protocol, TypeAlias, runtime_checkable

from imgnet import tasks
from imgnet._native import core
from imgnet.data import archives
from imgnet.data import boxes as detection
from imgnet.data.arrays import Labelled, from_arrays
from imgnet.data.formats import amat, cifar, label_files
from imgnet.data.images import StrPath
from imgnet.errors import ImgnetError, UsageError
from imgnet.progress import Reporter
from imgnet.tasks import shapes


@runtime_checkable
class Opened(Protocol):
    """An `imgnet.Dataset`."""

    def to_core(self) -> core.Dataset: ...


NO_OPTIONS: Mapping[str, object] = {}
Data: TypeAlias = StrPath | Labelled | Mapping[str, Labelled] | Opened


def open_data(
    data: Data,
    reporter: Reporter,
    known_classes: Sequence[str] = (),
    task: str | None = None,
    options: Mapping[str, object] = NO_OPTIONS,
) -> core.Dataset:
    """`boxes` says whether box labels are wanted; by default, they are where most images have one."""
    boxes = task and task == "detect"
    if isinstance(data, Opened):
        return data.to_core()
    if isinstance(data, str | os.PathLike):
        if options.get("labels", "auto") not in ("auto", "none"):
            boxes = False
        if not isinstance(found := _locate(data, reporter), Path):
            return from_arrays(found, str(data), shapes.CLASSES)
        return _open_path(found, reporter, known_classes, boxes, options)
    splits = data if isinstance(data, Mapping) else {"train": data}
    if not all(isinstance(pair, tuple | list) and len(pair) == 2 for pair in splits.values()):
        raise UsageError("data must be a path, a name, (images, labels), or a dict of such pairs by split.")
    return from_arrays(splits)


def _locate(data: StrPath, reporter: Reporter) -> Path | Mapping[str, Labelled]:
    if Path(data).exists():
        return Path(data)
    if str(data) in tasks.NAMES:
        return tasks.named(str(data)).fetch(reporter)
    raise ImgnetError(
        f"there is no folder or file {data}.\nThe named data sets are {', '.join(tasks.NAMES)}."
    )


def _open_path(
    path: Path,
    reporter: Reporter,
    known_classes: Sequence[str],
    boxes: bool | None,
    options: Mapping[str, object],
) -> core.Dataset:
    if path.is_file() and path.suffix.lower() in (".yaml", ".yml"):
        return _open_folder(path.parent, known_classes, True, options, path)
    if path.is_file() and path.suffix.lower() in (".csv", ".tsv"):
        return core.open_folder(path.parent, {**options, "labels": path}, known_classes)
    if path.is_file() and path.suffix.lower() == ".amat":
        return from_arrays({"train": amat.read_labelled(path)}, str(path), shapes.CLASSES)
    folder = archives.unpack(path, reporter) if path.is_file() else path
    for candidate in _with_wrapped(folder):
        if cifar.is_in(candidate):
            return from_arrays(cifar.read(candidate), str(path), cifar.CLASSES)
        if files := amat.find_splits(candidate):
            splits = {split: amat.read_labelled(file) for split, file in files.items()}
            return from_arrays(splits, str(path), shapes.CLASSES)
    return _open_folder(folder, known_classes, boxes, options)


def _open_folder(
    folder: Path,
    known_classes: Sequence[str],
    boxes: bool | None,
    options: Mapping[str, object],
    description: Path | None = None,
) -> core.Dataset:
    labels = None if boxes is False else label_files.find(folder, description)
    if labels is None and boxes:
        raise ImgnetError(
            f"there are no box labels in {folder}.\n"
            "imgnet reads Pascal VOC XML, and YOLO text files with a data.yaml or classes.txt."
        )
    if labels is None:
        return core.open_folder(folder, options, known_classes)
    if not boxes and 2 * len(labels.annotations) < len(labels.images):
        with suppress(ImgnetError):  # a few stray labels do not make a data set of boxes
            if len((classified := core.open_folder(folder, options, known_classes)).classes) > 1:
                return classified
    return detection.dataset_of(labels, folder, known_classes)


def _with_wrapped(folder: Path) -> list[Path]:
    """The folder, and the folders that it merely wraps."""
    chain = [folder]
    while len(chain) < 8:
        inner = [
            entry.path for entry in os.scandir(chain[-1]) if entry.is_dir() and entry.name[0] not in "._"
        ]
        if len(inner) != 1:
            break
        chain.append(Path(inner[0]))
    return chain
