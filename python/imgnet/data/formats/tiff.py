"""The TIFF files of science and maps, which Pillow misreads: deep, signed, paged or with extra bands."""

from typing import TYPE_CHECKING, Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from imgnet._native import core
from imgnet.errors import ImgnetError

if TYPE_CHECKING:
    import tifffile

SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
WHITE_IS_ZERO, BLACK_IS_ZERO, RGB = range(3)
ORIENTATION_TAG = 274
ADVICE = "save the one, or the three, that show the picture"


def read_if_unusual(file: BinaryIO) -> NDArray[Any] | None:
    """Upright height x width x channels; None for a file that Pillow reads rightly."""
    if file.read(4) not in SIGNATURES:
        return None
    file.seek(0)
    import tifffile

    with tifffile.TiffFile(file) as tiff:
        first = tiff.pages.first
        if first.imagewidth * first.imagelength > core.MAX_IMAGE_PIXELS:
            raise ImgnetError(f"{first.imagewidth} x {first.imagelength} pixels, over the limit")
        if first.photometric > RGB or first.bitspersample < 8:
            return None
        pages = [first]
        if first.photometric != RGB:  # of colour pages, the first is the picture
            every = (page.aspage() for page in tiff.pages)
            pages = [page for page in every if page.shape == first.shape and not page.is_reduced]
        colours = 3 if first.photometric == RGB or first.samplesperpixel == 3 else 1
        extras = first.samplesperpixel - colours
        tagged_alpha = extras == 1 and any(first.extrasamples)
        if len(pages) > 1 and (len(pages), first.samplesperpixel) != (3, 1):
            raise ImgnetError(f"a TIFF file of {len(pages)} pages; {ADVICE}")
        if colours == 1 and extras > tagged_alpha:
            raise ImgnetError(f"a TIFF file of {first.samplesperpixel} bands; {ADVICE}")
        plain = first.dtype == np.uint8 or (
            colours == 1 and first.photometric == BLACK_IS_ZERO and first.dtype in (np.uint16, np.float32)
        )
        if (
            plain
            and len(pages) == 1
            and extras == 0
            and first.samplesperpixel == (3 if first.photometric == RGB else 1)
        ):
            return None
        decodable = first.compression in tifffile.TIFF.DECOMPRESSORS
        pixels = np.concatenate(
            [_bands_of(page) if decodable else _bands_from_pillow(page, file) for page in pages], 2
        )
        if extras and not (tagged_alpha and _is_transparency(pixels[..., -1])):
            pixels = pixels[..., :colours]
        if first.photometric == WHITE_IS_ZERO:
            pixels = (1 << first.bitspersample) - 1 - pixels if pixels.dtype.kind == "u" else -pixels
        return _upright(pixels, first.tags.valueof(ORIENTATION_TAG, 1)) if decodable else pixels


def _bands_of(page: "tifffile.TiffPage") -> NDArray[Any]:
    values = page.asarray()
    return np.atleast_3d(np.moveaxis(values, 0, -1) if page.axes == "SYX" else values)


def _bands_from_pillow(page: "tifffile.TiffPage", file: BinaryIO) -> NDArray[Any]:
    """Pillow knows more compressions, but keeps only the high byte of 16-bit colours."""
    from PIL import Image

    with Image.open(file, formats=["TIFF"]) as image:
        image.seek(page.index)
        values = np.atleast_3d(np.asarray(image))
    faint = values.dtype == np.uint8 and page.bitspersample > 8 and np.ptp(values) < 64
    if faint or page.photometric == WHITE_IS_ZERO:
        raise ImgnetError("a compressed scientific TIFF file; to read it, run `pip install imagecodecs`")
    return values


def _is_transparency(band: NDArray[Any]) -> bool:
    """GDAL tags any fourth band as alpha. A real one has whole areas that are opaque or clear."""
    opaque = np.iinfo(band.dtype).max if band.dtype.kind in "iu" else 1
    return bool(np.mean(band == opaque) > 0.05 or np.mean(band == 0) > 0.5)


def _upright(pixels: NDArray[Any], orientation: int) -> NDArray[Any]:
    pixels = pixels.swapaxes(0, 1) if orientation in (5, 6, 7, 8) else pixels
    return pixels[:: -1 if orientation in (3, 4, 7, 8) else 1, :: -1 if orientation in (2, 3, 6, 7) else 1]
