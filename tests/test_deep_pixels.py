"""Images of more than 8 bits, and scientific TIFF files."""

import json
from pathlib import Path

import imgnet
import numpy as np
import pytest
import tifffile
from helpers import PREDICTORS, run
from PIL import Image


def scene(number):
    """From 0 to 1, brighter above or below."""
    noise = np.random.default_rng(number).random((16, 20))
    return 0.3 * noise + 0.7 * (np.arange(16)[:, None] // 8 == number % 2)


FORMS = {
    "narrow.png": lambda values: (29450 + 200 * values).astype(np.uint16),
    "ten-bit.tif": lambda values: (1023 * values).astype(np.uint16),
    "twelve-bit-colour.tif": lambda values: np.dstack([(4095 * values).astype(np.uint16)] * 3),
    "celsius.tif": lambda values: (18 + 22 * values).astype(np.float32),
    "signed.tif": lambda values: (-1000 + 1400 * values).astype(np.int16),
}


@pytest.mark.parametrize("form", FORMS)
def test_one_range_keeps_the_contrast_in_every_interface(form):
    arrays = [FORMS[form](scene(number)) for number in range(40)]
    files = [Path(f"data/{number % 2}/{number}-{form}") for number in range(40)]
    for file, values in zip(files, arrays, strict=True):
        file.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(values).save(file) if form.endswith("png") else tifffile.imwrite(file, values)
    model = imgnet.train("data", model="mlp", size="16x20", normalize="unit", epochs=5, batch_size=8).model
    np.testing.assert_allclose(
        model.preprocess(files)[:, 0], [scene(number) for number in range(40)], atol=0.02
    )
    np.testing.assert_array_equal(model.preprocess(arrays), model.preprocess(files))
    assert model.evaluate("data")["unseen"]["accuracy"] == 1
    model.save("moved.safetensors")
    row = json.loads(
        run(
            *PREDICTORS["binary" if form.endswith("png") else "imgnet"],
            "moved.safetensors",
            files[0],
            "--json",
        ).stdout
    )
    assert row["confidence"] == pytest.approx(model.predict(arrays[0])[0].confidence, abs=1e-5)


def test_arrays_get_a_range_too_and_a_hot_pixel_does_not_spoil_it():
    values = np.stack([FORMS["narrow.png"](np.kron(scene(number), np.ones((3, 3)))) for number in range(20)])
    values[:, 5, 5] = 65535
    image, _ = imgnet.dataset((values, np.arange(20) % 2))[0]
    assert image[0, 6:24].mean() - image[0, 24:].mean() > 0.5


def test_bands_pages_and_white_as_zero():
    colours = np.random.default_rng(0).integers(0, 256, (6, 9, 3), np.uint8)
    infrared = np.dstack([colours, np.full((6, 9), 30, np.uint8)])
    tifffile.imwrite("planes.tif", np.moveaxis(colours, 2, 0), photometric="rgb", planarconfig="separate")
    tifffile.imwrite("pages.tif", np.moveaxis(colours, 2, 0), photometric="minisblack")
    tifffile.imwrite("infrared.tif", infrared, photometric="rgb", extrasamples=["unassalpha"])
    Image.fromarray(infrared).save("compressed.tif", compression="tiff_lzw")
    tifffile.imwrite("turned.tif", 257 * np.rot90(colours).astype(np.uint16), extratags=[(274, "H", 1, 6)])
    for name in ("planes", "pages", "infrared", "compressed", "turned"):
        np.testing.assert_array_equal(imgnet.read_image(f"{name}.tif"), colours, name)
    tifffile.imwrite(
        "negative.tif", 257 * (255 - colours[..., 0].astype(np.uint16)), photometric="miniswhite"
    )
    np.testing.assert_array_equal(imgnet.read_image("negative.tif")[..., 0], colours[..., 0])
    for planes, cause in [(None, "13 pages"), ("separate", "13 bands")]:
        tifffile.imwrite(
            "many.tif", np.zeros((13, 6, 9), np.uint16), photometric="minisblack", planarconfig=planes
        )
        with pytest.raises(imgnet.ImgnetError, match=cause):
            imgnet.read_image("many.tif")
