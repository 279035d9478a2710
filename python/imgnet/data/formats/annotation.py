"""What the readers of box labels return."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeAlias

from imgnet.errors import ImgnetError

Box: TypeAlias = tuple[float, float, float, float]

MAX_BYTES = 16 << 20


@dataclass
class Annotation:
    """One image's objects. Corners are in pixels, or else shares of the image's sides."""

    objects: list[tuple[str, Box]] = field(default_factory=list)
    in_pixels: bool = False
    size: tuple[float, float] = (0, 0)  # the width and height that the labelling tool saw, if it says
    filename: str = ""


def read_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise ImgnetError(f"cannot read {path}: {error.strerror}") from None
    if len(content) > MAX_BYTES:
        raise ImgnetError(f"{path} is over the limit of {MAX_BYTES >> 20} MiB for a label file")
    return content


def read_lines(path: Path) -> list[str]:
    try:
        return read_bytes(path).decode("utf-8-sig").splitlines()
    except UnicodeDecodeError:
        raise ImgnetError(f"{path} is not UTF-8 text; save it as UTF-8") from None
