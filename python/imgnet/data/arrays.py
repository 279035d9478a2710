"""Labelled images held in memory, as a Dataset for the core."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from imgnet._native import core
from imgnet.data.images import batch_of
from imgnet.errors import UsageError

type Labelled = tuple[Any, Any]  # images, and a label for each


def from_arrays(
    splits: Mapping[str, Labelled], name: str = "images", names: Sequence[str] = ()
) -> core.Dataset:
    """Labels are names or whole numbers; with `names`, the numbers count into it."""
    if not splits:
        raise UsageError("the data has no splits: give train, and val or test if there are any.")
    batches = [batch_of(images) for images, _ in splits.values()]
    labels = [_checked(given, len(batch)) for (_, given), batch in zip(splits.values(), batches, strict=True)]
    if len({batch.shape[1:] for batch in batches}) > 1:
        raise UsageError(
            f"the splits' images differ in shape: {[tuple(batch.shape[1:]) for batch in batches]}."
        )
    if len({batch.dtype for batch in batches}) > 1:
        raise UsageError("some splits' images have 16 bits, and some 8.")
    values, numbers = np.unique(np.concatenate(labels), return_inverse=True)
    classes = [names[value] if names else str(value) for value in values]
    split_of_each = [split for split, batch in zip(splits, batches, strict=True) for _ in range(len(batch))]
    pixels = torch.cat(batches) if len(batches) > 1 else batches[0]
    return core.Dataset(name, classes, pixels, numbers.tolist(), split_of_each)


def _checked(given: Any, count: int) -> NDArray[Any]:
    labels = given.numpy(force=True) if isinstance(given, torch.Tensor) else np.asarray(given)
    if labels.shape not in ((count,), (count, 1)):
        raise UsageError(f"{count} images need {count} labels, one each, not labels of shape {labels.shape}.")
    if labels.dtype.kind == "f":
        if not (np.isfinite(labels) & (labels == np.rint(labels))).all():
            raise UsageError("labels must be names or whole numbers.")
        labels = labels.astype(np.int64)
    if labels.dtype.kind not in "OSU":
        return labels.reshape(count)
    for row, label in enumerate(labels.reshape(count).tolist()):
        if label is None or label != label or label in ("", b""):
            raise UsageError(
                f"the label of image {row} is empty ({label!r}).\n"
                "Give its class a name, or leave the image out."
            )
    return labels.astype(str).reshape(count)
