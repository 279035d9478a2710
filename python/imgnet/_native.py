"""Loads the C++ extension, after torch, whose libraries it needs."""

import torch  # noqa: F401

from imgnet import _core as core

__all__ = ["core"]
