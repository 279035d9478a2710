"""Frames from a video file or a camera, through OpenCV."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from imgnet.errors import ImgnetError

if TYPE_CHECKING:
    import cv2
    from PIL import Image

SUFFIXES = {".avi", ".m4v", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".webm", ".wmv"}
USUAL_RATE = 30


@dataclass(frozen=True)
class Frame:
    number: int
    seconds: float
    pixels: NDArray[np.uint8]  # RGB


def is_camera(path: Path) -> bool:
    return str(path).isdecimal() and not path.exists()


def is_video(path: Path) -> bool:
    return is_camera(path) or (path.suffix.lower() in SUFFIXES and not path.is_dir())


def _opencv() -> Any:
    try:
        import cv2
    except ImportError as error:
        raise ImgnetError(
            f"video needs OpenCV, which did not load ({error}).\n"
            "On Debian or Ubuntu, install libgl1 and libglib2.0-0."
        ) from None
    return cv2


class Video:
    def __init__(self, path: Path) -> None:
        self._cv2, self._live = _opencv(), is_camera(path)
        if not self._live and not path.is_file():  # OpenCV would take it for an address or a pattern
            raise ImgnetError(f"there is no file {path}.")
        self._capture: cv2.VideoCapture = self._cv2.VideoCapture(
            int(str(path)) if self._live else str(path.absolute())
        )
        if not self._capture.isOpened():
            raise ImgnetError(
                f"cannot open camera {path}." if self._live else f"cannot read {path} as a video."
            )
        rate = self._capture.get(self._cv2.CAP_PROP_FPS)
        self.rate: float = rate if 0 < rate <= 1000 else USUAL_RATE

    def __iter__(self) -> Iterator[Frame]:
        start, number = time.monotonic(), 0
        try:
            while (result := self._capture.read())[0]:
                seconds = time.monotonic() - start if self._live else number / self.rate
                yield Frame(number, seconds, self._cv2.cvtColor(result[1], self._cv2.COLOR_BGR2RGB))
                number += 1
        finally:
            self._capture.release()


class Recorder:
    """Writes an MP4 file of the size of its first frame."""

    def __init__(self, path: Path, rate: float) -> None:
        self._cv2, self._path, self._rate = _opencv(), path, rate
        self._writer: cv2.VideoWriter | None = None

    def add(self, image: "Image.Image") -> None:
        if self._writer is None:
            codec = self._cv2.VideoWriter.fourcc(*"mp4v")
            self._writer = self._cv2.VideoWriter(str(self._path.absolute()), codec, self._rate, image.size)
        if not self._writer.isOpened():
            raise ImgnetError(f"cannot write {self._path}.")
        self._writer.write(self._cv2.cvtColor(np.asarray(image), self._cv2.COLOR_RGB2BGR))

    def close(self) -> None:
        if self._writer is not None:
            self._writer.release()
