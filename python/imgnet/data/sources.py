"""What DATA can be, and how each kind becomes a Dataset of the core."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Protocol, runtime_checkable

from imgnet import tasks as named_sets
from imgnet._native import core
from imgnet.data import archives
from imgnet.data.arrays import Labelled, from_arrays
from imgnet.data.boxes import read_boxes
from imgnet.data.formats import amat, cifar
from imgnet.data.formats.yolo_description import YAML_SUFFIXES, data_folder
from imgnet.data.images import StrPath
from imgnet.errors import ImgnetError, UsageError
from imgnet.progress import Reporter
from imgnet.tasks import shapes

TABLE_SUFFIXES = (".csv", ".tsv", ".jsonl", ".json", ".txt")


@runtime_checkable
class Opened(Protocol):
    """An `imgnet.Dataset`."""

    def to_core(self) -> core.Dataset: ...


NO_OPTIONS: Mapping[str, object] = {}
type Data = StrPath | Labelled | Mapping[str, Labelled] | Opened


def open_data(
    data: Data,
    reporter: Reporter,
    options: Mapping[str, object] = NO_OPTIONS,
    tasks: Sequence[str] = (),
    known_classes: Sequence[str] = (),
) -> core.Dataset:
    """`tasks` and `known_classes` are those of the model at hand, if there is one."""
    if isinstance(data, Opened):
        return data.to_core()
    if isinstance(data, str | os.PathLike):
        if not isinstance(found := _locate(data, reporter), Path):
            return from_arrays(found, str(data), shapes.CLASSES)
        return _open_path(found, reporter, options, tasks, known_classes)
    splits = data if isinstance(data, Mapping) else {"train": data}
    if not all(isinstance(pair, tuple | list) and len(pair) == 2 for pair in splits.values()):
        raise UsageError("data must be a path, a name, (images, labels), or a dict of such pairs by split.")
    return from_arrays(splits)


def _locate(data: StrPath, reporter: Reporter) -> Path | Mapping[str, Labelled]:
    if Path(data).exists():
        return Path(data)
    if str(data) in named_sets.NAMES:
        return named_sets.named(str(data)).fetch(reporter)
    raise ImgnetError(
        f"there is no folder or file {data}.\nThe named data sets are {', '.join(named_sets.NAMES)}."
    )


def _open_path(
    path: Path,
    reporter: Reporter,
    options: Mapping[str, object],
    tasks: Sequence[str],
    known_classes: Sequence[str],
) -> core.Dataset:
    if path.is_file() and path.suffix.lower() in (*YAML_SUFFIXES, *TABLE_SUFFIXES):
        folder = data_folder(path) if path.suffix.lower() in YAML_SUFFIXES else path.parent
        return core.open_folder(folder, {**options, "labels": path}, known_classes, tasks, read_boxes)
    if path.is_file() and path.suffix.lower() == ".amat":
        return from_arrays({"train": amat.read_labelled(path)}, str(path), shapes.CLASSES)
    folder = archives.unpack(path, reporter) if path.is_file() else path
    for candidate in _with_wrapped(folder):
        if cifar.is_in(candidate):
            return from_arrays(cifar.read(candidate), str(path), cifar.CLASSES)
        if files := amat.find_splits(candidate):
            splits = {split: amat.read_labelled(file) for split, file in files.items()}
            return from_arrays(splits, str(path), shapes.CLASSES)
    return core.open_folder(folder, options, known_classes, tasks, read_boxes)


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
