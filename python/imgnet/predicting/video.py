"""Frames from a video file or a camera, through FFmpeg."""

import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from imgnet.errors import ImgnetError

if TYPE_CHECKING:
    import av
    from PIL import Image

SUFFIXES = {".avi", ".m4v", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".webm", ".wmv"}
# Playlists and the like would have FFmpeg open other files and addresses.
CONTAINERS = "avi,matroska,mov,mpeg,mpegts,mpegvideo,asf,m4v,h264,hevc,flv,ogg"
USUAL_RATE = 30
MILLISECOND = Fraction(1, 1000)


@dataclass(frozen=True)
class Frame:
    number: int
    seconds: float
    pixels: NDArray[np.uint8]  # upright RGB


def is_camera(path: Path) -> bool:
    return str(path).isdecimal() and not path.exists()


def is_video(path: Path) -> bool:
    return is_camera(path) or (path.suffix.lower() in SUFFIXES and not path.is_dir())


def read_frames(path: Path) -> Iterator[Frame]:
    """A video that is damaged or cut short yields what it has, and then raises."""
    import av

    live, count = is_camera(path), 0
    if not live and not path.is_file():
        raise ImgnetError(f"there is no file {path}.")
    try:
        with (
            av.open(f"/dev/video{path}", format="v4l2")
            if live
            else av.open(str(path.absolute()), options={"format_whitelist": CONTAINERS})
        ) as container:
            for frame in _frames_of(container, path, live):
                count += 1
                yield frame
    except av.FFmpegError as error:
        what = f"open camera {path}" if live else f"read {path} as a video"
        after = f", after {count} frames" if count else ""
        raise ImgnetError(
            f"cannot {what}{after}: it is damaged, cut short or not there ({error.strerror})."
        ) from None
    if count == 0:
        raise ImgnetError(f"{path} has no frames.")


def _frames_of(container: "av.container.InputContainer", path: Path, live: bool) -> Iterator[Frame]:
    stream = next(iter(container.streams.video), None)
    if stream is None or stream.cctx is None:
        raise ImgnetError(f"{path} has no video in a codec that FFmpeg knows.\nConvert it to H.264.")
    started, first, number, end, damaged = time.monotonic(), None, 0, 0.0, False
    for packet in container.demux():
        damaged |= packet.is_corrupt and not live
        if (stamp := packet.dts if packet.pts is None else packet.pts) is not None and packet.time_base:
            end = max(end, float((stamp + (packet.duration or 0)) * packet.time_base))
        for frame in stream.decode(packet) if packet.stream_index == stream.index else ():
            stamped = number / float(stream.guessed_rate or USUAL_RATE) if frame.time is None else frame.time
            first = stamped if first is None else first
            pixels = np.rot90(frame.to_ndarray(format="rgb24"), round(frame.rotation / 90)).astype(
                np.uint8, "C", copy=False
            )
            yield Frame(number, time.monotonic() - started if live else stamped - first, pixels)
            number += 1
    # An AVI file's length is guessed from its size, but its header counts the frames.
    counted = stream.frames * (stream.time_base or 0) if container.format.name == "avi" else 0
    claimed = max(float(counted), (container.duration or 0) / 1e6)
    slack = 0.1 + 2 * end / max(1, number)
    if damaged or (not live and end < claimed - slack):
        raise ImgnetError(
            f"{path} is cut short or damaged: it ends after {number} frames, at {end:.1f} of {claimed:.1f} s."
        )


class Recorder:
    """Writes an MP4 file of the size of its first frame, whole or not at all."""

    def __init__(self, path: Path) -> None:
        import av

        self._av, self._path = av, path
        self._container = av.open(str(path.absolute()), "w", format="mp4")
        self._stream: av.VideoStream | None = None
        self._last_stamp = -1
        self._failed = False

    def add(self, image: "Image.Image", seconds: float) -> None:
        if self._stream is None:
            self._stream = self._container.add_stream("mpeg4", USUAL_RATE, options={"qmax": "4"})
            self._stream.cctx.width, self._stream.cctx.height = image.size
            self._stream.cctx.time_base = MILLISECOND
        frame = self._av.VideoFrame.from_ndarray(np.asarray(image), "rgb24")
        frame.pts = self._last_stamp = max(self._last_stamp + 1, round(seconds / MILLISECOND))
        frame.time_base = MILLISECOND
        self._write(frame)

    def close(self) -> None:
        if self._stream is None:
            self._path.unlink(missing_ok=True)
        elif not self._failed:
            self._write(None)

    def _write(self, frame: "av.VideoFrame | None") -> None:
        """None ends the file."""
        assert self._stream is not None
        try:
            self._container.mux(self._stream.encode(frame))
            if frame is None:
                self._container.close()
        except (self._av.FFmpegError, OSError) as error:
            self._failed = True
            with suppress(self._av.FFmpegError, OSError):
                self._container.close()
            self._path.unlink(missing_ok=True)
            raise ImgnetError(f"cannot write {self._path}: {error.strerror}.") from None
