"""Labels from CSV files, as people save them."""

import csv
import io
import json
import shutil
from pathlib import Path

import imgnet
import pytest
from helpers import COMMANDS, advice_in, cli, read_csv, run, same_weights, write_colours, write_images
from hypothesis import given
from hypothesis import strategies as st

LABELS = {"007.jpg": "cat", "8.jpg": "dog", "9.jpg": "cat", "10.jpg": "golden retriever"}
CLEAN = "id,label\n" + "".join(f"{name},{label}\n" for name, label in LABELS.items())


def read(text, files=tuple(LABELS), name="labels.csv", **options):
    write_images("data", files)
    Path("data", name).write_bytes(text if isinstance(text, bytes) else text.encode())
    data = imgnet.dataset("data", verbose=False, **options)
    root = Path("data").resolve()
    return {str(path.relative_to(root)): data.classes[data[i][1]] for i, path in enumerate(data.paths)}


def each_row(change):
    return "".join(change(number, *line.split(",")) + "\n" for number, line in enumerate(CLEAN.splitlines()))


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace(",", ";"),
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", ",,\n\n,,,\n"),
        "\ufeff" + CLEAN.strip(),
        "Pets, as labelled in May\nExported,2024\n\n" + CLEAN + "Total,4\n",
        CLEAN.replace(",", " ,\u00a0"),
        CLEAN.replace("id,label", "Image ID,LABEL").replace(".jpg", ".JPG"),
        CLEAN.replace("id,label", "Bild,Tier"),
        CLEAN.replace("id,label\n", ""),
        CLEAN.replace(".jpg", ""),
        CLEAN.replace(".jpg", ".0").replace("007", "7"),
        CLEAN.replace("9.jpg,cat", "9.jpg,Cat"),
        CLEAN + CLEAN,
        CLEAN.replace("golden retriever", '"golden retriever"').replace(",", "   "),
        each_row(lambda n, name, label: f'"{label}", "{name}"'),
        each_row(lambda n, name, label: f"{n + 6 if n else ''},{name},{label}"),
        each_row(lambda n, name, label: rf"C:\Users\me\photos\{name},{label},x" if n else "file,class,notes"),
        "file,cat,dog,golden retriever\n007.jpg,1,0,0\n8.jpg,0,1,0\n9.jpg,1,0,0\n10.jpg,0,0,1\n",
    ],
)
def test_a_table_as_people_save_it(text):
    assert read(text) == LABELS


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (CLEAN.encode("utf-16"), "UTF-16"),
        (CLEAN.replace("dog", "hündin").encode("cp1252"), "line 3, is not UTF-8"),
        (CLEAN.replace("dog", '"dog'), "quote in line 3"),
        (CLEAN.replace(".jpg", "x.jpg"), "no column of .* names the images"),
        (
            each_row(lambda n, name, label: f"{name},{label},x" if n else "id,kind,mood"),
            "--label-column kind",
        ),
        (
            each_row(lambda n, name, label: f"{name},{label},{['split', 'train', 'later'][min(n, 2)]}"),
            "line 3.*later",
        ),
    ],
)
def test_a_table_that_cannot_be_read_names_the_cause(text, cause):
    with pytest.raises(imgnet.ImgnetError, match=cause):
        read(text)


@given(
    labels=st.lists(st.text("ab,\"'\n=é猫 ", min_size=1, max_size=5), min_size=2, max_size=2, unique=True),
    separator=st.sampled_from(",;\t"),
)
def test_whatever_pythons_csv_writes_is_read(labels, separator):
    expected = {
        name: f"x{label}{i}"
        for i, (name, label) in enumerate(zip(["a.png", "b, c.png"], labels, strict=True))
    }
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([("id", "label"), *expected.items()])
    assert read(text.getvalue(), list(expected)) == expected


def test_a_competitions_layout():
    data = write_images(
        "data", [f"{folder}/{n}.jpg" for folder in ("train_images", "test_images") for n in (1, 2, 3)]
    )
    (data / "train.csv").write_text("id,width,species\n1,50,oak\n2,60,elm\n4,70,elm\n")
    (data / "test.csv").write_text("id,width\n1,50\n2,60\n")
    (data / "sample_submission.csv").write_text("id,species\n1,elm\n2,elm\n3,elm\n")
    found = imgnet.dataset(data, label_column="species")
    assert [path.parts[-2:] for path in found.paths] == [("train_images", "1.jpg"), ("train_images", "2.jpg")]
    assert found.counts == {"elm": 1, "oak": 1}
    assert sorted(path.name for path, _ in found.skipped) == ["3.jpg", "4"]
    assert any("left out 3 test images" in note for note in found.notes)


def test_an_id_in_another_folder_is_another_image():
    assert read(
        "path,label\na/1.jpg,x\na/2.jpg,y\nb/2.jpg,z\n", ["a/1.jpg", "b/2.jpg"], labels="data/labels.csv"
    ) == {
        "a/1.jpg": "x",
        "b/2.jpg": "z",
    }
    with pytest.raises(imgnet.ImgnetError, match=r"1 could be a/1\.jpg or b/1\.jpg"):
        read("id,label\n1,x\n2,y\n", ["b/1.jpg"], labels="data/labels.csv")


@pytest.mark.parametrize("heading", ["label", "photographer", "width"])
def test_class_folders_win_over_a_table_that_agrees_or_is_about_something_else(heading):
    values = "xxyy" if heading == "label" else "xyxy"
    rows = "".join(f"{number},{value}\n" for number, value in enumerate(values))
    files = [f"{name}/{number}.jpg" for number, name in enumerate(["cat", "cat", "dog", "dog"])]
    assert list(read(f"id,{heading}\n{rows}", files).values()) == ["cat", "cat", "dog", "dog"]


def test_a_table_that_contradicts_the_folders_stops_with_choices():
    files = ["cat/0.jpg", "cat/1.jpg", "dog/2.jpg", "dog/3.jpg"]
    with pytest.raises(imgnet.ImgnetError, match="several ways") as refusal:
        read("id,label\n0,x\n1,y\n2,x\n3,y\n", files)
    assert [imgnet.dataset("data", **options).classes for options in advice_in(refusal.value)] == [
        ["cat", "dog"],
        ["x", "y"],
    ]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("labels.csv", "id,label\n1,a\n2,b\n3,a\n3,b\n4,\n"),
        *(("labels.csv", f'id,label\n1,a\n2,b\n3,"a{mark}b"\n4,\n') for mark in (";", "|", " ", ",", ", ")),
        ("labels.csv", "id,label\n1,['a']\n2,['b']\n3,\"['b', 'a']\"\n4,[]\n"),
        ("labels.csv", "id,a,b\n1,1,0\n2,0,1\n3,1,1\n4,0,0\n"),
        (
            "metadata.jsonl",
            "".join(
                json.dumps({"file_name": f"{n}.jpg", "labels": list(tags)}) + "\n"
                for n, tags in enumerate(["a", "b", "ab", ""], 1)
            ),
        ),
    ],
)
def test_several_labels_are_tags(name, text):
    (write_images("data", [f"{n}.jpg" for n in range(1, 5)]) / name).write_text(text)
    data = imgnet.dataset("data")
    assert (data.task, data.tags) == ("tag", [["a"], ["b"], ["a", "b"], []])
    with pytest.raises(imgnet.ImgnetError, match=r"3(\.jpg)? has several labels"):
        imgnet.train_cpp("data")


def test_a_rare_second_label_is_not_taken_for_tags():
    rows = "".join(f"{n},{'ab'[n % 2]}\n" for n in range(30)) + "7,a\n"
    with pytest.raises(imgnet.ImgnetError, match=r"line 31: 7 has several labels \(b, a\)"):
        read(rows, [f"{n}.jpg" for n in range(30)])
    assert len(imgnet.dataset("data", task="classify")) == 29


@pytest.mark.parametrize(
    ("labels", "classes"), [("EU NA SA", "EU NA SA"), ("cat NA dog", "cat dog"), ("0 NA 1", "0 1")]
)
def test_na_is_a_class_unless_it_is_plainly_a_gap(labels, classes):
    rows = "".join(f"{n}.jpg,{label}\n" for n, label in enumerate(labels.split()))
    assert " ".join(read(rows, ["0.jpg", "1.jpg", "2.jpg"]).values()) == classes


@pytest.mark.parametrize("program", COMMANDS)
def test_a_runs_own_split_repeats_it_where_the_data_has_moved(program):
    data = write_colours("data", {"=blue": 10, "red": 10})
    first = imgnet.train_cpp(data, epochs=1, seed=1, device="cpu")
    shutil.move(data, "moved")
    command = [*COMMANDS[program], "moved", "--out=out", "--labels", first.path / "split.csv", "--device=cpu"]
    assert run(*command, "--epochs=1", "--seed=1").returncode == 0
    assert same_weights("out", first.path)
    assert run(*COMMANDS[program], "moved", "--out=out", "--resume").returncode == 0


@pytest.mark.parametrize("group", ["Patient", r"^(p\d+)_"])
def test_a_group_stays_on_one_side(group):
    names = [f"p{person}_{shot}.png" for person in range(12) for shot in range(4)]
    rows = [f"{name},{'ab'[i // 4 % 2]},{name.split('_')[0]}\n" for i, name in enumerate(names)]
    (write_images("data", names) / "labels.csv").write_text("file,diagnosis,patient\n" + "".join(rows))
    trained = imgnet.train_cpp("data", group=group, label_column="diagnosis", epochs=1, val_fraction=0.3)
    sides = {
        (Path(row["path"]).name.split("_")[0], row["split"]) for row in read_csv(trained.path / "split.csv")
    }
    assert len(sides) == 12
    assert {split for _, split in sides} == {"train", "val"}
    assert "(48 images)" in cli("eval", trained.path, "data", "--label-column", "diagnosis").stdout


def test_a_group_that_matches_nothing_is_refused(photos):
    with pytest.raises(imgnet.UsageError, match="no column of the labels"):
        imgnet.train_cpp(photos, group="patient")


def test_full_width_letters_a_full_stop_and_exponents_change_nothing():
    assert (
        read("id,label\n007.jpg,cat\n8.jpg,dog\n9.jpg,\uff43\uff41\uff54.\n10.jpg,golden retriever\n")
        == LABELS
    )
    assert read("id,cat,dog\n007,1e+00,0E+00\n8,0,1\n9,1.0,0\n10,0,1\n") == LABELS | {"10.jpg": "dog"}
