"""Folders as people lay them out."""

import shutil
import tarfile
import zipfile
from pathlib import Path

import imgnet
import numpy as np
import pytest
from helpers import COMMANDS, advice_in, cli, read_csv, run, write_colours, write_images
from PIL import Image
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
        (
            [*within("GTSRB/Final_Training/Images"), *within("GTSRB/Final_Test/Images")],
            {"train": BOTH, "test": BOTH},
        ),
        ([*within("obj_train_data"), *within("obj_valid_data")], {"train": BOTH, "val": BOTH}),
        ([*within("birds_train"), *within("birds_test")], {"train": BOTH, "test": BOTH}),
        ([*within("train"), *within("dev")], {"train": BOTH, "val": BOTH}),
        (
            ["cat/train/a.png", "dog/train/b.png", "cat/test/c.png", "dog/test/d.png"],
            {"train": BOTH, "test": BOTH},
        ),
        ([*within("fold_0"), *within("fold_1")], {"train": {"cat": 2, "dog": 2}}),
        ([*within("2019"), *within("2020")], {"train": {"cat": 2, "dog": 2}}),
        ([f"{name}/{year}/a.png" for name in BOTH for year in (2019, 2020)], {"train": {"cat": 2, "dog": 2}}),
        ([f"{name}/{name}_take{n}/a.png" for name in BOTH for n in (1, 2)], {"train": {"cat": 2, "dog": 2}}),
        (["cat/images/a.png", "dog/images/b.png"], {"train": BOTH}),
        (["part_1/a.png", "part_2/b.png"], {"train": {"part_1": 1, "part_2": 1}}),
        (["bullet_train/a.png", "test_tube/b.png"], {"train": {"bullet_train": 1, "test_tube": 1}}),
        (["mask/1.png", "mask/2.png", "no_mask/1.png"], {"train": {"mask": 2, "no_mask": 1}}),
        (["cat/1.png", "cat/1.jpg", "dog/1.png"], {"train": {"cat": 2, "dog": 1}}),
        (
            [f"data/{name}/{n}.png" for name in BOTH for n in range(5)] + ["docs/cover.png"],
            {"train": {"cat": 5, "dog": 5}},
        ),
        (
            ["caf\u00e9/a.png", "caf\u00e9/b.png", "Cafe\u0301/c.png", "tea/d.png"],
            {"train": {"caf\u00e9": 3, "tea": 1}},
        ),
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
    done = imgnet.train_cpp(data, epochs=1)
    assert {Path(row["path"]).name: row["reason"] for row in read_csv(done.path / "skipped.csv")} == {
        "0.png": "an empty file",
        "1.jpg": "a truncated JPEG",
    }
    assert len(read_csv(done.path / "split.csv")) == 10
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
    done = imgnet.train_cpp(write_images("data", [f"{name}/a.png" for name in names]), epochs=1)
    assert done.model.classes == sorted(names)
    assert {row["label"] for row in read_csv(done.path / "split.csv")} == {"'" + names[0], names[1]}


def test_names_that_are_not_utf8():
    done = imgnet.train_cpp(write_images("data", ["caf\udce9/\udcff.png", "tea/b.png"]), epochs=1)
    assert done.model.classes == ["caf%E9", "tea"]
    assert done.model.evaluate("data")["count"] == 2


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


def numbered(*folders):
    return [f"{folder}/{number}.png" for folder in folders for number in range(2)]


@pytest.mark.parametrize(
    ("files", "readings"),
    [
        (
            numbered("fruit/apple", "fruit/pear", "veg/kale", "veg/leek"),
            ["fruit veg", "apple kale leek pear"],
        ),
        (numbered("north/cat", "north/dog", "south/cat", "south/dog"), ["north south", "cat dog"]),
        (numbered("101/0", "101/1", "102/0", "102/1"), ["101 102", "0 1"]),
        (
            numbered("fruit/apple/gala", "fruit/apple/fuji", "fruit/kiwi", "veg/kale", "veg/leek"),
            ["fruit veg", "apple kale kiwi leek", "fuji gala kale kiwi leek"],
        ),
        (
            numbered(
                "train/fruit/fig",
                "train/fruit/pear",
                "train/veg/kale",
                "train/veg/leek",
                "test/fruit/fig",
                "test/veg/green/kale",
            ),
            ["fruit veg", "fig kale leek pear"],
        ),
        (["Big_Cat_1.png", "Big_Cat_12.png", "pug_1.png", "pug_2.png"], ["Big_Cat pug"]),
        (numbered("train/cat", "train/dog", "other"), ["other train", "cat dog"]),
    ],
)
def test_a_layout_in_doubt_stops_with_choices_that_work(files, readings):
    data = write_images("data", files)
    with pytest.raises(imgnet.ImgnetError, match="does not guess") as refusal:
        imgnet.train(data)
    assert [
        " ".join(imgnet.dataset(data, **options).classes) for options in advice_in(refusal.value)
    ] == readings


@pytest.mark.parametrize("program", COMMANDS)
def test_the_options_settle_a_layout_in_every_command(program):
    data = write_images(
        "data",
        [*numbered("north/cat", "north/dog", "south/cat", "south/dog", "old/fox"), "north/cat/x_small.png"],
    )
    options = ["--class-level", "2", "--exclude", "old/", "--exclude", "*_small.*"]
    assert cli("check", data).returncode == 1
    assert "8 images of 2 classes" in cli("check", data, *options).stdout
    assert run(*COMMANDS[program], data, *options, "--epochs=1", "--out=out").returncode == 0
    assert "(8 images)" in cli("eval", "out", data, *options[2:]).stdout


@pytest.mark.parametrize(
    "mask",
    [
        "{name}/{n}_mask.png",
        "{name}/{n}_mask_1.jpg",
        "{name}/{n}.png",
        "{name}/masks/{n}.png",
        "SegmentationClass/{n}.png",
    ],
)
def test_masks_are_left_out(mask):
    for n, name in enumerate(["cat", "dog"] * 3):
        write_images("data", [f"{name}/{n}.jpg"])
        (path := Path("data", mask.format(name=name, n=n))).parent.mkdir(exist_ok=True)
        Image.fromarray(np.pad(np.full((16, 16 + n), 255, np.uint8), 24)).save(path)
    data = imgnet.dataset("data")
    assert (data.counts, "left out 6 masks" in data.notes[0]) == ({"cat": 3, "dog": 3}, True)


def test_a_tar_file_with_links_is_as_its_folder():
    data = write_images("data", ["cat/a.png", ".store/b.png", ".store/dogs/c.png"])
    (data / "cat/b.png").symlink_to("../.store/b.png")
    (data / "dog").symlink_to(".store/dogs")
    assert layout(shutil.make_archive("pets", "tar", data)) == layout(data) == {"train": {"cat": 2, "dog": 1}}
