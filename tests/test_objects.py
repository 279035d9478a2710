"""Several objects an image."""

import contextlib
import io
import json
import signal
import subprocess
import sys
from collections import Counter
from pathlib import Path

import imgnet
import numpy as np
import onnxruntime
import pytest
import torch
from helpers import PREDICTORS, cli, read_csv, run, run_onnx_example, same_weights, settled_timm_model
from hypothesis import given
from hypothesis import strategies as st
from imgnet._native import core
from object_scenes import COLOURS, HEIGHT, WIDTH, scene, write_scenes
from PIL import Image
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from safetensors.torch import save_file
from torchvision.ops import batched_nms, box_iou

DINO = "timm/vit_small_patch14_dinov2.lvd142m"


@pytest.fixture(scope="module")
def scenes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scenes")
    write_scenes(folder / "train", range(120))
    write_scenes(folder / "test", range(1000, 1030))
    save_file(settled_timm_model("mobilenetv3_large_100").state_dict(), folder / "start.safetensors")
    return folder


@pytest.fixture(scope="module", params=["video_detector", "multi_detector"])
def detector(request, scenes, hub_weights, tmp_path_factory):
    """The second is the default. Its size is no multiple of the strides."""
    options = {"weights": scenes / "start.safetensors", "freeze": 0, "size": "96x128"}
    if request.param == "multi_detector":
        hub_weights(DINO)
        options = {"size": "104x136", "variants": 2}
    done = imgnet.train(scenes, epochs=12, out=tmp_path_factory.mktemp("detector"), verbose=False, **options)
    assert (done.config["model"], done.config["max_objects"]) == (request.param, 100)
    return done


def test_every_object_is_found_in_the_image_s_own_pixels(detector):
    assert detector.metrics["test"]["map50"] > 0.9
    assert 0.05 <= detector.model.threshold == detector.metrics["test"]["threshold"] < 0.95
    assert detector.summary.startswith("val: mAP@0.5 ")
    pixels, objects = scene(5001)
    found, nothing = detector.model.predict(
        [Image.fromarray(pixels).resize((3 * WIDTH, 2 * HEIGHT)), scene(5000)[0]]
    )
    assert Counter(each.label for each in found.objects) == Counter(name for name, _ in objects)
    boxes = torch.tensor([box for _, box in objects]) * torch.tensor([3, 2, 3, 2])
    assert box_iou(boxes, torch.tensor([each.box for each in found.objects])).amax(1).min() > 0.5
    assert (found.label, found.confidence, found.box) == max(found.objects, key=lambda each: each.confidence)
    assert (nothing.label, nothing.box, nothing.objects) == (None, None, [])


def test_metrics_match_pycocotools(detector):
    random, names = np.random.default_rng(0), [*COLOURS, "unknown"]

    def spoil(objects):
        """An image's largest object must be of a known class."""
        objects = sorted(objects, key=lambda each: (each[1][0] - each[1][2]) * (each[1][3] - each[1][1]))
        largest = objects and objects[0][1]
        return [
            (
                str(random.choice(names if box != largest else names[:3])) if random.random() < 0.2 else name,
                (box + np.tile(random.uniform(0, 4, 2), 2)).tolist(),
            )
            for name, box in objects[: random.integers(2, 7)]
        ]

    def entry(image, name, box, **more):
        extent = [*box[:2], box[2] - box[0], box[3] - box[1]]
        return {"image_id": image, "category_id": names.index(name), "bbox": extent, **more}

    files, truths = write_scenes(Path("noisy"), range(2000, 2040), spoil)
    objects = [entry(image, *each, area=1, iscrowd=0) for image, own in enumerate(truths) for each in own]
    everything = imgnet.load(detector.path, threshold=0.001).predict(files)
    found = [
        entry(image, each.label, each.box, score=each.confidence)
        for image, own in enumerate(everything)
        for each in own.objects
    ]
    with contextlib.redirect_stdout(io.StringIO()):
        truth = COCO()
        truth.dataset = {
            "info": {},
            "images": [{"id": i} for i in range(len(files))],
            "categories": [{"id": i} for i in range(len(names))],
            "annotations": [each | {"id": i + 1} for i, each in enumerate(objects)],
        }
        truth.createIndex()
        reference = COCOeval(truth, truth.loadRes(found), "bbox")
        reference.evaluate(), reference.accumulate(), reference.summarize()
    metrics = detector.model.evaluate("noisy", verbose=False)
    assert 0.05 < metrics["map50_95"] < metrics["map50"] < 0.8
    assert [metrics["map50_95"], metrics["map50"]] == pytest.approx(reference.stats[:2], abs=1e-3)
    by_class = reference.eval["precision"][0, :, :3, 0, -1].mean(0)
    assert [own["ap50"] for own in metrics["classes"].values()] == pytest.approx(by_class, abs=1e-3)


def test_the_twin_with_torchvision_s_suppression_and_onnx_find_the_same(detector, device):
    images = [scene(seed)[0] for seed in (6000, 6001, 6002)]
    model = imgnet.load(detector.path, device=device, precision="fp32", threshold=0.05)
    model.export("model.onnx")
    inputs = model.preprocess(images)
    exported = onnxruntime.InferenceSession("model.onnx").run(
        ["boxes", "scores", "labels"], {"images": inputs}
    )
    with torch.no_grad():
        cells = model.to_torch()(torch.from_numpy(inputs))
    for i, found in enumerate(model.predict(images)):
        scores = cells[0][i].sigmoid()
        places, labels = (scores > 0.05).nonzero().T
        candidates = cells[1][i, places].clamp(0, 1), scores[places, labels], labels
        kept = batched_nms(*candidates, core.MOST_OVERLAP)
        for boxes, scores, labels in (
            [part[kept].numpy() for part in candidates],
            [part[i][exported[1][i] > 0] for part in exported],
        ):
            assert [model.classes[label] for label in labels] == [each.label for each in found.objects]
            np.testing.assert_allclose(scores, [each.confidence for each in found.objects], atol=2e-4)
            ours = np.reshape([each.box for each in found.objects], (-1, 4))
            np.testing.assert_allclose(boxes * [WIDTH, HEIGHT, WIDTH, HEIGHT], ours, atol=0.05)


@pytest.mark.parametrize("detector", ["video_detector"], indirect=True)
def test_the_export_of_whole_pictures_gives_only_the_objects(detector, scenes):
    detector.model.export("whole.onnx", with_resize=True)
    files = sorted(scenes.glob("test/100?.png"))
    for row, found in zip(run_onnx_example("whole.onnx", files), detector.model.predict(files), strict=True):
        theirs = sorted((each["label"], each["box"]) for each in row["objects"])
        assert theirs == [
            (label, pytest.approx(box, abs=0.3))
            for label, box in sorted((each.label, each.box) for each in found.objects)
        ]


@pytest.mark.parametrize("command", PREDICTORS.values(), ids=PREDICTORS)
def test_the_shell_lists_and_counts_them(detector, scenes, command):
    files = [scenes / f"test/{seed}.png" for seed in (1000, 1001, 1002)]
    found = detector.model.predict(files)
    rows = list(
        map(json.loads, run(*command, detector.path, *files, "--json", "--count").stdout.splitlines())
    )
    for row, own in zip(rows, found, strict=True):
        assert row["counts"] == {name: [each.label for each in own.objects].count(name) for name in COLOURS}
        for listed, each in zip(row["objects"], own.objects, strict=True):
            assert [listed["confidence"], *listed["box"]] == pytest.approx(
                [each.confidence, *each.box], abs=0.06
            )
    table = run(*command, detector.path, *files, "--csv").stdout.splitlines()
    assert [line.split(",")[1] for line in table] == [
        "label",
        "",
        *(each.label for own in found for each in own.objects),
    ]
    counts = run(*command, detector.path, files[1], "--count").stdout
    assert (
        counts == "\t".join([str(files[1]), *(f"{name}={n}" for name, n in rows[1]["counts"].items())]) + "\n"
    )


def test_all_are_drawn(detector, scenes):
    assert cli("predict", detector.path, scenes / "test/1001.png", "--draw=drawn").returncode == 0
    changed = np.abs(imgnet.read_image("drawn/1001.jpg").astype(int) - scene(1001)[0]).max(2)
    [found] = detector.model.predict(scenes / "test/1001.png")
    assert len(found.objects) > 1
    for x0, _, x1, y1 in (map(int, each.box) for each in found.objects):
        assert changed[y1 - 1 : y1 + 2, x0:x1].max(0).mean() > 25


def test_the_tables_and_the_report_show_misses_and_false_alarms(scenes):
    options = {
        "weights": scenes / "start.safetensors",
        "size": 96,
        "epochs": 1,
        "threshold": 0.001,
        "max_objects": 5,
    }
    done = imgnet.train(scenes, verbose=False, **options)
    rows = [row for row in read_csv(done.path / "predictions.csv") if row["split"] == "test"]
    assert Counter(row["label"] for row in rows if row["true_x0"]) == Counter(
        name for seed in range(1000, 1030) for name, _ in scene(seed)[1]
    )
    found = done.model.predict(sorted(scenes.glob("test/*.png")))
    assert sum(bool(row["x0"]) for row in rows) == sum(len(own.objects) for own in found)
    assert max(len(own.objects) for own in found) == 5
    page = (done.path / "report.html").read_text()
    assert all(
        part in page for part in ("AP@0.5", "Precision against recall", "Worst misses", "Worst false alarms")
    )


def test_the_data_the_option_and_the_weights_choose_the_kind_of_detector(scenes, detector):
    quick = {"epochs": 1, "steps": 1, "report": False, "verbose": False}
    write_scenes(Path("single"), range(20), lambda objects: objects[:1])
    start = {"weights": scenes / "start.safetensors", "size": 96, "crop": 32}
    for data, options in ("single", {}), (scenes, {"max_objects": 1}):
        one = imgnet.train(data, **start, **options, **quick)
        assert (one.config["model"], one.config["max_objects"]) == ("detector", 1)
    assert imgnet.train(scenes, weights=one.path, **quick).config["model"] == "detector"
    again = imgnet.train(scenes, weights=detector.path, **quick)
    assert again.config["model"] == detector.config["model"]


def test_counting_needs_a_detector(trained, photos):
    result = cli("predict", trained.path, photos, "--count")
    assert (result.returncode, "is for a detector" in result.stderr) == (2, True)


def test_a_stopped_run_resumes_bit_for_bit_without_its_cache(hub_weights):
    hub_weights(DINO)
    write_scenes(Path("data"), range(15))
    options = {"size": 96, "epochs": 12, "variants": 2, "batch_size": 3, "device": "cpu"}
    command = [sys.executable, "-m", "imgnet", "train", "data", "--out=out", "--no-report"]
    command += [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        next(line for line in process.stderr if line.startswith("epoch 2/"))
        process.send_signal(signal.SIGTERM)
        process.stderr.read()
    assert process.returncode == 130
    assert run(*command, "--resume").returncode == 0
    assert same_weights("out", imgnet.train("data", report=False, verbose=False, **options).path)


@given(seed=st.integers(0, 999), turn=st.booleans(), zoom=st.floats(0, 0.5))
def test_augmentation_cuts_boxes_with_their_objects(seed, turn, zoom):
    random = np.random.default_rng(seed)
    pixels, starts = np.zeros((12, 64, 64, 1), np.uint8), random.integers(0, 45, (12, 2))
    for image, (x, y) in zip(pixels, starts, strict=True):
        image[y : y + 20, x : x + 20] = 255
    boxes = torch.tensor(np.hstack([starts, starts + 20]) / 64, dtype=torch.float32)
    options = {
        "model": "video_detector",
        "flip": True,
        "turn": turn,
        "shift": 0.4,
        "zoom": zoom,
        "jitter": 0,
        "seed": seed,
    }
    images, moved = core.augment(torch.from_numpy(pixels), boxes, options)
    for image, box in zip(images[:, 0].numpy() > 0.5, moved, strict=True):
        if box.any():
            np.testing.assert_allclose(64 * box, Image.fromarray(image).getbbox(), atol=1.01)
        else:
            assert image.sum() < 0.33 * (20 / (1 - zoom)) ** 2
