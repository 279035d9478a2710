"""Where downloads, unpacked archives and decoded images are kept."""

import fcntl
import functools
import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from imgnet._base import cache_folder, is_pixel_cache_file, remove_unless_locked
from imgnet.errors import ImgnetError
from imgnet.progress import Reporter

# The folders are the user's choice, and may hold other things. imgnet's entries are known by their names.
OWN_NAMES = {
    "downloads": re.compile(r"imgnet-[0-9a-f]{16}-.+"),
    "unpacked": re.compile(r"imgnet-[0-9a-f]{16}(\.lock)?|\.imgnet-partial-.+"),
}


def place_for(part: str, name: str, reporter: Reporter) -> Path:
    """Where that entry is, or is to be made; a temporary place if the cache cannot be written."""
    path = cache_folder() / part / f"imgnet-{name}"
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
    for path in (path for path in _own_paths() if path.suffix != ".lock"):
        with suppress(FileNotFoundError):  # a run may remove it meanwhile
            files = path.rglob("*") if path.is_dir() else [path]
            found.append(
                (path, sum(file.stat().st_size for file in files if file.is_file()), path.stat().st_mtime)
            )
    return sorted(found, key=lambda entry: -entry[2])


def clear() -> list[Path]:
    """Returns the entries that stay, since a run is reading them."""
    in_use = []
    for path in _own_paths():
        with suppress(FileNotFoundError):
            if not remove_unless_locked(_lock_of(path) if path.is_dir() else path):
                in_use += [] if path.suffix == ".lock" else [path]
            elif path.is_dir():
                shutil.rmtree(path)
    for part in ("decoded", *OWN_NAMES):
        with suppress(OSError):
            (cache_folder() / part).rmdir()
    return in_use


@functools.cache
def keep_in_use(folder: Path, inode: int) -> None:
    """Until this process ends, `clear` leaves the folder alone."""
    with suppress(OSError):  # a cache that cannot be written cannot be cleared either
        fcntl.flock(os.open(_lock_of(folder), os.O_RDONLY | os.O_CREAT, 0o600), fcntl.LOCK_SH)


def _lock_of(folder: Path) -> Path:
    """On NFS, other hosts see only a file's locks."""
    return folder.with_name(f"{folder.name}.lock")


def _own_paths() -> list[Path]:
    paths = [path for path in (cache_folder() / "decoded").glob("*") if is_pixel_cache_file(path)]
    for part, names in OWN_NAMES.items():
        paths += [path for path in (cache_folder() / part).glob("*") if names.fullmatch(path.name)]
    return paths


@contextmanager
def whole_folder(target: Path, mode: int = 0o777) -> Iterator[Path]:
    """A folder to fill, which becomes `target` only once it is complete."""
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        holder = Path(tempfile.mkdtemp(prefix=".imgnet-partial-", dir=target.parent))
        try:
            (partial := holder / "content").mkdir(mode)
            if target.is_dir():
                shutil.copymode(target, partial)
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
