"""A look at data before training."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import torch

from imgnet import _base
from imgnet._native import core
from imgnet.data.images import StrPath
from imgnet.data.manifest import Box
from imgnet.data.sources import Data, open_data
from imgnet.errors import UsageError
from imgnet.own_files import write_picture
from imgnet.progress import make_reporter

if TYPE_CHECKING:
    from PIL import Image

SPLITS = ("train", "val", "test")


class Dataset(torch.utils.data.Dataset[tuple[torch.Tensor, int]]):
    """Labelled images, decoded to one size. An item is (float C x H x W tensor from 0 to 1, class number)."""

    def __init__(self, decoded: core.Dataset, source: core.Dataset, split: str | None = None) -> None:
        self._decoded, self._source, self._split = decoded, source, split
        self._labels = decoded.labels()
        self._indices = range(len(self._labels)) if split is None else decoded.indices(split)
        assert decoded.pixels is not None
        self._pixels = decoded.pixels
        self._boxes = decoded.boxes()
        self.task: str = decoded.task
        self.classes: list[str] = decoded.classes
        self.notes: list[str] = decoded.notes
        self.skipped: list[tuple[Path, str]] = decoded.skipped()

    def __len__(self) -> int:
        return len(self._indices)

    def __getitem__(self, index: int) -> tuple[torch.Tensor, int]:
        sample = self._indices[index]
        return self._pixels[sample].permute(2, 0, 1).contiguous() / 255, self._labels[sample]

    def __getstate__(self) -> dict[str, Any]:
        # A DataLoader's spawned workers need only the items.
        return self.__dict__ | {"_decoded": None, "_source": None}

    def __repr__(self) -> str:
        sizes = {name: len(part) for name, part in self.splits.items()}
        return f"Dataset({len(self)} images, splits={sizes}, counts={self.counts})"

    @property
    def counts(self) -> dict[str, int]:
        """How many images each class has."""
        counted = Counter(label for sample in self._indices for label in dict(self._decoded.targets(sample)))
        return {name: counted[label] for label, name in enumerate(self.classes)}

    @property
    def boxes(self) -> torch.Tensor | None:
        """x0, y0, x1, y1 as shares of the sides. Background has zeros, and the class len(classes)."""
        return self._boxes[list(self._indices), 0] if self._boxes.numel() else None

    @property
    def objects(self) -> list[list[tuple[str, Box]]]:
        """Each image's class names and boxes, as shares of the sides, the largest first."""
        return [
            [
                (self.classes[label], (box[0], box[1], box[2], box[3]))
                for label, box in self._decoded.targets(sample)
                if any(box)
            ]
            for sample in self._indices
        ]

    @property
    def tags(self) -> list[list[str]]:
        """The names of all the classes that each image shows."""
        return [
            [self.classes[label] for label in sorted(dict(self._decoded.targets(sample)))]
            for sample in self._indices
        ]

    @property
    def paths(self) -> list[Path]:
        return [self._decoded.path(sample) for sample in self._indices]

    @property
    def splits(self) -> dict[str, "Dataset"]:
        """The splits that the data comes with; training makes a validation split if there is none."""
        names = SPLITS if self._split is None else (self._split,)
        return {
            name: Dataset(self._decoded, self._source, name) for name in names if self._decoded.indices(name)
        }

    def show(self, count: int = 32, *, seed: int = 0, out: StrPath | None = None) -> "Image.Image":
        """A labelled grid of random images. A notebook displays it; `out` saves it."""
        from imgnet.plots import image_grid

        chosen = [self._indices[i] for i in np.random.default_rng(seed).permutation(len(self))[:count]]
        grid = image_grid(
            self._pixels[chosen].numpy(), [[*self.classes, ""][self._labels[sample]] for sample in chosen]
        )
        if out is not None:
            write_picture(Path(out), grid)
        return grid

    def to_core(self) -> core.Dataset:
        if self._split is not None:
            raise UsageError("pass the whole dataset, not one of its splits; evaluate() takes split=.")
        return self._source


def dataset(data: Data, *, size: int | str | None = None, verbose: bool = True, **options: object) -> Dataset:
    """Read a folder, an archive, a named data set or arrays. By default, arrays keep their size.

    `options` say how the data is read, as for `train`.
    """
    reporter = make_reporter(verbose)
    checked = _base.check_options(options)
    source = open_data(data, reporter, checked)
    own_size = "auto" if source.pixels is None else source.pixels.shape[1:3]
    channels = 1 if source.pixels is not None and source.pixels.shape[3] == 1 else 3
    # VGG's usual size is the classic 64, lengthened for long images.
    wanted = {
        "model": "vgg",
        "size": size or own_size,
        "channels": channels,
        "pixel_range": checked.get("pixel_range", "auto"),
    }
    return Dataset(source.decode(wanted, reporter), source)
