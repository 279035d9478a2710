"""One picture in several files stays on one side of a split."""

from pathlib import Path

import imgnet
import numpy as np
import pytest
from helpers import read_csv
from PIL import Image

QUICK = {"model": "mlp", "hidden": [], "epochs": 1, "report": False, "verbose": False}


def view(number):
    coarse = np.random.default_rng(number).integers(30, 226, (9, 12, 3), np.uint8)
    return Image.fromarray(coarse).resize((200, 150), Image.Resampling.BICUBIC)


CHANGES = {
    "resized": lambda image, step: image.resize((200 - 35 * step, 150 - 26 * step)),
    "exposed": lambda image, step: image.point(lambda value: 255 * (value / 230) ** (0.6 + 0.4 * step)),
    "filmed": lambda image, step: image.crop((2 * step, step, 190 + 2 * step, 145 + step)),
}


def save(image, path):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    image.save(path, quality=70)


@pytest.mark.parametrize("change", CHANGES)
def test_they_are_found_and_nothing_else_is(change):
    for number in range(30):
        for step in range(4):
            save(CHANGES[change](view(number), step), f"data/{'ab'[number % 2]}/{step}-{number}.jpg")
    sets = [
        {image["path"].rpartition("-")[2] for image in images}
        for images in imgnet.check("data")["near_copies"]
    ]
    assert sorted(map(len, sets)) == [1] * 30
    rows = read_csv(imgnet.train("data", **QUICK).path / "split.csv")
    assert len({(row["path"].rpartition("-")[2], row["split"]) for row in rows}) == 30
    assert sum(row["split"] == "val" for row in rows) == 24


def test_a_training_photo_saved_again_for_the_test_is_left_out():
    for number in range(30):
        save(view(number), f"data/train/{'ab'[number % 2]}/{number}.jpg")
        save(view(number + 26).resize((90, 70)), f"data/test/{'ab'[number % 2]}/{number}.jpg")
    skipped = read_csv(imgnet.train("data", **QUICK).path / "skipped.csv")
    assert sorted(Path(row["path"]).stem for row in skipped) == ["26", "27", "28", "29"]


def test_a_fixed_camera_s_view_does_not_make_its_images_copies():
    for number in range(80):
        image = view(0)
        image.paste(view(number + 1).resize((110, 90)), (45, 30))
        save(image, f"data/{'ab'[number % 2]}/{number}.jpg")
    assert imgnet.check("data")["near_copies"] == []


def test_a_class_of_one_scene_is_still_scored_with_a_warning():
    noise = np.random.default_rng(0).integers(-3, 4, (60, 150, 200, 3))
    pixels = (np.stack([view(number % 2) for number in range(60)]) + noise).clip(0, 255).astype(np.uint8)
    metrics = imgnet.train((pixels, np.arange(60) % 2), keep="last", **QUICK).metrics
    assert metrics["val"]["count"] == 12
    assert "nearly the same as most others" in metrics["warnings"][0]
