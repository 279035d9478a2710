"""The awkward data sets that cases.py draws, through `check`, `train` and `dataset`."""

import importlib.util
import json
from pathlib import Path

import imgnet
import pytest
from helpers import advice_in, read_csv

KINDS = ["disc", "square"]
# The task, the images in each split, and the classes if they are others.
CASES = {
    "yolo_names_by_folder": ("detect", [24]),
    "yolo_pose_xy": ("detect", [12]),
    "yolo_split_lists": ("detect", [20, 10, 10]),
    "yolo_path_key/config/data.yaml": ("detect", [12, 12]),
    "yolo_cut_label_names": ("detect", [40]),
    "boxes_in_csv": ("detect", [12, 12]),
    "boxes_in_coco_json": ("detect", [12, 12]),
    "voc_two_boxes_in_object": ("detect", [12]),
    "voc_half_turn": ("detect", [12]),
    "yolo_unlisted_folder": ("detect", [12, 12]),
    "narrow_16_bit": ("classify", [200]),
    "ten_bits_in_16": ("classify", [200]),
    "float_tiff": ("classify", [24]),
    "paged_tiff": ("classify", [200]),
    "infrared_as_alpha": ("classify", [24]),
    "masks_beside_photos": ("classify", [60]),
    "video_frames": ("classify", [240], ["busy", "calm"]),
    "folds_above_classes": ("classify", [36]),
    "dev_split": ("classify", [12, 12, 12]),
    "val_labels_in_csv": ("classify", [24, 12]),
    "csv_over_parts": ("classify", [24]),
    "metadata_jsonl": ("classify", [24]),
    "is_valid_column": ("classify", [30, 10]),
    "label_studio_ids": ("classify", [40]),
    "nfd_file_names": ("classify", [24]),
    "lookalike_labels": ("classify", [36], ["carr\u00e9", "round disc", "\u00e9toile"]),
    "na_is_a_class": ("classify", [36], ["EU", "NA", "SA"]),
}


@pytest.fixture(scope="module")
def cases(shared):
    spec = importlib.util.spec_from_file_location("cases", shared / "cases.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


@pytest.mark.parametrize("name", CASES)
def test_a_case_is_read_right(cases, name):
    cases.main(".", Path(name).parts[0])
    task, sizes, classes = (*CASES[name], KINDS)[:3]
    report, data = imgnet.check(name), imgnet.dataset(name, size=64)
    assert (report["task"], report["classes"], report["stop"], report["skipped"]) == (task, classes, None, [])
    assert [len(part) for part in data.splits.values()] == sizes
    model = {"model": "boxnet", "size": 176} if task == "detect" else {"model": "mlp"}
    trained = imgnet.train(name, epochs=1, report=False, **model)
    rows = read_csv(trained.path / "split.csv")
    assert (trained.model.classes, len(rows)) == (classes, sum(sizes))
    if name == "video_frames":
        assert len({(Path(row["path"]).name[:6], row["split"]) for row in rows}) == 20
    elif name == "voc_half_turn":
        assert "EXIF orientation" in json.dumps(trained.metrics["warnings"])
    elif classes == KINDS:
        for index, (image, label) in enumerate(data):
            # The picture itself shows its class and its box: a square fills the box, and a disc does not.
            bright = image[1] > 0.5
            down, across = (bright.any(axis).nonzero()[[0, -1], 0].tolist() for axis in (1, 0))
            assert label == (bright[down[0] : down[1] + 1, across[0] : across[1] + 1].float().mean() > 0.93)
            if task == "detect":
                box = [across[0] / 64, down[0] / 64, (across[1] + 1) / 64, (down[1] + 1) / 64]
                assert data.boxes[index].tolist() == pytest.approx(box, abs=0.02)


def test_the_cases_that_must_stop(cases):
    cases.main(".", "thirteen_bands", "pets_names")
    assert "13 bands" in imgnet.check("thirteen_bands")["stop"]
    with pytest.raises(imgnet.ImgnetError, match="13 bands"):
        imgnet.train("thirteen_bands", model="mlp")
    with pytest.raises(imgnet.ImgnetError, match="several ways") as refusal:
        imgnet.check("pets_names")
    readings = [imgnet.dataset("pets_names", **options) for options in advice_in(refusal.value)]
    assert [data.counts for data in readings] == [
        {"disc": 6, "square": 6},
        {"Round_Tabby": 12, "boxy_terrier": 12},
    ]
