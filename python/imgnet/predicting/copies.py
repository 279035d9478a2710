"""New files for predicted images. Neither a source nor an earlier copy is ever overwritten."""

import filecmp
import io
import shutil
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import quote

from PIL import Image

from imgnet.errors import ImgnetError
from imgnet.predicting.model import Prediction

NO_LABEL = "(nothing)"


class Copies:
    """A folder for new files."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._taken: Counter[str] = Counter()

    def _names(self, stem: str, suffix: str) -> Iterator[Path]:
        self._folder.mkdir(parents=True, exist_ok=True)
        while True:
            self._taken[stem + suffix] += 1
            number = self._taken[stem + suffix]
            yield self._folder / (f"{stem}-{number}{suffix}" if number > 1 else stem + suffix)

    def claim(self, stem: str, suffix: str) -> Path:
        """Makes an empty file of a free name."""
        return next(filter(_create, self._names(stem, suffix)))

    def save(self, image: Image.Image, stem: str) -> None:
        encoded = io.BytesIO()
        image.save(encoded, "JPEG", quality=90)
        with _filling(self.claim(stem, ".jpg")) as path:
            path.write_bytes(encoded.getvalue())

    def copy(self, source: Path) -> None:
        """Unless an earlier call has left the same bytes under that name."""
        for path in self._names(source.stem, source.suffix):
            if _create(path):
                with _filling(path):
                    shutil.copyfile(source, path)
                return
            if path.is_file() and filecmp.cmp(source, path, shallow=False):
                return


class Sorter:
    """Copies each image into a folder for its label, or for each of its tags."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._copies: dict[str, Copies] = {}

    def add(self, source: Path, prediction: Prediction) -> None:
        for label in prediction.tags or [prediction.label or NO_LABEL]:
            self._copies.setdefault(label, Copies(self._folder / _folder_name(label))).copy(source)


def _folder_name(label: str) -> str:
    """A label is a user's text, and must not lead out of the folder."""
    if not label.strip("."):
        return "%2E" * len(label)
    return "".join(quote(letter, safe="") if letter in "/\\" or letter < " " else letter for letter in label)


def _create(path: Path) -> bool:
    with suppress(FileExistsError):
        path.touch(exist_ok=False)
        return True
    return False


@contextmanager
def _filling(path: Path) -> Iterator[Path]:
    try:
        yield path
    except BaseException as error:
        path.unlink()
        if isinstance(error, OSError):
            raise ImgnetError(f"cannot write {path}: {error.strerror}.") from None
        raise
