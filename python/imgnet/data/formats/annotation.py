"""What the readers of box labels take and return. Paths are text, relative to the folder."""

import posixpath
import re
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from imgnet._native import core
from imgnet.data.manifest import Label
from imgnet.errors import ImgnetError

MAX_BYTES = 16 << 20
# Images and labels that differ only by these folders belong together.
KIND_FOLDERS = re.compile("(jpeg)?images?|imgs?|annotations?|labels?|xmls?")
IMAGE_SUFFIXES = re.compile(r"(\.(jpe?g|jfif|png|bmp|gif|tiff?|webp|avif|heic))+$")


@dataclass
class Annotation:
    """One image's objects. Corners are in pixels, or else shares of the image's sides."""

    objects: list[Label] = field(default_factory=list)
    in_pixels: bool = False
    size: tuple[float, float] = (0, 0)  # the width and height that the labelling tool saw, if it says
    filename: str = ""


@dataclass
class BoxLabels:
    """What one format says of a folder."""

    layout: str
    suffix: str  # of its files
    annotations: dict[str, Annotation] = field(default_factory=dict)  # by image
    faults: dict[str, str] = field(default_factory=dict)  # by image
    orphans: dict[str, str] = field(default_factory=dict)  # labels that match no image
    # None leaves an image out. For one that is not here, its folder decides.
    splits: dict[str, str | None] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def stem_of(path: str) -> str:
    return core.folded_name(posixpath.splitext(posixpath.basename(path))[0])


def _place_of(path: str) -> tuple[str, ...]:
    return tuple(
        part
        for part in posixpath.dirname(path).casefold().split("/")
        if part and not KIND_FOLDERS.fullmatch(part)
    )


def _bare(stem: str) -> str:
    return IMAGE_SUFFIXES.sub("", stem)


@dataclass
class Files:
    root: Path
    images: list[str]
    labels: list[str]
    chosen: Path | None = None  # the file of labels that the user named

    def with_suffix(self, *suffixes: str) -> list[str]:
        return [file for file in self.labels if file.lower().endswith(suffixes)]

    def sources(self, *suffixes: str) -> list[Path]:
        """The files of a format that has one for many images."""
        if self.chosen is not None:
            return [self.chosen.absolute()] if self.chosen.suffix.lower() in suffixes else []
        return [self.root / file for file in self.with_suffix(*suffixes) if not self.images_for(file)]

    @cached_property
    def index(self) -> core.ImageIndex:
        return core.ImageIndex(self.images)

    @cached_property
    def _by_name(self) -> dict[object, list[str]]:
        found: dict[object, list[str]] = defaultdict(list)
        for image in self.images:
            place, stem = _place_of(image), stem_of(image)
            for key in {
                (place, stem),
                (place, core.folded_name(posixpath.basename(image))),
                ("bare", place, _bare(stem)),
                stem,
            }:
                found[key].append(image)
        return dict(found)

    def images_for(self, label: str) -> list[str]:
        """Those of a label file's name and place. Exporters add and drop extensions, as in a.jpg.xml."""
        place, stem = _place_of(label), stem_of(label)
        return self._by_name.get((place, stem)) or self._by_name.get(("bare", place, _bare(stem)), [])

    def images_called(self, name: str) -> list[str]:
        """In any folder."""
        return self._by_name.get(stem_of(name), [])

    def image_named(self, name: str, source: Path) -> str | None:
        """The image that a line of `source` means. Its folder, or else its split, tells namesakes apart."""
        beside = source.parent.relative_to(self.root).as_posix() if source.is_relative_to(self.root) else ""
        found = [self.images[i] for i in self.index.find(name, beside)]
        if len(found) > 1:
            split = core.split_of_file_name(source)
            near = [image for image in found if _place_of(image) == _place_of(f"{beside}/x")]
            found = near or [image for image in found if self.folder_splits[image] == split] or found
        if len(found) > 1:
            raise ImgnetError(
                f"{source}: {name} could be {found[0]} or {found[1]}.\nLeave one out with --exclude."
            )
        return found[0] if found else None

    @cached_property
    def folder_splits(self) -> dict[str, str | None]:
        return dict(zip(self.images, core.splits_by_folder(self.images), strict=True))


def read_bytes(path: Path, limit: int = MAX_BYTES) -> bytes:
    try:
        if path.stat().st_size <= limit:
            return path.read_bytes() if path.is_file() else b""  # a pipe would never end
    except OSError as error:
        raise ImgnetError(f"cannot read {path}: {error.strerror}") from None
    raise ImgnetError(f"{path} is over the limit of {limit >> 20} MiB for a label file")


def read_lines(path: Path) -> list[str]:
    try:
        return read_bytes(path).decode("utf-8-sig").splitlines()
    except UnicodeDecodeError:
        raise ImgnetError(f"{path} is not UTF-8 text; save it as UTF-8") from None
