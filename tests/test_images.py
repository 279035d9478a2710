"""Decoding, against Pillow and published reference pixels."""

import json
import struct
import tarfile
import zlib
from pathlib import Path

import imgnet
import numpy as np
import pi_heif
import pytest
from helpers import noisy
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps, PngImagePlugin

# Pillow cannot read these either.
UNREADABLE = {
    "monkey12.jpg": "12-bit",
    "ultrahdr.jpg": "truncated",
    "rgb32bf.bmp": "bitfields",
}


def on_white(rgba):
    alpha = rgba[..., 3:] / 255
    return rgba[..., :3] * alpha + 255 * (1 - alpha)


def pillow_pixels(path):
    pi_heif.register_heif_opener()
    image = ImageOps.exif_transpose(Image.open(path))
    if image.mode.startswith("I"):
        return np.repeat(np.asarray(image)[..., None] / 257, 3, axis=2)
    return on_white(np.asarray(image.convert("RGBA")))


def gap(a, b):
    assert a.shape == b.shape
    return np.abs(a.astype(float) - b)


@pytest.mark.parametrize(
    ("mode", "form"),
    [
        *((mode, "PNG") for mode in ("1", "L", "LA", "P", "RGB", "RGBA")),
        *((mode, "JPEG") for mode in ("L", "RGB", "CMYK")),
        *(("RGB", form) for form in ("BMP", "GIF", "TIFF", "WEBP", "AVIF")),
        ("RGBA", "WEBP"),
    ],
)
def test_the_content_decides_how_a_file_is_read(mode, form):
    image = noisy("red", 0)
    if mode.endswith("A"):
        image.putalpha(noisy("blue", 1).convert("L"))
    image.convert(mode).save("picture.jpg", form)
    assert gap(imgnet.read_image("picture.jpg"), pillow_pixels("picture.jpg")).max() <= 1


@pytest.mark.parametrize("form", ["PNG", "TIFF"])
def test_sixteen_bits_are_scaled(form):
    values = np.linspace(0, 65535, 64).astype(np.uint16).reshape(8, 8)
    Image.fromarray(values).save("deep", form)
    assert gap(imgnet.read_image("deep")[..., 0], values / 257).max() <= 0.5


@pytest.mark.parametrize("form", ["JPEG", "PNG", "WEBP"])
@pytest.mark.parametrize("orientation", range(10))
def test_exif_orientation(form, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    noisy("red", 0).save("turned", form, exif=exif)
    assert gap(imgnet.read_image("turned"), pillow_pixels("turned")).max() <= 1


@pytest.mark.parametrize("form", ["JPEG", "PNG", "BMP"])
def test_a_truncated_file_is_never_padded(form):
    noisy("red", 0, (200, 200)).save("whole", form)
    data = Path("whole").read_bytes()
    Path("half").write_bytes(data[: len(data) * 2 // 3])
    with pytest.raises(imgnet.ImgnetError, match=r"half.*truncated"):
        imgnet.read_image("half")


@given(share=st.floats(0.01, 0.99), progressive=st.booleans(), restarts=st.sampled_from([0, 3]))
def test_a_jpeg_cut_anywhere_is_refused(share, progressive, restarts):
    noisy("red", 0, (200, 200)).save("a.jpg", progressive=progressive, restart_marker_blocks=restarts)
    data = Path("a.jpg").read_bytes()
    Path("a.jpg").write_bytes(data[: int(share * len(data))])
    with pytest.raises(imgnet.ImgnetError, match="truncated"):
        imgnet.read_image("a.jpg")


def test_stray_bytes_in_a_jpeg_are_read_quietly(capfd):
    noisy("red", 0).save("clean.jpg")
    data = Path("clean.jpg").read_bytes()
    Path("stray.jpg").write_bytes(data.replace(b"\xff\xdb", b"\0\0\0\xff\xdb", 1) + b"trailer")
    Path("no-end.jpg").write_bytes(data[:-2])
    for name in ("stray.jpg", "no-end.jpg"):
        assert (imgnet.read_image(name) == imgnet.read_image("clean.jpg")).all()
    assert capfd.readouterr().err == ""


def test_a_huge_image_is_refused_from_its_header():
    def chunk(kind, body):
        return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", 20000, 20000, 8, 2, 0, 0, 0))
    Path("huge.png").write_bytes(b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", b""))
    with pytest.raises(imgnet.ImgnetError, match="256 megapixels"):
        imgnet.read_image("huge.png")


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"", "empty"), (b"<html>", "not an image"), (b"\xff\x0a" + bytes(20), "JPEG XL.*convert")],
)
def test_what_is_not_read_is_named(content, cause):
    Path("a.jpg").write_bytes(content)
    with pytest.raises(imgnet.ImgnetError, match=cause):
        imgnet.read_image("a.jpg")


def test_pngsuite(shared):
    with tarfile.open(shared / "images/pngsuite-expected-rgba.tar.gz") as archive:
        expected = {Path(m.name).stem: archive.extractfile(m).read() for m in archive if m.isfile()}
    files = sorted((shared / "images/pngsuite").glob("*.png"))
    assert len(files) > 100
    for path in files:
        pixels = imgnet.read_image(path)
        reference = np.array(json.loads(expected[path.stem])).reshape(*pixels.shape[:2], 4)
        full = 255 if reference.max() <= 255 and not path.stem.endswith("16") else 65535
        assert gap(pixels, on_white(reference * (255 / full))).max() <= 2, path.name


@pytest.mark.parametrize(
    "folder", ["jpeg", "exif-orientation", "bmpsuite-good", "gif", "tiff", "webp", "avif-heif"]
)
def test_real_files_match_pillow(shared, folder):
    files = [path for path in (shared / "images" / folder).rglob("*.*") if path.name not in UNREADABLE]
    assert files
    for path in files:
        assert gap(imgnet.read_image(path), pillow_pixels(path)).max() <= 2, path.name


@pytest.mark.parametrize("name", UNREADABLE)
def test_real_files_that_are_refused_by_name(shared, name):
    with pytest.raises(imgnet.ImgnetError, match=UNREADABLE[name]):
        imgnet.read_image(next((shared / "images").rglob(name)))


def test_reduced_decoding_stays_near_a_full_decode(shared):
    data = imgnet.dataset(shared / "dogscats", size=64, verbose=False)
    gaps = []
    for index in range(0, len(data), 8):
        reference = Image.open(data.paths[index]).convert("RGB").resize((64, 64), Image.Resampling.BILINEAR)
        gaps.append(gap(data[index][0].permute(1, 2, 0).numpy() * 255, np.asarray(reference)).mean())
    assert np.mean(gaps) < 2
    assert max(gaps) < 6


def test_every_kind_of_file_stays_near_its_full_decode_at_64_pixels(shared):
    files = [
        path
        for path in (shared / "images").glob("*/**/*.*")
        if path.name not in UNREADABLE and "licenses" not in path.parts
    ]
    assert len(files) > 200
    for number, path in enumerate(files):
        Path("data", "ab"[number % 2]).mkdir(parents=True, exist_ok=True)
        Path("data", "ab"[number % 2], f"{number}-{path.name}").symlink_to(path)
    data = imgnet.dataset("data", size=64, verbose=False)
    assert len(data) == len(files)
    for (image, _), path in zip(data, data.paths, strict=True):
        reference = Image.fromarray(imgnet.read_image(path)).resize((64, 64), Image.Resampling.BILINEAR)
        assert gap(image.permute(1, 2, 0).numpy() * 255, np.asarray(reference)).mean() < 6, path.name


@pytest.mark.parametrize("mode", ["L", "RGBA", "P"])
@pytest.mark.parametrize("orientation", [3, 6, 8])
def test_a_turned_tiff_is_upright(mode, orientation):
    image = Image.fromarray(np.random.default_rng(0).integers(0, 256, (6, 9), np.uint8)).convert(mode)
    image.save("turned.tif", tiffinfo={0x112: orientation})
    upright = np.rot90(np.asarray(image.convert("RGB")), {3: 2, 6: -1, 8: 1}[orientation])
    np.testing.assert_array_equal(imgnet.read_image("turned.tif"), upright)


@pytest.mark.parametrize("form", ["JPEG", "PNG", "WEBP"])
def test_an_orientation_that_is_only_in_xmp(form):
    xmp, text = '<x:xmpmeta><rdf:Description tiff:Orientation="6"/></x:xmpmeta>', PngImagePlugin.PngInfo()
    text.add_itxt("XML:com.adobe.xmp", xmp)
    noisy("red", 0).save("turned", form, xmp=xmp.encode(), pnginfo=text)
    assert imgnet.read_image("turned").shape == (56, 48, 3)
    assert gap(imgnet.read_image("turned"), pillow_pixels("turned")).max() <= 1


@given(height=st.integers(200, 900), width=st.integers(200, 900), orientation=st.sampled_from([1, 3, 6]))
def test_a_jpeg_file_and_its_pixels_are_resized_alike(trained, height, width, orientation):
    exif = Image.Exif()
    exif[274] = orientation
    coarse = np.random.default_rng(0).integers(0, 256, (30, 30, 3), np.uint8)
    Image.fromarray(coarse).resize((width, height)).save("a.jpg", exif=exif, subsampling=0)
    with Image.open("a.jpg") as image:
        from_file, from_pixels = trained.model.preprocess(["a.jpg", image])
    assert np.std(from_file - from_pixels) < 0.03 * np.std(from_pixels)
