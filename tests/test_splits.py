"""Validation data that imgnet sets aside."""

import tempfile
from collections import Counter
from pathlib import Path

import imgnet
import numpy as np
from helpers import random_arrays, read_csv, write_images
from hypothesis import given
from hypothesis import strategies as st


def split_rows(data, **options):
    with tempfile.TemporaryDirectory() as out:
        imgnet.train(data, model="mlp", hidden=[], size=4, epochs=1, out=out, **options)
        return read_csv(Path(out, "split.csv"))


@given(
    counts=st.lists(st.integers(1, 40), min_size=2, max_size=5),
    fraction=st.floats(0, 0.9),
    seed=st.integers(0, 99),
)
def test_the_split_is_stratified_and_leaves_every_class_a_training_image(counts, fraction, seed):
    labels = np.repeat(range(len(counts)), counts)
    rows = split_rows((random_arrays(len(labels))[0], labels), val_fraction=fraction, seed=seed)
    held = Counter(int(row["label"]) for row in rows if row["split"] == "val")
    for label, count in enumerate(counts):
        assert held[label] == min(int(fraction * count + 0.5), count - 1)


def test_the_seed_chooses_the_split():
    first, again, other = (split_rows(random_arrays(), seed=seed) for seed in (0, 0, 1))
    assert first == again != other


def test_identical_images_stay_on_one_side():
    pixels, labels = random_arrays(30)
    sides = [row["split"] for row in split_rows((np.tile(pixels, (3, 1, 1, 1)), np.tile(labels, 3)))]
    assert sides[:30] == sides[30:60] == sides[60:]
    assert sides.count("val") == 18


def test_roboflow_copies_stay_on_one_side():
    names = [f"{label}/{photo}_jpg.rf.{copy}.jpg" for label in "ab" for photo in range(10) for copy in "xyz"]
    rows = split_rows(write_images("data", names))
    assert len({(row["path"].split(".rf.")[0], row["split"]) for row in rows}) == 20
    assert sum(row["split"] == "val" for row in rows) == 12


def test_copies_across_a_given_split_are_reported(capsys):
    pixels, labels = random_arrays()
    split_rows({"train": (pixels[:30], labels[:30]), "val": (pixels[25:], labels[25:])})
    assert "5 validation or test images are copies" in capsys.readouterr().err


def test_a_fraction_of_zero_trains_on_all_but_the_test_split():
    data = {name: random_arrays(10, seed=seed) for seed, name in enumerate(("train", "val", "test"))}
    assert Counter(row["split"] for row in split_rows(data, val_fraction=0)) == {"train": 20, "test": 10}
