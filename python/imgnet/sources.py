"""What DATA can be, and how each kind becomes a Dataset of the core."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Protocol, TypeAlias, runtime_checkable

from imgnet import archives, tasks
from imgnet._native import core
from imgnet.arrays import Labelled, from_arrays
from imgnet.errors import ImgnetError, UsageError
from imgnet.formats import amat, cifar
from imgnet.images import StrPath
from imgnet.progress import Reporter
from imgnet.tasks import shapes


@runtime_checkable
class Opened(Protocol):
    """An `imgnet.Dataset`."""

    def to_core(self) -> core.Dataset: ...


Data: TypeAlias = StrPath | Labelled | Mapping[str, Labelled] | Opened


def open_data(data: Data, reporter: Reporter, known_classes: Sequence[str] = ()) -> core.Dataset:
    if isinstance(data, Opened):
        return data.to_core()
    if isinstance(data, str | os.PathLike):
        return _open_path(_locate(data, reporter), reporter, known_classes)
    splits = data if isinstance(data, Mapping) else {"train": data}
    if not all(isinstance(pair, tuple | list) and len(pair) == 2 for pair in splits.values()):
        raise UsageError("data must be a path, a name, (images, labels), or a dict of such pairs by split.")
    return from_arrays(splits)


def _locate(data: StrPath, reporter: Reporter) -> Path:
    if Path(data).exists():
        return Path(data)
    if str(data) in tasks.NAMES:
        return tasks.named(str(data)).fetch(reporter)
    raise ImgnetError(
        f"there is no folder or file {data}.\nThe named data sets are {', '.join(tasks.NAMES)}."
    )


def _open_path(path: Path, reporter: Reporter, known_classes: Sequence[str]) -> core.Dataset:
    if path.is_file() and path.suffix.lower() == ".amat":
        return from_arrays({"train": amat.read_labelled(path)}, str(path), shapes.CLASSES)
    folder = archives.unpack(path, reporter) if path.is_file() else path
    for candidate in _with_wrapped(folder):
        if cifar.is_in(candidate):
            return from_arrays(cifar.read(candidate), str(path), cifar.CLASSES)
        if files := amat.find_splits(candidate):
            splits = {split: amat.read_labelled(file) for split, file in files.items()}
            return from_arrays(splits, str(path), shapes.CLASSES)
    return core.scan_folder(folder, known_classes)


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
