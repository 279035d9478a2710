"""Where downloads and unpacked archives are kept."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from imgnet.errors import ImgnetError


def cache_folder() -> Path:
    if chosen := os.environ.get("IMGNET_CACHE"):
        return Path(chosen).expanduser()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "imgnet"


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
