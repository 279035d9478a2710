"""Data at the edges of what people bring, and input past the limits."""

import io
import struct
import tarfile
import zipfile
from pathlib import Path

import imgnet
import numpy as np
import pytest
from helpers import COMMANDS, random_arrays, read_csv, run, write_colours, write_images
from PIL import Image


@pytest.mark.parametrize("recipe", ["fast", "mlp"])
def test_one_to_three_images_a_class_beside_an_empty_class(recipe, capsys):
    data = write_colours("data", {"blue": 1, "green": 2, "red": 3})
    (data / "empty").mkdir()
    trained = imgnet.train(data, recipe=recipe, epochs=2)
    rows = read_csv(trained.path / "split.csv")
    assert {row["label"] for row in rows if row["split"] == "train"} == {"blue", "green", "red"}
    assert "too few to choose an epoch" in capsys.readouterr().err
    assert (trained.path / "report.html").exists()


def test_five_thousand_classes():
    trained = imgnet.train(
        random_arrays(15_000, classes=5000), model="mlp", hidden=8, size=8, epochs=1, batch_size=512
    )
    assert len(trained.model.predict(random_arrays()[0][0])[0].probabilities) == 5000
    assert trained.metrics["val"]["count"] == 5000
    assert (trained.path / "report.html").stat().st_size < 5e6


def test_a_small_defect_at_the_edge_of_a_long_image_is_learnt():
    random = np.random.default_rng(0)
    pixels, labels = random.integers(100, 140, (300, 32, 128, 3), np.uint8), np.arange(300) % 2
    for number in np.flatnonzero(labels):
        y, x = random.integers(0, 29), random.choice([0, 125])
        pixels[number, y : y + 3, x : x + 3] = 255
    trained = imgnet.train((pixels, labels), epochs=6, report=False)
    assert trained.config["size"] == "32x128"
    assert trained.metrics["val"]["accuracy"] > 0.95


@pytest.mark.parametrize("count", [17, 33])
def test_a_last_batch_of_one_with_batch_norm(count):
    data = {"train": random_arrays(count), "val": random_arrays(257, seed=1)}
    trained = imgnet.train(data, model="mlp", batch_norm=True, batch_size=16, size=8, epochs=1)
    assert trained.metrics["val"]["count"] == 257


@pytest.mark.parametrize("form", ["JPEG", "BMP"])
def test_a_huge_image_is_refused_from_its_header(form):
    encoded = io.BytesIO()
    Image.new("RGB", (0x123, 0x123)).save(encoded, form)
    side, huge = (b"\x01\x23", b"\xea\x60") if form == "JPEG" else (b"\x23\x01", b"\x60\xea")
    Path("huge").write_bytes(encoded.getvalue().replace(side, huge))
    with pytest.raises(imgnet.ImgnetError, match="limit"):
        imgnet.read_image("huge")


@pytest.mark.parametrize(("header", "cause"), [(17 << 20, "16 MiB"), (2, "not an imgnet model")])
def test_a_huge_model_file_is_refused_unread(header, cause):
    with Path("huge").open("wb") as file:
        file.write(struct.pack("<Q", header) + b"{}")
        file.truncate(1 << 38)
    with pytest.raises(imgnet.ImgnetError, match=cause):
        imgnet.load("huge")


def test_an_archive_that_grows_too_much_is_refused_before_it_is_unpacked():
    with zipfile.ZipFile("many.zip", "w") as archive:
        for number in range(30):
            archive.writestr(f"{number}.png", b"")
        for entry in archive.infolist():
            entry.file_size = 100 << 20
    member = tarfile.TarInfo("one.png")
    member.size = 1 << 40
    Path("one.tar").write_bytes(member.tobuf())
    for name in ("many.zip", "one.tar"):
        with pytest.raises(imgnet.ImgnetError, match="grows over 200 times"):
            imgnet.dataset(name)


@pytest.mark.parametrize("program", COMMANDS)
def test_an_unwritable_out_fails_before_decoding(program):
    data = write_images("data", ["a/1.png", "b/2.png"])
    result = run(*COMMANDS[program], data, "--out", data / "a/1.png/run")
    assert "cannot write" in result.stderr
    assert not Path("cache/decoded").exists()
