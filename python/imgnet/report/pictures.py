"""A run's images, read again to be shown."""

import base64
import io
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import torch
from PIL import Image

from imgnet._native import core
from imgnet.data.sources import open_data
from imgnet.errors import ImgnetError
from imgnet.progress import Reporter

# How a run names an image that came from arrays or a data set's own files.
_ROW_NAME = re.compile(r"(.*)\[(\d+)\]")


class Album:
    def __init__(self, source: core.Dataset | None, root: str, pixel_range: Sequence[float]) -> None:
        self._root, self._range = root, pixel_range
        self._given = None if source is None else source.pixels
        self._opened: dict[str, torch.Tensor | None] = {}

    def short_name(self, path: str) -> str:
        return path.removeprefix(self._root)

    def source_of(self, path: str) -> str | torch.Tensor:
        if row := _ROW_NAME.fullmatch(path):
            pixels = self._open(row[1]) if self._given is None else self._given
            if pixels is not None and int(row[2]) < len(pixels):
                return pixels[int(row[2])]
        return path

    def read(self, paths: Sequence[str], shape: Sequence[int]) -> tuple[torch.Tensor, dict[str, list[int]]]:
        """The pixels of those distinct paths that are still there, and each one's own width and height."""
        pixels, errors, sizes = core.read_images(
            [self.source_of(path) for path in paths], shape, Reporter(), self._range
        )
        there = [i for i, error in enumerate(errors) if not error]
        return pixels[there], {paths[i]: sizes[i] for i in there}

    def _open(self, name: str) -> torch.Tensor | None:
        if name not in self._opened:
            self._opened[name] = None
            if Path(name).exists() or name == "shapes":
                with suppress(ImgnetError):
                    self._opened[name] = open_data(name, Reporter()).pixels
        return self._opened[name]


def data_url(pixels: torch.Tensor) -> str:
    """Of uint8 height x width x channels."""
    encoded = io.BytesIO()
    Image.fromarray(pixels.expand(-1, -1, 3).contiguous().numpy()).save(encoded, "JPEG", quality=78)
    return "data:image/jpeg;base64," + base64.b64encode(encoded.getvalue()).decode()
