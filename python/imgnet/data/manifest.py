"""One reading of a folder, as the core takes it from a reader. See csrc/data/manifest.h."""

from dataclasses import dataclass, field
from typing import NamedTuple

type Box = tuple[float, float, float, float]


class Label(NamedTuple):
    name: str
    box: Box
    ignored: bool = False  # difficult, or a crowd


class Entry(NamedTuple):
    path: str  # relative to the folder
    labels: list[Label]
    split: str


@dataclass
class Manifest:
    layout: str
    selector: str  # the options that choose this reading
    task: str
    entries: list[Entry] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)  # why, by path
    unexplained: int = 0
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
