"""Folders as people lay them out."""

import shutil
import tarfile
import zipfile
from pathlib import Path

import imgnet
import pytest
from helpers import read_csv, write_colours, write_images
from torch.utils.data import DataLoader

BOTH = {"cat": 1, "dog": 1}
PAIR = ["cat/a.png", "dog/b.png"]


def within(folder, names=PAIR):
    return [f"{folder}/{name}" for name in names]


def layout(data):
    return {name: part.counts for name, part in imgnet.dataset(data, verbose=False).splits.items()}


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (PAIR, {"train": BOTH}),
        (["cat/x/y/a.png", "dog/b.JPG"], {"train": BOTH}),
        (["cat/a.jfif", "dog/no-extension"], {"train": BOTH}),
        (["cat.0.jpg", "dog.0.jpg"], {"train": BOTH}),
        (within("pets/pets"), {"train": BOTH}),
        ([*within("pets/Train"), *within("pets/VALID")], {"train": BOTH, "val": BOTH}),
        ([*within("training_set/training_set"), *within("test_set/test_set")], {"train": BOTH, "test": BOTH}),
        ([*within("train_images"), *within("test_images")], {"train": BOTH, "test": BOTH}),
        (["train/cat.0.jpg", "train/dog.0.jpg", "test1/1.jpg"], {"train": BOTH}),
        ([*within("train"), "test/unknown/1.jpg", "single_prediction/1.jpg"], {"train": BOTH}),
        ([*within("train"), "val/Dog/c.png"], {"train": BOTH, "val": {"cat": 0, "dog": 1}}),
        (
            [*within("train"), "val/dog/x/c.png", "val/dog/y/d.png"],
            {"train": BOTH, "val": {"cat": 0, "dog": 2}},
        ),
        (["bus/a.png", "train/b.png"], {"train": {"bus": 1, "train": 1}}),
        (["a/1.png", "A/2.png"], {"train": {"A": 1, "a": 1}}),
        ([*PAIR, "cat/._a.png", "__MACOSX/cat/a.png", ".ipynb_checkpoints/a.png"], {"train": BOTH}),
    ],
)
def test_layouts(files, expected):
    assert layout(write_images("data", files)) == expected


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (["IMG_1.jpg", "DSC_2.jpg"], "have no labels"),
        (["2024.05.jpg", "2024.06.jpg"], "one class"),
        (["train_images/1.jpg", "test_images/2.jpg"], "have no labels"),
        (["cat/a.png", "cat/b.png"], 'one class, "cat"'),
        ([*within("train"), "val/Horse/c.png"], r'"Horse".*cat, dog'),
        (within("val"), "no training images"),
    ],
)
def test_layouts_that_cannot_train(files, message):
    with pytest.raises(imgnet.ImgnetError, match=message):
        imgnet.train_cpp(write_images("data", files))
    assert not list(Path().glob("runs/*"))


def test_litter_and_earlier_runs_are_ignored(trained):
    data = write_images("data", [*PAIR, "run/mistakes/a.png", "runs/sweep-1/sweep.png"])
    (data / "runs/sweep-1/sweep.json").write_text("{}")
    shutil.copytree(trained.path, data / "run", dirs_exist_ok=True)
    (data / "empty").mkdir()
    for name in ("README", "cat/Thumbs.db", "BMI.txt"):
        (data / name).write_text("BM is how this text begins")
    dataset = imgnet.dataset(data)
    assert (dataset.counts, dataset.skipped) == (BOTH, [])


def test_links_are_followed_once():
    data = write_images("data", ["cat/a.png"])
    (data / "dog").symlink_to(write_images("elsewhere", ["b.png"]).resolve())
    (data / "cat/loop").symlink_to(data.resolve())
    (data / "cat/above").symlink_to(Path.cwd())
    (data / "alias").symlink_to("cat")
    assert layout(data) == {"train": BOTH}


def test_unreadable_files_are_skipped_and_listed(capsys):
    data = write_colours("data", {"blue": 6, "red": 6})
    (data / "blue/0.png").write_bytes(b"")
    (data / "red/1.jpg").write_bytes((data / "red/1.jpg").read_bytes()[:700])
    run = imgnet.train_cpp(data, epochs=1)
    assert {Path(row["path"]).name: row["reason"] for row in read_csv(run.path / "skipped.csv")} == {
        "0.png": "an empty file",
        "1.jpg": "a truncated JPEG",
    }
    assert len(read_csv(run.path / "split.csv")) == 10
    assert "skipped 2 of the files" in capsys.readouterr().err
    for image, label in imgnet.dataset(data):
        assert image.mean((1, 2)).argmax() == (2, 0)[label]


def test_losing_much_of_a_class_stops_the_run():
    data = write_colours("data", {"blue": 20, "red": 20})
    for path in sorted((data / "red").iterdir())[:11]:
        path.write_bytes(b"")
    with pytest.raises(imgnet.ImgnetError, match='11 of the 20 files of class "red"'):
        imgnet.train_cpp(data, out="out")
    assert not Path("out").exists()


def test_odd_names_stay_text():
    names = ['=cmd, "x"', "<b>猫 é"]
    run = imgnet.train_cpp(write_images("data", [f"{name}/a.png" for name in names]), epochs=1)
    assert run.model.classes == sorted(names)
    assert {row["label"] for row in read_csv(run.path / "split.csv")} == {"'" + names[0], names[1]}


def test_names_that_are_not_utf8():
    run = imgnet.train_cpp(write_images("data", ["caf\udce9/\udcff.png", "tea/b.png"]), epochs=1)
    assert run.model.classes == ["caf%E9", "tea"]
    assert run.model.evaluate("data")["count"] == 2


@pytest.mark.parametrize(
    ("size", "expected"), [((48, 70), "55x55"), ((40, 160), "55x231"), ((120, 40), "167x55")]
)
def test_size_follows_data_that_is_far_from_square(size, expected):
    assert (
        imgnet.train_cpp(write_colours("data", {"blue": 2, "red": 2}, size), epochs=1).config["size"]
        == expected
    )


@pytest.mark.parametrize("form", ["zip", "gztar"])
def test_an_archive_is_its_inner_folder(form):
    archive = shutil.make_archive("pets", form, write_images("data", within("pets/train")))
    assert layout(archive) == {"train": BOTH}


def test_zip_names_in_utf8_without_the_mark():
    with zipfile.ZipFile("mac.zip", "w") as archive:
        archive.write(write_images(".", ["a.png"]) / "a.png", "cafXX/a.png")
        archive.write("a.png", "tea/a.png")
    Path("mac.zip").write_bytes(Path("mac.zip").read_bytes().replace(b"cafXX", "café".encode()))
    assert imgnet.dataset("mac.zip").classes == ["café", "tea"]


def test_no_archive_member_lands_outside():
    with zipfile.ZipFile("bad.zip", "w") as archive:
        archive.writestr("../../../../escaped.txt", "x")
    with pytest.raises(imgnet.ImgnetError, match="outside"):
        imgnet.dataset("bad.zip")
    assert not list(Path().rglob("escaped.txt"))
    assert not list(Path("cache/unpacked").iterdir())

    with tarfile.open("link.tar", "w") as archive:
        link = tarfile.TarInfo("cat")
        link.type, link.linkname = tarfile.SYMTYPE, str(Path.cwd())
        archive.addfile(link)
        archive.add(write_images("data", PAIR), ".")
    assert layout("link.tar") == {"train": BOTH}
    assert not Path("a.png").exists()


def test_a_cut_archive_is_named():
    archive = Path(shutil.make_archive("pets", "gztar", write_images("data", PAIR)))
    archive.write_bytes(archive.read_bytes()[:-900])
    with pytest.raises(imgnet.ImgnetError, match="whole zip or tar"):
        imgnet.dataset(archive)


def test_a_dataset_works_in_a_loader_and_shows_itself(photos):
    dataset = imgnet.dataset(photos, size="20x30")
    images, labels = next(iter(DataLoader(dataset, batch_size=120, num_workers=1)))
    assert images.shape == (120, 3, 20, 30)
    assert labels.tolist() == [0] * 60 + [1] * 60
    assert dataset.show(10, out="grid.png").size == (1040, 300)
    assert Path("grid.png").stat().st_size > 5000
