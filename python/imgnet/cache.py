"""Where downloads, unpacked archives and decoded images are kept."""

import functools
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from imgnet._base import cache_folder
from imgnet.errors import ImgnetError
from imgnet.progress import Reporter

# The folder is the user's choice, and may hold other things.
PARTS = ("decoded", "downloads", "unpacked")


def place_for(part: str, name: str, reporter: Reporter) -> Path:
    """Where that entry is, or is to be made; a temporary place if the cache cannot be written."""
    path = cache_folder() / part / name
    with suppress(OSError):
        path.parent.parent.mkdir(parents=True, exist_ok=True)
        path.parent.mkdir(mode=0o700, exist_ok=True)
    if os.access(path, os.R_OK) or os.access(path.parent, os.W_OK):
        return path
    reporter.message(f"note: going on without the cache (cannot write to {path.parent})")
    return Path(_stand_in().name, name)


@functools.cache
def _stand_in() -> "tempfile.TemporaryDirectory[str]":
    return tempfile.TemporaryDirectory(prefix="imgnet-")


def entries() -> list[tuple[Path, int, float]]:
    """Each entry, its bytes, and when it was made or, for decoded images, used. The latest come first."""
    found = []
    for path in (
        path for part in PARTS for path in (cache_folder() / part).glob("*") if path.suffix != ".lock"
    ):
        with suppress(FileNotFoundError):  # a run may remove it meanwhile
            files = path.rglob("*") if path.is_dir() else [path]
            found.append(
                (path, sum(file.stat().st_size for file in files if file.is_file()), path.stat().st_mtime)
            )
    return sorted(found, key=lambda entry: -entry[2])


def clear() -> None:
    for part in PARTS:
        with suppress(FileNotFoundError):
            shutil.rmtree(cache_folder() / part)


@contextmanager
def whole_folder(target: Path) -> Iterator[Path]:
    """A folder to fill, which becomes `target` only once it is complete."""
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        holder = Path(tempfile.mkdtemp(prefix=".partial-", dir=target.parent))
        try:
            (partial := holder / "content").mkdir()
            yield partial
            try:
                partial.rename(target)
            except OSError:
                if not target.is_dir():  # else another process got there first
                    raise
        finally:
            shutil.rmtree(holder, ignore_errors=True)
    except OSError as error:
        raise ImgnetError(f"cannot write {target}: {error.strerror or error}.") from None
