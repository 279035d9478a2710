"""Loads the C++ extension, once torch is known to be the release that it was compiled against."""

import torch

from imgnet._build import TORCH_RELEASE

if torch.__version__.partition("+")[0] != TORCH_RELEASE:
    raise ImportError(
        f"imgnet was compiled against torch {TORCH_RELEASE}, but torch {torch.__version__} is installed.\n"
        f"Install torch=={TORCH_RELEASE}, or rebuild imgnet with `pip install --no-build-isolation .`"
    )

from imgnet import _core as core

__all__ = ["core"]
