"""The BabyAI Shapes generator, and `.amat` files."""

from pathlib import Path

import imgnet
import numpy as np
import pytest
from helpers import cli
from imgnet.data.formats import amat
from imgnet.tasks import shapes


@pytest.fixture(scope="module")
def drawn():
    return shapes.generate(20_000)


def test_label_means_are_those_of_the_real_training_file(drawn):
    assert drawn[1][:, 2:].mean(0) == pytest.approx([127.67, 127.45, 62.70, 52.38, 128.73], rel=0.02)
    assert np.bincount(drawn[1][:, 0]) / 20_000 == pytest.approx([0.326, 0.355, 0.319], abs=0.025)


def test_the_pixels_show_what_the_labels_say(drawn):
    images, labels = (part[:2000] for part in drawn)
    assert all(len(np.unique(image)) == 2 for image in images)
    inside = images == np.rint(np.round(labels[:, 1] / 7, 2) * 255)[:, None, None]
    area = inside.sum((1, 2))
    assert np.median(area / 4 / labels[:, 5]) == pytest.approx(1.1, abs=0.12)
    for axis, column in ((1, 2), (2, 3)):
        centre = inside.sum(axis) @ np.arange(32) / area
        assert np.abs(centre - labels[:, column] / 8).max() < 1.5


def test_a_seed_fixes_the_shapes_whatever_the_count(drawn):
    assert (shapes.generate(7)[0] == drawn[0][:7]).all()
    assert (shapes.generate(7, seed=1)[0] != drawn[0][:7]).any()


def test_the_real_row_is_read_and_written_back(shared):
    path = shared / "shapes/one-real-row.amat"
    (image,), (labels,) = amat.read(path)
    rows, columns = np.nonzero(image == round(0.86 * 255))
    assert labels.tolist() == [2, 6, 132, 95, 21, 52, 80]
    assert (columns.mean() * 8, rows.mean() * 8) == pytest.approx((132, 95), abs=8)
    amat.write(Path("again.amat"), image[None], labels[None])
    assert Path("again.amat").read_text().split() == path.read_text().split()


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: text.replace("\n", " \r\n"),
        lambda text: text.replace(" ", "\t").replace("\n", "\n\n"),
        lambda text: "\ufeff" + text,
        lambda text: text.partition("\n")[2].rstrip(),
    ],
)
def test_amat_as_people_save_it(drawn, resave):
    path = Path("a.amat")
    amat.write(path, drawn[0][:3], drawn[1][:3])
    path.write_bytes(resave(path.read_text()).encode())
    for ours, original in zip(amat.read(path), drawn, strict=True):
        assert (ours == original[:3]).all()


def test_a_short_row_is_named(drawn):
    path = Path("a.amat")
    amat.write(path, drawn[0][:3], drawn[1][:3])
    path.write_text(path.read_text()[:-200])
    with pytest.raises(imgnet.ImgnetError, match="line 4"):
        imgnet.dataset(path)


def test_both_written_forms_hold_the_same_data():
    for form in ("amat", "folders"):
        assert (
            cli("data", "shapes", "--out", form, "--count", 42, "--seed", 3, "--format", form).returncode == 0
        )
    Path("amat/train.amat").rename("amat/shapeset2_1cspo_2_3.10000.train.amat")

    def contents(form):
        data = imgnet.dataset(form, size=32)
        return {
            name: sorted((data.classes[label], image[0].tolist()) for image, label in part)
            for name, part in data.splits.items()
        }

    assert contents("amat") == contents("folders")
    assert {name: len(items) for name, items in contents("amat").items()} == {
        "train": 22,
        "val": 10,
        "test": 10,
    }
    assert "never overwritten" in cli("data", "shapes", "--out", "amat").stderr


def test_a_name_is_data_unless_a_path_has_it(photos):
    assert [len(part) for part in imgnet.dataset("shapes").splits.values()] == [10_000, 5000, 5000]
    Path("shapes").symlink_to(photos)
    assert imgnet.dataset("shapes").classes == ["blue", "red"]
