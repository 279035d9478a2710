"""A trained model: prediction, scoring and conversion."""

import copy
import math
import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image

from imgnet import twins
from imgnet._native import core
from imgnet.errors import ImgnetError
from imgnet.images import Picture, StrPath, pixels_of, unreadable
from imgnet.progress import Reporter, make_reporter
from imgnet.sources import Data, open_data

# Images are read at most this many at a time, so that memory stays bounded.
CHUNK, CHUNK_BYTES = 512, 32 << 20


@dataclass(frozen=True)
class Prediction:
    """A detector gives `box` as x0, y0, x1, y1 in the upright image's pixels; for nothing here, no label and no box."""

    label: str | None
    confidence: float
    probabilities: dict[str, float]
    box: tuple[float, float, float, float] | None = None


class Model:
    """Made by `imgnet.load`, or found as `run.model`."""

    def __init__(self, predictor: core.Predictor, module: torch.nn.Module | None = None) -> None:
        self._predictor = predictor
        self._module = module
        self.finds_boxes: bool = predictor.classes[-1] == ""  # the class for nothing
        self.classes: list[str] = predictor.classes[: -1 if self.finds_boxes else None]
        self.input_shape: tuple[int, int, int] = predictor.shape

    def __repr__(self) -> str:
        return (
            f"Model({self._predictor.architecture}, input_shape={self.input_shape}, classes={self.classes})"
        )

    @property
    def threshold(self) -> float:
        """Of two classes, the second is chosen when its probability is above this; a detector answers when an object's is.

        `save` keeps it.
        """
        return self._predictor.threshold

    @threshold.setter
    def threshold(self, value: float) -> None:
        self._predictor.threshold = value

    def predict(self, images: Picture | Iterable[Picture]) -> list[Prediction]:
        """A prediction for each path, array, tensor or PIL image. An unreadable file is an error."""
        predictions = []
        for result in self.predict_each(images):
            if isinstance(result, ImgnetError):
                raise result
            predictions.append(result)
        return predictions

    def predict_each(self, images: Picture | Iterable[Picture]) -> Iterator[Prediction | ImgnetError]:
        """As `predict`, but lazily, and yielding an unreadable file's error in its place."""
        outputs = len(self.classes) + self.finds_boxes
        for pixels, errors, sizes in self._read(images):
            rows = self._predictor.probabilities(pixels)
            chosen = self._predictor.choose(rows[:, :outputs]).tolist()
            for row, best, error, (width, height) in zip(rows.tolist(), chosen, errors, sizes, strict=True):
                label = self.classes[best] if best < len(self.classes) else None
                box = None
                if self.finds_boxes and label is not None:
                    box = row[-4] * width, row[-3] * height, row[-2] * width, row[-1] * height
                yield error or Prediction(label, row[best], dict(zip(self.classes, row, strict=False)), box)

    def preprocess(self, images: Picture | Iterable[Picture]) -> NDArray[np.float32]:
        """The N x C x H x W array that the network takes."""
        batches = [torch.empty(0, *self.input_shape)]
        for pixels, errors, _ in self._read(images):
            for error in filter(None, errors):
                raise error
            batches.append(self._predictor.normalize(pixels))
        return torch.cat(batches).contiguous().numpy()

    def evaluate(self, data: Data, *, split: str | None = None, verbose: bool = True) -> dict[str, Any]:
        """Accuracy, balanced accuracy, recall by class, loss and count on labelled data.

        Where the data has splits and none is named, its test split is scored, or else its validation split.
        """
        reporter = make_reporter(verbose)
        return self._predictor.evaluate(
            open_data(data, reporter, self.classes, self.finds_boxes), split, reporter
        )

    def to_torch(self) -> torch.nn.Module:
        """A plain torch.nn.Module with a copy of the weights, on the CPU and in eval mode."""
        if self._module is not None:
            return copy.deepcopy(self._module).cpu().eval()
        with torch.device("meta"):
            twin = twins.build(self._predictor.architecture, self.input_shape, len(self.classes))
        twin.to_empty(device="cpu").load_state_dict(self._predictor.model.state())
        return twin.eval()

    def load_state_dict(self, weights: Mapping[str, torch.Tensor]) -> None:
        """Take the weights of a module like the one that `to_torch` returns."""
        self._predictor.model.load_state(dict(weights))

    def save(self, path: StrPath) -> None:
        """Write a model file."""
        self._predictor.save(path)

    def _read(self, images: Any) -> Iterator[tuple[torch.Tensor, list[ImgnetError | None], list[list[int]]]]:
        """Chunks of pixels, with each image's error, and its own width and height."""
        single = isinstance(images, str | os.PathLike | Image.Image) or getattr(images, "ndim", 0) in (2, 3)
        remaining = iter([images] if single else images)
        count = max(8, min(CHUNK, CHUNK_BYTES // math.prod(self.input_shape)))
        while chunk := list(islice(remaining, count)):
            paths = [item for item in chunk if isinstance(item, str | os.PathLike)]
            pixels, failures, sizes = self._predictor.read(paths, Reporter())
            errors = [
                unreadable(path, cause) if cause else None
                for path, cause in zip(paths, failures, strict=True)
            ]
            if len(paths) == len(chunk):
                yield pixels, errors, sizes.tolist()
                continue
            files = zip(pixels, errors, sizes.tolist(), strict=True)
            rows = [next(files) if isinstance(item, str | os.PathLike) else self._fit(item) for item in chunk]
            yield torch.stack([row[0] for row in rows]), [row[1] for row in rows], [row[2] for row in rows]

    def _fit(self, picture: Any) -> tuple[torch.Tensor, None, list[int]]:
        pixels = pixels_of(picture)
        return core.fit_pixels(pixels, *self.input_shape), None, [pixels.shape[1], pixels.shape[0]]


def load(
    path: StrPath,
    *,
    model: torch.nn.Module | None = None,
    device: str = "auto",
    threads: int = 0,
    threshold: float | None = None,
) -> Model:
    """Open a run folder or a model file. The weights of a custom module load into `model`."""
    custom = None if model is None else core.wrap_module(model)
    loaded = Model(core.Predictor(path, custom, {"device": device, "threads": threads}), model)
    if threshold is not None:
        loaded.threshold = threshold
    return loaded
