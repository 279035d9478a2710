"""The named data sets. Each module says where its data comes from."""

from importlib import import_module
from pathlib import Path
from typing import Protocol, cast

from imgnet.progress import Reporter

NAMES = ("cifar10", "dogscats", "shapes")


class Task(Protocol):
    def fetch(self, reporter: Reporter) -> Path:
        """The data in the cache, as an archive or a folder."""

    def write(self, folder: Path, reporter: Reporter) -> None:
        """Fill an empty folder with the data, as images in class folders."""


def named(name: str) -> Task:
    return cast(Task, import_module(f"imgnet.tasks.{name}"))
