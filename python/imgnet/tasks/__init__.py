"""The named data sets. Each module says where its data comes from."""

from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from typing import Any, Protocol, cast

from imgnet.progress import Reporter

NAMES = ("cifar10", "dogscats", "shapes")


class Task(Protocol):
    def fetch(self, reporter: Reporter) -> Path | Mapping[str, tuple[Any, Any]]:
        """An archive in the cache; or images by split, with their classes' numbers."""

    def write(self, folder: Path, reporter: Reporter) -> None:
        """Fill an empty folder with the data, as images in class folders."""


def named(name: str) -> Task:
    return cast(Task, import_module(f"imgnet.tasks.{name}"))
