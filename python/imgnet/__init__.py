"""imgnet turns a folder of labelled images into a trained model."""

from importlib import import_module
from importlib.metadata import version
from typing import TYPE_CHECKING

from imgnet._build import TORCH_RELEASE
from imgnet.errors import ImgnetError, UsageError

if version("torch").partition("+")[0] != TORCH_RELEASE:
    raise ImportError(
        f"imgnet was compiled against torch {TORCH_RELEASE}, but torch {version('torch')} is installed.\n"
        f"Install torch=={TORCH_RELEASE}, or install imgnet again from its source."
    )

if TYPE_CHECKING:
    from imgnet import models
    from imgnet.data.checking import check
    from imgnet.data.datasets import Dataset, dataset
    from imgnet.data.images import read_image
    from imgnet.launchers import cmake_dir
    from imgnet.predicting.model import Model, Object, Prediction, load
    from imgnet.report import write_report
    from imgnet.training.runs import Run
    from imgnet.training.sweeps import Sweep, sweep
    from imgnet.training.train import train, train_cpp

__all__ = [
    "Dataset",
    "ImgnetError",
    "Model",
    "Object",
    "Prediction",
    "Run",
    "Sweep",
    "UsageError",
    "check",
    "cmake_dir",
    "dataset",
    "load",
    "models",
    "read_image",
    "sweep",
    "train",
    "train_cpp",
    "write_report",
]

# These load torch, which takes seconds, so each waits until it is used.
_HOMES = {
    "Dataset": "data.datasets",
    "dataset": "data.datasets",
    "read_image": "data.images",
    "Model": "predicting.model",
    "Object": "predicting.model",
    "Prediction": "predicting.model",
    "load": "predicting.model",
    "Sweep": "training.sweeps",
    "sweep": "training.sweeps",
    "Run": "training.runs",
    "check": "data.checking",
    "cmake_dir": "launchers",
    "write_report": "report",
    "train": "training.train",
    "train_cpp": "training.train",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name == "models":
            return import_module("imgnet.models")
        if name not in _HOMES:
            raise AttributeError(f"module 'imgnet' has no attribute {name!r}")
        return getattr(import_module(f"imgnet.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
