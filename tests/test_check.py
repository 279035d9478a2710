"""`imgnet check`, and `eval` on images that were trained on."""

import json
import shutil
from pathlib import Path

import imgnet
import pytest
from helpers import cli, read_csv, write_images


@pytest.fixture
def flawed():
    data = write_images(
        "data", ["train/cat/a.png", "train/cat/p_jpg.rf.1.jpg", "train/dog/b.png", "val/cat/p_jpg.rf.2.jpg"]
    )
    write_images(data, ["val/dog/large.jpg"], size=(300, 400))
    shutil.copy(data / "train/cat/a.png", data / "train/dog/also-a.png")
    shutil.copy(data / "train/dog/b.png", data / "val/dog/also-b.png")
    (data / "train/cat/empty.jpg").touch()
    return data


def test_every_kind_of_fault_is_found(flawed):
    report = imgnet.check(flawed)

    def names(key):
        return sorted(sorted(Path(image["path"]).name for image in images) for images in report[key])

    assert report["layout"] == "a folder for each class"
    assert report["counts"] == {"train": {"cat": 2, "dog": 2}, "val": {"cat": 1, "dog": 2}}
    assert report["sizes"] == {
        "smallest": [56, 48],
        "median": [56, 48],
        "largest": [400, 300],
        "different": 2,
    }
    assert [file["reason"] for file in report["skipped"]] == ["an empty file"]
    assert names("duplicates") == [["a.png", "also-a.png"], ["also-b.png", "b.png"]]
    assert names("across_splits") == [["also-b.png", "b.png"], ["p_jpg.rf.1.jpg", "p_jpg.rf.2.jpg"]]
    assert names("conflicts") == [["a.png", "also-a.png"]]


def test_the_command(flawed):
    assert json.loads(cli("check", flawed, "--json").stdout) == imgnet.check(flawed)
    text = cli("check", flawed).stdout
    assert "pictures with more than one label: 1" in text
    assert "sizes: from 56 x 48 to 400 x 300" in text
    assert not Path("runs").exists()


def test_eval_scores_training_images_apart(trained, photos):
    metrics = trained.model.evaluate(shutil.copytree(photos, "copy"))
    assert metrics["training_images"] == sum(
        row["split"] == "train" for row in read_csv(trained.path / "split.csv")
    )
    assert metrics["unseen"]["count"] == trained.metrics["val"]["count"]
    assert metrics["unseen"]["loss"] == pytest.approx(trained.metrics["val"]["loss"], abs=1e-5)
    assert "96 of them were trained on" in cli("eval", trained.path, photos).stdout


@pytest.mark.parametrize("fault", ["one class", "lost class", "missed group"])
def test_it_fails_where_training_would(fault):
    data = write_images(
        "data", ["cat/p1_a.png", "cat/p2_a.png", *(["dog/b.png"] if fault != "one class" else [])]
    )
    options = ["--group", r"^p\d"] if fault == "missed group" else []
    if fault == "lost class":
        (data / "dog/b.png").write_text("damaged")
    checked, trained = cli("check", data, *options), cli("train", data, "--model=mlp", *options)
    assert (checked.returncode, checked.stderr) == (1, trained.stderr)
    assert checked.stdout.startswith("layout: ")
