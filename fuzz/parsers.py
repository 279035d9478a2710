"""Atheris on the parsers that imgnet wrote in Python. IMGNET_FUZZ picks one; arguments go to libFuzzer."""

import inspect
import os
import sys
import tempfile
import warnings
from contextlib import suppress
from pathlib import Path

import atheris
import numpy as np
from imgnet.data.formats import amat, cifar
from imgnet.errors import ImgnetError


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


def main() -> None:
    warnings.simplefilter("error", RuntimeWarning)
    for module in (amat, cifar):
        for _, function in inspect.getmembers(module, inspect.isfunction):
            atheris.instrument_func(function)
    parser = {"amat": fuzz_amat, "cifar": fuzz_cifar}[os.environ["IMGNET_FUZZ"]]
    with tempfile.TemporaryDirectory() as folder:

        def try_input(content: bytes) -> None:
            with suppress(ImgnetError):  # a refusal is a right answer
                parser(content, Path(folder))

        atheris.Setup(sys.argv, try_input)
        atheris.Fuzz()


if __name__ == "__main__":
    main()
