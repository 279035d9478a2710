"""Pictures from files, arrays, tensors and PIL images, as uint8 pixels."""

import functools
import io
import os
import warnings
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from imgnet._native import core
from imgnet.data.formats import tiff
from imgnet.errors import ImgnetError, UsageError

type StrPath = str | os.PathLike[str]
type Picture = StrPath | bytes | bytearray | memoryview | NDArray[Any] | torch.Tensor | Image.Image

NO_RANGE = (0.0, 0.0)
# Pillow would hand EPS to Ghostscript, so its formats are named.
PILLOW_FORMATS = ("AVIF", "BMP", "GIF", "HEIF", "JPEG2000", "PPM", "PSD", "TIFF", "WEBP", "TGA")


def read_image(path: StrPath, *, pixel_range: tuple[float, float] = NO_RANGE) -> NDArray[np.uint8]:
    """The picture as a height x width x 3 RGB array: upright, with transparency on white.

    `pixel_range` is black and white, in a file of more than 8 bits; by default, its type's whole range.
    """
    return core.read_image(path, pixel_range).numpy()


@functools.cache
def _add_heic_to_pillow() -> None:
    import pi_heif

    pi_heif.register_heif_opener()


def stored_layout(path: Path) -> tuple[int, int, int]:
    """A file's width, height and EXIF orientation, before it is turned upright."""
    _add_heic_to_pillow()
    try:
        with (
            warnings.catch_warnings(action="ignore"),
            Image.open(path, formats=("JPEG", "PNG", *PILLOW_FORMATS)) as image,
        ):
            orientation = image.getexif().get(ExifTags.Base.Orientation, 1)
            if image.format != "TIFF":  # whose size Pillow gives already turned
                return *image.size, orientation if orientation in range(1, 9) else 1
            return *image.size, 1
    except Exception:  # the core has the last word on whether it can be read
        with suppress(ImgnetError):
            height, width, _ = core.read_image(path, (0, 1)).shape
            return width, height, 1
        return 1 << 16, 1 << 16, 1


def decode_with_pillow(file: Path | bytes) -> torch.Tensor | str:
    """For the core, which reads only JPEG and PNG: the pixels, or why there are none."""
    _add_heic_to_pillow()
    try:
        with file.open("rb") if isinstance(file, Path) else io.BytesIO(file) as stream:
            if (pixels := tiff.read_if_unusual(stream)) is not None:
                return _as_tensor(pixels)
            image = Image.open(stream, formats=PILLOW_FORMATS)
            if image.width * image.height > core.MAX_IMAGE_PIXELS:
                return f"{image.width} x {image.height} pixels, over the limit"
            return _as_tensor(_from_pillow(image))
    except ImgnetError as error:
        return str(error)
    except UnidentifiedImageError:
        return "not an image in a known format"
    except Exception as error:  # Pillow's decoders raise many kinds for a damaged file.
        return f"an image that Pillow cannot read ({error})"


def _as_tensor(pixels: NDArray[Any]) -> torch.Tensor:
    """A file's values, which only a range can turn into bytes."""
    kind = pixels.dtype.type if pixels.dtype.type in (np.uint8, np.uint16) else np.float32
    return torch.from_numpy(np.array(np.atleast_3d(pixels), kind, order="C"))


def pixels_of(
    picture: NDArray[Any] | torch.Tensor | Image.Image, pixel_range: tuple[float, float] = NO_RANGE
) -> torch.Tensor:
    """One picture as height x width x channels, with alpha if it has any."""
    if isinstance(picture, Image.Image):
        return batch_of(_from_pillow(picture)[None], True, pixel_range)[0]
    return batch_of(_to_numpy(picture)[None], False, pixel_range)[0]


def batch_of(
    pictures: object, channels_last: bool = False, pixel_range: tuple[float, float] = NO_RANGE
) -> torch.Tensor:
    """Pictures of one size as N x height x width x channels: uint8, or deeper for the core to scale."""
    array = _to_numpy(pictures)
    if array.ndim == 3:
        array, channels_last = array[..., None], True
    if array.ndim != 4 or array.size == 0:
        raise UsageError(f"an image must be height x width (x channels), not of shape {array.shape[1:]}.")
    first, last = array.shape[1] <= 4, array.shape[3] <= 4
    if first == last and not channels_last:
        raise UsageError(
            f"cannot tell which axis of an image of shape {array.shape[1:]} holds its 1 to 4 channels.\n"
            "Pass height x width x channels, or a PIL image."
        )
    with warnings.catch_warnings(action="ignore"):  # of read-only arrays, which the core only reads
        return torch.from_numpy(
            np.ascontiguousarray(_for_core(array if last else array.transpose(0, 2, 3, 1), pixel_range))
        )


def _to_numpy(value: object) -> NDArray[Any]:
    if isinstance(value, torch.Tensor):
        return (value.float() if value.dtype == torch.bfloat16 else value).numpy(force=True)
    try:
        return np.asarray(value)
    except ValueError:
        raise UsageError("images given as arrays must all have one shape.") from None


def _from_pillow(image: Image.Image) -> NDArray[Any]:
    upright = ImageOps.exif_transpose(image)
    if upright.mode.startswith("I;16") or (upright.mode == "I" and image.format in ("PNG", "PPM")):
        return np.asarray(upright).astype(np.uint16)
    if upright.mode in ("I", "F"):
        return np.asarray(upright)
    return np.asarray(upright.convert("RGBA" if upright.has_transparency_data else "RGB"))


def _for_core(array: NDArray[Any], pixel_range: tuple[float, float]) -> NDArray[Any]:
    if array.dtype.type in (np.uint8, np.uint16):
        return array.astype(array.dtype.type, copy=False)
    if array.dtype.kind not in "biuf":
        raise UsageError(
            f"an image must be a path, a PIL image or an array of numbers, not of {array.dtype}."
        )
    low, high = array.min(), array.max()
    unit = array.dtype.kind in "bf" and low >= 0 and high <= 1
    # Far from the model's own range, floats from 0 to 1 are an ordinary picture.
    if pixel_range != NO_RANGE and not (unit and pixel_range[1] > 2):
        return array.astype(np.float32)
    if unit:
        full = 1
    elif array.dtype.kind in "iu" and low >= 0 and high <= 255:
        full = 255
    else:
        raise UsageError(
            f"cannot tell the range of {array.dtype} pixels that run from {low} to {high}.\n"
            "Pass uint8 from 0 to 255, or floats from 0 to 1."
        )
    return np.asarray(np.rint(array.astype(np.float32) * (255 / full)), np.uint8)
