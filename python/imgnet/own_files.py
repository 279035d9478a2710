"""Writing files, without ever replacing one that imgnet did not write."""

import io
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from imgnet import _base
from imgnet.errors import UsageError

if TYPE_CHECKING:
    from PIL import Image

SOFTWARE_TAG = 0x131
MARK = "imgnet"


def check_replaceable(path: Path, kind: str, is_own: Callable[[Path], bool]) -> None:
    """Raises unless the path is free, or `is_own` knows its file."""

    def recognize() -> bool:
        try:
            return is_own(path)
        except Exception:  # each format's library has its own errors for a file of another
            return False

    _base.check_replaceable(path, kind, recognize)


def start_of(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(1 << 16)


def is_own_picture(path: Path) -> bool:
    from PIL import Image

    with Image.open(path) as image:
        return image.getexif().get(SOFTWARE_TAG) == MARK


def write_picture(path: Path, image: "Image.Image", is_own: Callable[[Path], bool] = is_own_picture) -> None:
    """In the format that the name says."""
    from PIL import Image

    check_replaceable(path, "a picture", is_own)
    if path.suffix.lower() not in Image.registered_extensions():
        raise UsageError(f"{path} does not name a picture's format.\nEnd the name in .png or .jpg.")
    exif, encoded = Image.Exif(), io.BytesIO()
    exif[SOFTWARE_TAG] = MARK
    image.save(encoded, Image.registered_extensions()[path.suffix.lower()], exif=exif)
    _base.replace_file(path, encoded.getvalue())
