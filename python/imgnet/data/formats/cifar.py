"""CIFAR-10, in its binary and its pickled edition."""

import io
import pickle
import pickletools
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from imgnet.errors import ImgnetError

CLASSES = ("airplane", "automobile", "bird", "cat", "deer", "dog", "frog", "horse", "ship", "truck")
BATCHES = {"train": [f"data_batch_{number}" for number in range(1, 6)], "test": ["test_batch"]}
IMAGE_BYTES = 3 * 32 * 32

Batch = tuple[NDArray[np.uint8], NDArray[np.uint8]]


def is_in(folder: Path) -> bool:
    return any((folder / name).is_file() for name in ("data_batch_1.bin", "data_batch_1"))


def read(folder: Path) -> dict[str, Batch]:
    """N x 32 x 32 x 3 images and their labels, for `train` and `test`."""
    splits = {}
    for split, names in BATCHES.items():
        planes, labels = zip(*(read_batch(folder / name) for name in names), strict=True)
        splits[split] = (
            np.concatenate(planes).reshape(-1, 3, 32, 32).transpose(0, 2, 3, 1),
            np.concatenate(labels),
        )
    return splits


def read_batch(pickled: Path) -> Batch:
    binary = pickled.with_suffix(".bin")
    if not binary.is_file() and not pickled.is_file():
        raise ImgnetError(f"{pickled.parent} looks like CIFAR-10, but lacks {pickled.name}.")
    path = binary if binary.is_file() else pickled
    planes, labels = _read_records(path) if path == binary else _read_pickle(path)
    if len(labels) == 0 or labels.max() >= len(CLASSES):
        raise ImgnetError(f"{path} is not a CIFAR-10 batch: its labels must run from 0 to 9.")
    return planes, labels


def _read_records(path: Path) -> Batch:
    data = np.fromfile(path, np.uint8)
    if len(data) % (1 + IMAGE_BYTES):
        raise ImgnetError(f"{path} is cut short: {len(data)} bytes are not whole CIFAR-10 records.")
    records = data.reshape(-1, 1 + IMAGE_BYTES)
    return records[:, 1:], records[:, 0]


class _Recorded:
    """Stands in for NumPy's constructors, and only keeps what the pickle hands them."""

    def __init__(self, *arguments: Any) -> None:
        self.state = arguments

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.state = state


class _DataUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if module.partition(".")[0] == "numpy" and name in (
            "_reconstruct",
            "_frombuffer",
            "ndarray",
            "dtype",
        ):
            return _Recorded
        if (module, name) == ("_codecs", "encode"):  # how Python 3 writes bytes in the old protocol
            return lambda text, _encoding: text.encode("latin-1")
        raise pickle.UnpicklingError(f"it asks to run {module}.{name}")


def _read_pickle(path: Path) -> Batch:
    try:
        content = path.read_bytes()
        # The unpickler allocates whatever a length or a memo's place claims; this pass checks them first.
        for operation, argument, _ in pickletools.genops(content):
            if operation.name.endswith(("PUT", "FRAME")) and int(argument or 0) > len(content):
                raise pickle.UnpicklingError("it claims more than it holds")
        loaded = _DataUnpickler(io.BytesIO(content), encoding="bytes").load()
        batch = {key.decode() if isinstance(key, bytes) else key: value for key, value in loaded.items()}
        labels = np.fromiter(batch["labels"], np.uint8)
        state = batch["data"].state
        raw = max((item for item in state if isinstance(item, bytes | bytearray)), key=len)
        order: Any = "F" if any(item is True or item == "F" for item in state) else "C"
        return np.frombuffer(raw, np.uint8).reshape((len(labels), IMAGE_BYTES), order=order), labels
    except Exception as error:  # a damaged pickle can raise nearly anything
        raise ImgnetError(f"{path} is not a CIFAR-10 batch: {error}.") from None
