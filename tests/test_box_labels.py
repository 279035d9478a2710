"""VOC and YOLO labels, as people really save them."""

import json
from pathlib import Path

import imgnet
import numpy as np
import pytest
from helpers import advice_in, noisy, voc_text, write_images
from PIL import Image, ImageOps

SIZE = (50, 100)  # height, width
BOX = (10, 5, 60, 45)
SHARES = [0.1, 0.1, 0.6, 0.9]
CLEAN = voc_text([("cat", BOX)], 100, 50)
YOLO = "0 0.35 0.5 0.5 0.8\n"
COCO = {
    "categories": [{"id": 0, "name": "animals"}, {"id": 7, "name": "cat"}],
    "images": [{"id": 3, "file_name": "a.jpg", "width": 100, "height": 50}],
    "annotations": [
        {"image_id": 3, "category_id": 7, "bbox": [0, 0, 100, 50], "iscrowd": 1},
        {"image_id": 3, "category_id": 7, "bbox": [10, 5, 50, 40]},
    ],
}


def load(files, images=("a.jpg",), data="data"):
    write_images("data", images, size=SIZE)
    for name, content in files.items():
        path = Path("data", name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return imgnet.dataset(data, size=16, verbose=False)


def assert_the_cat(data):
    assert (data.classes, data.skipped) == (["cat"], [])
    np.testing.assert_allclose(data.boxes, [SHARES], atol=1e-6)
    assert data.objects == [[("cat", pytest.approx(SHARES))]]


VOC_VARIANTS = {
    "clean": CLEAN,
    "decimals": CLEAN.replace(">10<", "> 10.0\n<").replace(">60<", ">60,0<"),
    "no size": voc_text([("cat", BOX)], 0, 0),
    "a size from before a resize": voc_text([("cat", [2 * side for side in BOX])], 200, 100),
    "swapped corners": voc_text([("cat", (60, 45, 10, 5))], 100, 50),
    "a part": CLEAN.replace("<name>", "<part><name>paw</name><bndbox><xmin>1</xmin></bndbox></part><name>"),
    "a difficult object first": voc_text([("mouse", (0, 0, 99, 49)), (" cat ", BOX)], 100, 50).replace(
        "<name>mouse", "<difficult>1</difficult><name>mouse"
    ),
    "a BOM and CRLF": b"\xef\xbb\xbf" + CLEAN.replace("><", ">\r\n<").encode(),
    "UTF-16": CLEAN.encode("utf-16"),
    "GB2312": ('\n<?xml version="1.0" encoding="GB2312"?><!--猫-->' + CLEAN).encode("gb2312"),
    "capitals and a namespace": CLEAN.replace("bndbox", "BndBox").replace(
        "<annotation>", '<annotation xmlns="a:b">'
    ),
}


@pytest.mark.parametrize("variant", VOC_VARIANTS)
def test_voc_variants(variant):
    assert_the_cat(load({"a.xml": VOC_VARIANTS[variant]}))


@pytest.mark.parametrize(
    ("image", "files"),
    [
        ("v1.2.a.JPG", {"v1.2.a.XML": CLEAN}),
        ("VOC/JPEGImages/a.jpg", {"VOC/Annotations/a.xml": CLEAN, "settings.xml": "<settings/>"}),
        ("photos/a.jpg", {"boxes/a.xml": CLEAN}),
        ("images/a.jpg", {"annotations/7.xml": voc_text([("cat", BOX)], 100, 50, r"C:\old\a.jpg")}),
        ("images/a.jpg", {"labels/a.txt": YOLO, "data.yaml": "names: [cat, dog]", "README.txt": "hello"}),
        (
            "a.jpg",
            {"a.txt": "\ufeff\r\n1.0\t0.35 0.5  0.5 0.8 \r\n\r\n", "x.yml": "\ufeffNames:\r\n  1: ' cat'"},
        ),
        ("a.jpg", {"a.txt": "0 0,35 0,5 0,5 0,8", "classes.txt": "cat\r\n"}),
        ("a.jpg", {"a.txt": "0 0.1 0.1 0.6 0.2 0.3 0.9", "obj.names": "cat"}),
        ("a.jpg", {"a.txt": "2" + YOLO[1:], "_darknet.labels": "dog\n\ncat"}),
        ("a.jpg", {"a.txt": YOLO.strip() + " 0.2 0.2 2 0 0 0", "classes.txt": "cat"}),
        ("a.jpg", {"a.jpg.txt": YOLO, "a.xml": CLEAN, "classes.txt": "cat"}),
        ("images/a.jpg", {"annotations/instances.json": json.dumps(COCO), "annotations/info.json": "{}"}),
        (
            "a.jpg",
            {"boxes.csv": "filename,width,height,class,xmin,ymin,xmax,ymax\na.jpg,100,50,cat,10,5,60,45"},
        ),
        ("a.jpg", {"boxes.csv": "label;x;y;w;h;image\r\ncat;0,1;0,1;0,5;0,8;a"}),
        ("a.jpg", {"boxes.csv": 'image_id,bbox,category\na,"[10, 5, 50.0, 40]",cat'}),
        ("a.jpg", {"boxes.csv": "a.jpg,10,5,60,45,cat"}),
    ],
)
def test_layouts_and_yolo_variants(image, files):
    assert_the_cat(load(files, [image]))


def test_entities_are_not_expanded():
    Path("secret").write_text("hidden")
    doctype = f'<!DOCTYPE annotation [<!ENTITY x SYSTEM "{Path("secret").absolute().as_uri()}">]>'
    assert_the_cat(load({"a.xml": doctype + CLEAN.replace("cat", "cat&x;")}))


def test_faults_are_listed_and_the_rest_is_used():
    files = {
        "a.xml": voc_text([("A", (-9, 5, 300, 45))], 100, 50),
        "b.xml": voc_text([("a", BOX)], 100, 50),
        "c.xml": voc_text([], 100, 50),
        "empty.xml": voc_text([("a", (5, 5, 5, 9))], 100, 50),
        "cut.xml": CLEAN[:60],
        "blank.xml": CLEAN.replace("<xmin>10</xmin>", ""),
        "orphan.xml": CLEAN,
    }
    data = load(files, [f"{name}.jpg" for name in ("a", "b", "c", "empty", "cut", "blank", "bare")])
    assert data.counts == {"A": 2}
    np.testing.assert_allclose(data.boxes, [[0, 0.1, 1, 0.9], SHARES, [0] * 4], atol=1e-6)
    reasons = {path.stem: reason for path, reason in data.skipped}
    causes = {
        "empty": "empty",
        "cut": "not valid XML",
        "blank": "<xmin>",
        "orphan": "no image",
        "bare": "no label",
    }
    assert reasons.keys() == causes.keys()
    assert all(cause in reasons[name] for name, cause in causes.items())


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a.txt": "\n0 35 25 50 40", "data.yaml": "names: [cat]"}, "line 2: expected a class number"),
        ({"a.txt": "3" + YOLO[1:], "data.yaml": "names: [cat]"}, "no name for class 3"),
        ({"a.txt": YOLO, "data.yaml": "names: [cat"}, "data.yaml is not valid YAML"),
        ({"a.txt": YOLO.encode("utf-16"), "data.yaml": "names: [cat]"}, "not UTF-8"),
        ({"a.txt": YOLO, "data.yaml": ""}, "data.yaml has no names"),
        ({"a.xml": b" " * (17 << 20)}, "limit of 16 MiB"),
    ],
)
def test_unusable_labels_name_their_cause(files, message):
    with pytest.raises(imgnet.ImgnetError, match=message):
        load(files)


@pytest.mark.parametrize("orientation", range(5, 9))
@pytest.mark.parametrize("labelled", ["as stored", "upright"])
def test_a_box_turns_with_its_photo(orientation, labelled):
    pixels = np.zeros((*SIZE, 3), np.uint8)
    pixels[5:25, 10:60] = 255
    exif = Image.Exif()
    exif[0x112] = orientation
    Path("data").mkdir()
    Image.fromarray(pixels).save("data/a.png", exif=exif)
    with Image.open("data/a.png") as stored:
        upright = ImageOps.exif_transpose(stored)
        seen = stored if labelled == "as stored" else upright
        Path("data/a.xml").write_text(voc_text([("cat", seen.getbbox())], *seen.size))
    np.testing.assert_allclose(
        imgnet.dataset("data").boxes[0], np.divide(upright.getbbox(), upright.size * 2), atol=1e-6
    )


def test_splits_come_from_folder_names_or_data_yaml():
    images = ["images/train/a.jpg", "images/train/plain.jpg", "images/dev/a.jpg", "images/test/a.jpg"]
    files = {
        "labels/train/a.txt": YOLO,
        "labels/dev/a.txt": YOLO,
        "data.yaml": "val: ../x/images/dev\nnames: [no]",
    }
    for data in ("data", "data/data.yaml"):
        loaded = load(files, images, data)
        assert {name: part.counts for name, part in loaded.splits.items()} == {
            "train": {"no": 1},
            "val": {"no": 1},
        }
        assert len(loaded.splits["train"]) == 2
        assert [path.parent.name for path, _ in loaded.skipped] == ["test"]


def test_class_folders_stay_a_classifier_s_with_stray_labels_or_a_named_model():
    images = [f"{name}/{number}.jpg" for name in ("cat", "dog") for number in range(3)]
    assert load({"cat/0.xml": CLEAN}, images).boxes is None
    assert load({name.replace("jpg", "xml"): CLEAN for name in images}, images).boxes is not None
    assert imgnet.train("data", model="mlp", epochs=1).model.classes == ["cat", "dog"]


def test_a_detector_asks_for_boxes():
    Path("data/cat").mkdir(parents=True)
    noisy("red", 0).save("data/cat/a.png")
    with pytest.raises(imgnet.ImgnetError, match="no box labels"):
        imgnet.train("data", recipe="detect")


def test_every_object_is_read_and_image_sets_are_the_splits():
    two = voc_text([("mouse", (0, 0, 5, 5)), ("cat", BOX)], 100, 50)
    lists = {"train": "a", "val": "b", "trainval": "a\nb", "test": "c\r\n", "cat_train": "a 1\nb -1"}
    files = {f"Annotations/{name}.xml": two for name in "abcd"} | {
        f"ImageSets/Main/{name}.txt": text for name, text in lists.items()
    }
    data = load(files, [f"JPEGImages/{name}.jpg" for name in "abcd"])
    assert {name: [path.stem for path in part.paths] for name, part in data.splits.items()} == {
        "train": ["a"],
        "val": ["b"],
        "test": ["c"],
    }
    assert data.objects[0] == [("cat", pytest.approx(SHARES)), ("mouse", pytest.approx([0, 0, 0.05, 0.1]))]


def test_a_stale_path_and_nc_alone():
    files = {"data.yaml": "path: /home/me/sets/x\ntrain: /home/me/sets/x/first\nval: [second]\nnc: 1"}
    data = load(
        files | {f"{name}/labels/a.txt": YOLO for name in ("first", "second")},
        ["first/images/a.jpg", "second/images/a.jpg"],
    )
    assert {name: part.counts for name, part in data.splits.items()} == {
        "train": {"class_0": 1},
        "val": {"class_0": 1},
    }


def test_stray_labels_beside_images_without_one_are_never_background():
    files = {f"labels/{name}.txt": YOLO for name in ("0", "1", "old_2", "old_3")} | {"classes.txt": "cat"}
    with pytest.raises(imgnet.ImgnetError, match="2 labels match no image"):
        load(files, [f"images/{number}.jpg" for number in range(4)])


def test_formats_that_differ_stop_with_choices():
    with pytest.raises(imgnet.ImgnetError, match="several ways") as refusal:
        load({"a.xml": CLEAN, "a.txt": "0 0.8 0.8 0.1 0.1", "classes.txt": "dog"})
    assert [imgnet.dataset("data", **options).classes for options in advice_in(refusal.value)] == [
        ["cat"],
        ["dog"],
    ]
