"""A trained model: prediction, scoring and conversion."""

import copy
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Self, cast

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image

from imgnet import _base, twins
from imgnet._native import core
from imgnet.data.images import NO_RANGE, Picture, StrPath, pixels_of
from imgnet.data.sources import Data, open_data
from imgnet.errors import ImgnetError
from imgnet.predicting.export import write_onnx
from imgnet.progress import LineReporter, Reporter, make_reporter

# Of the arrays that a lazy source has yielded, this much waits for the model at most.
CHUNK_BYTES = 64 << 20
BYTES = bytes | bytearray | memoryview


type CorePicture = StrPath | core.FileBytes | torch.Tensor
type Box = tuple[float, float, float, float]


class Object(NamedTuple):
    """`box` is x0, y0, x1, y1 in the upright image's pixels."""

    label: str
    confidence: float
    box: Box


@dataclass(frozen=True)
class Prediction:
    """`objects` and `tags` have the surest first; `box` is that object's. For nothing, `label` is None.

    `familiar` is False where the image is unlike all that trained the model, and None if it cannot tell.
    `path` is the image's, if it was a file.
    """

    label: str | None
    confidence: float
    probabilities: dict[str, float]
    box: Box | None = None
    objects: list[Object] = field(default_factory=list)
    tags: list[str] = field(default_factory=list)
    familiar: bool | None = None
    path: StrPath | None = field(default=None, compare=False)

    @classmethod
    def of(cls, result: core.Prediction, classes: list[str], path: StrPath | None = None) -> Self:
        objects = [
            Object(found.label, found.confidence, cast(Box, tuple(found.box))) for found in result.objects
        ]
        probabilities = dict(zip(classes, result.probabilities, strict=True))
        box = objects[0].box if objects else None
        return cls(
            result.label, result.confidence, probabilities, box, objects, result.tags, result.familiar, path
        )


class Model:
    """Made by `imgnet.load`, or found as `run.model`."""

    def __init__(
        self, engine: core.Engine, options: dict[str, Any], module: torch.nn.Module | None = None
    ) -> None:
        self.engine, self._options, self._module = engine, options, module
        self.task: str = engine.task
        self.classes: list[str] = engine.classes
        sides = engine.preprocessing
        self.input_shape: tuple[int, int, int] = sides["channels"], sides["height"], sides["width"]
        self.pixel_range: tuple[float, float] = tuple(sides.get("range", NO_RANGE))

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, (self.engine.to_bytes(), self._options, self._module)

    def __repr__(self) -> str:
        return f"Model({self.engine.architecture}, input_shape={self.input_shape}, classes={self.classes})"

    @property
    def threshold(self) -> float:
        """Of two classes, the second is chosen when its probability is above this.

        A detector answers when an object's is. Setting it drops the `class_thresholds`. `save` keeps both.
        """
        return self.engine.threshold

    @threshold.setter
    def threshold(self, value: float) -> None:
        self.engine.threshold = value

    @property
    def class_thresholds(self) -> dict[str, float]:
        """Those of the tags that have their own, or that of the class which `recall` favoured."""
        return self.engine.class_thresholds

    def predict(self, images: Picture | Iterable[Picture]) -> list[Prediction]:
        """A prediction for each path, file's bytes, array, tensor or PIL image.

        A folder stands for its images. An unreadable file is an error.
        """
        predictions = []
        for result in self.predict_each(images):
            if isinstance(result, ImgnetError):
                raise result
            predictions.append(result)
        return predictions

    def predict_each(self, images: Picture | Iterable[Picture]) -> Iterator[Prediction | ImgnetError]:
        """As `predict`, but lazily, and yielding an unreadable file's error in its place."""
        for chunk in self._chunks(images):
            for picture, result in zip(chunk, self.engine.predict(chunk, Reporter()), strict=True):
                path = picture if isinstance(picture, str | os.PathLike) else None
                yield ImgnetError(result.error) if result.error else Prediction.of(result, self.classes, path)

    def embed(self, images: Picture | Iterable[Picture]) -> NDArray[np.float32]:
        """A row of unit length for each image. Alike images have rows with a large dot product."""
        rows = [self.engine.embed(chunk, Reporter()) for chunk in self._chunks(images)]
        if not rows:
            return self.embed(np.zeros((1, 1), np.uint8))[:0]
        return torch.cat(rows).numpy()

    def preprocess(self, images: Picture | Iterable[Picture]) -> NDArray[np.float32]:
        """The N x C x H x W array that the network takes."""
        batches = [torch.empty(0, *self.input_shape)]
        for chunk in self._chunks(images):
            pixels, errors = read_for(self, chunk)
            for error in filter(None, errors):
                raise ImgnetError(error)
            batches.append(self.engine.normalize(pixels))
        return torch.cat(batches).contiguous().numpy()

    def evaluate(
        self, data: Data, *, split: str | None = None, verbose: bool = True, **options: object
    ) -> dict[str, Any]:
        """Accuracy, balanced accuracy, recall by class, loss and count on labelled data.

        Where the data has splits and none is named, its test split is scored, or else its validation split.
        `options` say how the data is read: labels, label_column, exclude, class_level and class_pattern.
        """
        reporter = make_reporter(verbose)
        dataset = open_data(data, reporter, _base.check_options(options), [self.task], self.classes)
        return self.engine.evaluate(dataset, split, reporter)

    def to_torch(self) -> torch.nn.Module:
        """A plain torch.nn.Module with a copy of the weights, on the CPU and in eval mode."""
        return self._twin(as_timm=True)

    def _twin(self, as_timm: bool) -> torch.nn.Module:
        if self._module is not None:
            return copy.deepcopy(self._module).cpu().eval()
        with torch.random.fork_rng([]):
            twin = twins.build(self.engine.architecture, self.input_shape, len(self.classes), as_timm)
        twin.load_state_dict(self.engine.model.state())
        return twin.eval()

    def load_state_dict(self, weights: Mapping[str, torch.Tensor]) -> None:
        """Take the weights of a module like the one that `to_torch` returns."""
        self.engine.model.load_state(dict(weights))

    def save(self, path: StrPath) -> None:
        """Write a model file."""
        self.engine.save(path)

    def export(self, path: StrPath, *, with_resize: bool = False, precision: str = "fp32") -> None:
        """Write an ONNX file, from what `preprocess` returns to the probabilities.

        `with_resize` makes it take one picture's own pixels. In int8 it is under a third of the size.
        """
        write_onnx(self._twin(as_timm=False), self.engine, Path(path), with_resize, precision)

    def _chunks(self, images: Any) -> Iterator[list[CorePicture]]:
        single = isinstance(images, str | os.PathLike | Image.Image | BYTES) or getattr(
            images, "ndim", 0
        ) in (2, 3)
        chunk: list[CorePicture] = []
        size, longest = 0, self.engine.chunk_size
        for item in _with_folders_opened([images] if single else images):
            if isinstance(item, str | os.PathLike):
                chunk.append(item)
            elif isinstance(item, BYTES):
                chunk.append(core.FileBytes(bytes(item)))
                size += len(item)
            else:
                pixels = pixels_of(item, self.pixel_range)
                # A camera may fill one buffer again and again.
                chunk.append(pixels if single else pixels.clone())
                size += pixels.numel()
            if len(chunk) == longest or size > CHUNK_BYTES:
                yield chunk
                chunk, size = [], 0
        if chunk:
            yield chunk


def _with_folders_opened(items: Iterable[Any]) -> Iterator[Any]:
    for item in items:
        if not isinstance(item, str | os.PathLike) or not os.path.isdir(item):  # noqa: PTH112, as Path's may raise
            yield item
            continue
        files, all_read = core.images_at([Path(item)], Reporter())
        if not all_read:
            raise ImgnetError(f"a folder in {item} cannot be read.")
        yield from files


def read_for(model: Model, pictures: Sequence[CorePicture]) -> tuple[torch.Tensor, list[str]]:
    """Their pixels at the model's size, and for each an error or an empty text."""
    coarse = model.engine.preprocessing.get("coarse_jpeg", False)
    return core.read_images(pictures, model.input_shape, Reporter(), model.pixel_range, coarse)[:2]


def load(
    path: StrPath,
    *,
    model: torch.nn.Module | None = None,
    device: str = "auto",
    threads: int = 0,
    threshold: float | None = None,
    precision: str = "auto",
) -> Model:
    """Open a run folder or a model file. The weights of a custom module load into `model`."""
    options = _base.check_options({"device": device, "threads": threads, "precision": precision})
    core.note_unusable_gpu(options["device"], LineReporter())
    chosen = options | ({} if threshold is None else {"threshold": threshold})
    return Model(core.Engine(path, _wrapped(model), chosen), options, model)


def _unpickle(model_file: bytes, options: dict[str, Any], module: torch.nn.Module | None) -> Model:
    return Model(core.Engine.from_bytes(model_file, _wrapped(module), options), options, module)


def _wrapped(module: torch.nn.Module | None) -> core.Model | None:
    return None if module is None else core.wrap_module(module)
