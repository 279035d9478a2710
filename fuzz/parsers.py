"""Atheris on the parsers that imgnet wrote in Python. IMGNET_FUZZ picks one; arguments go to libFuzzer."""

import inspect
import os
import sys
import tempfile
import warnings
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

import atheris
import numpy as np
from imgnet.data import boxes
from imgnet.data.formats import amat, box_tables, cifar, coco, voc, yolo, yolo_description
from imgnet.errors import ImgnetError
from PIL import Image

BOX_FILES = {"voc": "a.xml", "yolo": "a.txt", "yaml": "data.yaml", "coco": "boxes.json", "table": "boxes.csv"}


def fuzz_amat(content: bytes, folder: Path) -> None:
    (folder / "train.amat").write_bytes(content)
    images, labels = amat.read(folder / "train.amat")
    assert images.shape == (len(labels), 32, 32)
    assert np.isin(labels[:, 0], (0, 1, 2)).all()


def fuzz_cifar(content: bytes, folder: Path) -> None:
    """The first byte picks the edition."""
    binary = folder / "batch.bin"
    binary.unlink(missing_ok=True)
    (binary if content[:1] < b"\x80" else binary.with_suffix("")).write_bytes(content[1:])
    planes, labels = cifar.read_batch(folder / "batch")
    assert planes.shape == (len(labels), cifar.IMAGE_BYTES)
    assert labels.shape == (len(planes),)
    assert labels.max() < 10


def fuzz_boxes(name: str, content: bytes, folder: Path) -> None:
    if not (folder / "a.png").exists():
        Image.new("RGB", (40, 30)).save(folder / "a.png")
        (folder / "a.txt").write_text("0 0.5 0.5 0.2 0.2")
    (folder / name).write_bytes(content)
    for manifest in boxes.read_boxes(
        folder, ["a.png"], [name, "a.txt"] if name == "data.yaml" else [name], None
    ):
        for label, (x0, y0, x1, y1), _ in manifest.entries[0].labels:
            assert label.encode()
            assert 0 <= x0 < x1 <= 1
            assert 0 <= y0 < y1 <= 1


def main() -> None:
    warnings.simplefilter("error", RuntimeWarning)
    for module in (amat, cifar, boxes, box_tables, coco, voc, yolo, yolo_description):
        for _, function in inspect.getmembers(module, inspect.isfunction):
            atheris.instrument_func(function)
    parsers: dict[str, Callable[[bytes, Path], None]] = {
        kind: partial(fuzz_boxes, name) for kind, name in BOX_FILES.items()
    }
    parsers |= {"amat": fuzz_amat, "cifar": fuzz_cifar}
    parser = parsers[os.environ["IMGNET_FUZZ"]]
    with tempfile.TemporaryDirectory() as folder:

        def try_input(content: bytes) -> None:
            with suppress(ImgnetError):  # a refusal is a right answer
                parser(content, Path(folder))

        atheris.Setup(sys.argv, try_input)
        atheris.Fuzz()


if __name__ == "__main__":
    main()
