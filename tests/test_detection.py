"""Training detectors, their metrics, and their predictions through each interface."""

import contextlib
import io
import json
from collections import Counter
from pathlib import Path

import imgnet
import numpy as np
import pytest
import torch
from helpers import cli, read_csv, same_weights, settled_timm_model, voc_text
from hypothesis import given
from hypothesis import strategies as st
from imgnet import twins
from imgnet._native import core
from imgnet.predicting.spelling import Speller
from PIL import Image
from safetensors.torch import load_file, save_file

COLOURS = {"a": (230, 40, 40), "b": (40, 40, 230), "spa": (40, 230, 40)}
SMALL = {"size": 128, "crop": 32, "freeze": 0, "lr": 0.004, "val_fraction": 0.2, "verbose": False}


def scene(name, seed, size=(120, 160)):
    """A coloured rectangle, if there is a name, on grey noise."""
    random = np.random.default_rng(seed)
    pixels = np.repeat(random.integers(90, 160, (*size, 1), np.uint8), 3, 2)
    (y0, x0), (y1, x1) = (random.uniform(*span, 2) * size for span in ((0.05, 0.35), (0.65, 0.95)))
    box = [int(side) for side in (x0, y0, x1, y1)]
    if name:
        pixels[box[1] : box[3], box[0] : box[2]] = COLOURS[name]
    return pixels, box


def write_scenes(folder, count, first=0, names=(*COLOURS, None)):
    folder.mkdir(parents=True)
    for number in range(first, first + count):
        name = names[number % len(names)]
        pixels, box = scene(name, number)
        Image.fromarray(pixels).save(folder / f"{number}.jpg", quality=92)
        (folder / f"{number}.xml").write_text(voc_text([(name, box)] if name else [], 160, 120))
    return folder


@pytest.fixture(scope="module")
def scenes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scenes")
    write_scenes(folder / "train", 200)
    write_scenes(folder / "test", 60, 1000)
    save_file(settled_timm_model("mobilenetv3_large_100").state_dict(), folder / "start.safetensors")
    return folder


@pytest.fixture(scope="module")
def detector(scenes, tmp_path_factory):
    out = tmp_path_factory.mktemp("detector")
    return imgnet.train(scenes, weights=scenes / "start.safetensors", epochs=14, out=out, **SMALL)


def iou(a, b):
    return twins.detectors.iou(torch.tensor(a), torch.tensor(b)).item()


def test_boxes_and_classes_are_learnt_and_so_is_nothing(detector):
    assert detector.config["model"] == "detector"
    assert detector.model.classes == list(COLOURS)
    assert detector.metrics["test"]["accuracy"] > 0.9
    assert detector.metrics["test"]["mean_iou"] > 0.7
    assert "mAP@0.5" in detector.summary
    assert float(read_csv(detector.path / "history.csv")[-1]["val_mean_iou"]) > 0.7
    [nothing] = detector.model.predict(scene(None, 5000)[0])
    assert (nothing.label, nothing.box) == (None, None)
    assert nothing.confidence + sum(nothing.probabilities.values()) == pytest.approx(1, abs=1e-5)


def test_boxes_are_in_the_upright_image_s_own_pixels(detector):
    pixels, box = scene("b", 5001)
    large = Image.fromarray(pixels).resize((1600, 1200))
    exif = Image.Exif()
    exif[0x112] = 6
    large.rotate(90, expand=True).save("turned.jpg", exif=exif)
    large.save("large.bmp")
    for prediction in detector.model.predict(["turned.jpg", large, "large.bmp"]):
        assert prediction.label == "b"
        assert iou(prediction.box, [10.0 * side for side in box]) > 0.65


def test_an_unfamiliar_thing_is_nothing(detector):
    pixels, (x0, y0, x1, y1) = scene("a", 5002)
    squares = np.add.outer(np.arange(y1 - y0) // 8, np.arange(x1 - x0) // 8) % 2 == 0
    pixels[y0:y1, x0:x1][squares] = COLOURS["spa"]
    model = imgnet.load(detector.path)
    images = [pixels, scene("a", 5002)[0]]
    strange, usual = (sum(found.probabilities.values()) for found in model.predict(images))
    ungated = {"familiarity.slope": torch.tensor(0), "familiarity.bias": torch.tensor(20)}
    model.load_state_dict(model.to_torch().state_dict() | ungated)
    strange_ungated, usual_ungated = (sum(found.probabilities.values()) for found in model.predict(images))
    assert strange < 0.5 * strange_ungated
    assert usual > 0.8 * usual_ungated


def test_the_twin_predicts_alike(detector, device):
    images = [scene(name, 6000 + seed)[0] for seed, name in enumerate(COLOURS)]
    model = imgnet.load(detector.path, device=device, threshold=0)
    with torch.no_grad():
        scores, boxes = model.to_torch()(torch.from_numpy(model.preprocess(images)))
    predictions = model.predict(images)
    np.testing.assert_allclose(
        [list(p.probabilities.values()) for p in predictions], scores.exp()[:, :-1], atol=1e-4
    )
    np.testing.assert_allclose([p.box for p in predictions], boxes * torch.tensor([160, 120] * 2), atol=0.02)


def test_metrics_match_pycocotools(detector):
    coco, cocoeval = (pytest.importorskip(f"pycocotools.{name}") for name in ("coco", "cocoeval"))
    # Some labels are wrong and some boxes are off, so that no curve is perfect.
    folder, random, truths = write_scenes(Path("noisy"), 80, 2000), np.random.default_rng(0), []
    extras = []
    for number in range(80):
        name = random.choice([*COLOURS, ""]) if number % 3 == 0 else [*COLOURS, ""][number % 4]
        box = np.clip(scene(None, 2000 + number)[1] + random.integers(-14, 15, 4), 0, [160, 120] * 2)
        # Every other image has a second, smaller object: the true rectangle's middle, or one in a corner.
        small = box + np.array([6, 6, -6, -6]) if number % 4 == 1 else np.array([0, 0, 20, 20])
        others = [([*COLOURS, "unknown"][number % 16 // 4], small.tolist())] if name and number % 2 else []
        (folder / f"{2000 + number}.xml").write_text(
            voc_text([(name, box), *others] if name else [], 160, 120)
        )
        truths.append((name, box.astype(float).tolist()))
        extras += [(number, *other) for other in others]
    files = sorted(folder.glob("*.jpg"))

    def entry(number, name, box, **more):
        extent = [box[0], box[1], box[2] - box[0], box[3] - box[1]]
        return {"image_id": number, "category_id": [*COLOURS, "unknown"].index(name), "bbox": extent, **more}

    objects = [
        entry(i, name, box, id=i + 1, area=1e3, iscrowd=0) for i, (name, box) in enumerate(truths) if name
    ] + [entry(*extra, id=100 + i, area=1e3, iscrowd=0) for i, extra in enumerate(extras)]
    always = imgnet.load(detector.path, threshold=0).predict(files)
    found = [
        entry(i, name, p.box, score=score)
        for i, p in enumerate(always)
        for name, score in p.probabilities.items()
    ]
    with contextlib.redirect_stdout(io.StringIO()):
        truth = coco.COCO()
        truth.dataset = {
            "info": {},
            "images": [{"id": i} for i in range(80)],
            "categories": [{"id": i} for i in range(4)],
            "annotations": objects,
        }
        truth.createIndex()
        reference = cocoeval.COCOeval(truth, truth.loadRes(found), "bbox")
        reference.evaluate(), reference.accumulate(), reference.summarize()
    metrics = detector.model.evaluate(folder)
    assert 0.1 < metrics["map50_95"] < metrics["map50"] < 0.95
    assert [metrics["map50_95"], metrics["map50"]] == pytest.approx(reference.stats[:2], abs=1e-4)
    pairs = list(zip(detector.model.predict(files), truths, strict=True))
    assert metrics["accuracy"] == np.mean([(p.label or "") == name for p, (name, _) in pairs])
    overlaps = [iou(p.box, box) if p.box else 0 for p, (name, box) in pairs if name]
    assert metrics["mean_iou"] == pytest.approx(np.mean(overlaps), abs=1e-3)


@given(seed=st.integers(0, 999), tall=st.booleans(), turn=st.booleans(), zoom=st.floats(0, 0.5))
def test_augmentation_moves_boxes_with_their_images_and_keeps_them_whole(seed, tall, turn, zoom):
    height, width = 96 if tall else 64, 64
    random = np.random.default_rng(seed)
    pixels, boxes = np.zeros((12, height, width, 1), np.uint8), []
    for image in pixels:
        (y0, y1), (x0, x1) = (
            np.sort(random.integers(2, side - 6, 2)) + np.array([0, 5]) for side in (height, width)
        )
        image[y0:y1, x0:x1] = 255
        boxes.append([x0 / width, y0 / height, x1 / width, y1 / height])
    options = {"flip": True, "turn": turn, "shift": 0.5, "zoom": zoom, "jitter": 0, "seed": seed}
    images, moved = core.augment(torch.from_numpy(pixels), torch.tensor(boxes, dtype=torch.float32), options)
    for image, box, before in zip(images[:, 0].numpy(), moved, pixels, strict=True):
        drawn = Image.fromarray(image > 0.5).getbbox()
        np.testing.assert_allclose(box * torch.tensor([width, height] * 2), drawn, atol=1.01)
        assert (image > 0.5).sum() > 0.25 * (before > 0).sum()


def test_the_shell_prints_and_draws_boxes(detector, scenes):
    files = [scenes / "test" / f"{number}.jpg" for number in (1000, 1003)]
    found, nothing = map(
        json.loads, cli("predict", detector.path, *files, "--json", "--draw", "drawn").stdout.splitlines()
    )
    assert found["box"] == pytest.approx(detector.model.predict(files)[0].box, abs=0.06)
    assert (nothing["label"], nothing["box"]) == (None, None)
    x0, _, x1, y1 = found["box"]
    edge = np.asarray(Image.open("drawn/1000.jpg"), int)[
        int(y1) - 1 : int(y1) + 2, int(x0) + 5 : int(x1) - 5, 1
    ]
    assert edge.max(0).mean() > 160
    table = cli("predict", detector.path, "drawn", "--csv", "--draw", "drawn").stdout
    assert table.startswith("path,label,confidence,x0,y0,x1,y1\n")
    assert len(list(Path("drawn").iterdir())) == 4


def test_a_video_is_labelled_and_spelt(detector):
    cv2 = pytest.importorskip("cv2", exc_type=ImportError)
    shown = [name for name in ("a", None, "a", "spa", "b") for _ in range(7)]
    writer = cv2.VideoWriter("signs.avi", cv2.VideoWriter.fourcc(*"MJPG"), 10, (160, 120))
    for name in shown:
        writer.write(scene(name, 7000)[0][..., ::-1].copy())
    writer.release()
    assert cli("predict", detector.path, "signs.avi", "--spell", "--draw", "drawn").stdout == "aa b\n"
    assert cv2.VideoCapture("drawn/signs.mp4").get(cv2.CAP_PROP_FRAME_COUNT) == len(shown)
    rows = map(json.loads, cli("predict", detector.path, "signs.avi", "--json").stdout.splitlines())
    assert [(row["frame"], row["label"]) for row in rows] == list(enumerate(shown))


@pytest.mark.parametrize(
    ("frames", "text"),
    [
        ("a" * 60, "a"),
        ("a" * 9 + "b" + "a" * 30, "a"),
        ("abc" * 20, ""),
        ("a" * 20 + "b" * 20 + "<" * 20, "a"),
        ("?" * 40, ""),
    ],
)
def test_only_steady_letters_are_typed(frames, text):
    speller = Speller()
    for number, letter in enumerate(frames):
        speller.add("del" if letter == "<" else letter, 0.3 if letter == "?" else 0.9, number / 30)
    assert speller.text == text


def test_one_class_from_an_earlier_detector_repeats_bit_for_bit(detector):
    folder = write_scenes(Path("one"), 20, names=["b"])
    runs = [imgnet.train(folder, weights=detector.path, epochs=1, device="cpu") for _ in range(2)]
    assert runs[0].model.classes == ["b"]
    assert runs[0].config["size"] == "128x128"
    assert same_weights(*(run.path for run in runs))
    assert imgnet.train(folder, out=runs[0].path, resume=True).history == runs[0].history


def test_the_classic_recipe_keeps_its_classes_and_split(device):
    folder = write_scenes(Path("signs"), 150, names=list(COLOURS))
    run = imgnet.train(folder, recipe="asl-classic", size=176, epochs=12, batch_size=15, device=device)
    assert run.model.classes == ["spa", "del", *"abcdefghijklmnopqrstuvwxyz"]
    assert Counter(row["split"] for row in read_csv(run.path / "split.csv")) == {
        "train": 105,
        "val": 30,
        "test": 15,
    }
    assert run.metrics["test"]["accuracy"] > 0.9
    assert run.metrics["test"]["mean_iou"] > 0.65
    assert load_file(run.path / "model.safetensors")["reader.output.weight"].shape[0] == 28


def test_the_classic_net_matches_its_twin(device):
    ours = imgnet.models.BoxNet(3, 416, 416, 28, init="he").to(device)
    twin = twins.BoxNet(3, 416, 416, 28).to(device)
    twin.load_state_dict(ours.state_dict())
    coarse = torch.randn(3, 3, 52, 52, generator=torch.Generator().manual_seed(0))
    images = torch.nn.functional.interpolate(coarse, 416, mode="bilinear").to(device)
    outputs = [ours(images), torch.cat(twin(images), 1)]
    torch.testing.assert_close(*outputs, rtol=1e-4, atol=1e-4)
    for output in outputs:
        (output[:, 2].sum() + output[:, -4:].square().sum()).backward()
    for name, weight in ours.named_parameters():
        expected = twin.get_parameter(name).grad
        assert (weight.grad - expected).norm() < 0.01 * expected.norm(), name


@pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
def test_a_replayed_step_trains_a_detector_as_a_launched_one(scenes):
    options = SMALL | {"weights": scenes / "start.safetensors", "epochs": 1, "lr": 1e-4, "precision": "fp32"}
    replayed, launched = (
        imgnet.train(scenes, cuda_graph=replay, **options).history[-1] for replay in (True, False)
    )
    assert replayed["train_loss"] == pytest.approx(launched["train_loss"], rel=0.02)


def test_a_change_of_light_does_not_make_a_hand_unfamiliar_but_a_pet_is(shared, hub_weights):
    hub_weights("timm/mobilenetv3_large_100.ra_in1k")
    model = imgnet.train(
        shared / "asl/valid",
        size=256,
        crop=128,
        epochs=6,
        val_fraction=0.25,
        report=False,
    ).model
    hands = np.stack(
        [np.asarray(Image.open(file).resize((256, 256))) for file in sorted(shared.glob("asl/test/*.jpg"))]
    )
    noise = np.random.default_rng(0).normal(0, 2, hands.shape)
    pets = sorted(shared.glob("dogscats/*.jpg"))[::8]
    images = [*np.clip(0.3 * hands + noise, 0, 255).astype(np.uint8), *pets]

    def presence():
        return np.array([sum(found.probabilities.values()) for found in model.predict(images)])

    gated = presence()
    ungated = {"familiarity.slope": torch.tensor(0), "familiarity.bias": torch.tensor(20)}
    model.load_state_dict(model.to_torch().state_dict() | ungated)
    turned_away = gated < 0.5 * presence()
    assert turned_away[: len(hands)].mean() < 0.05
    assert turned_away[len(hands) :].mean() > 0.7


@torch.no_grad()
def test_the_dinov2_reader_agrees_with_its_twin(device):
    options = {"reader": "dinov2", "crop": 32, "views": "mirrored"}
    ours, twin = imgnet.models.Detector(3, 64, 96, 4, **options), twins.Detector(3, 64, 96, 4, **options)
    twin.load_state_dict(ours.state_dict())
    images = torch.randn(3, 3, 64, 96, generator=torch.Generator().manual_seed(0))
    actual = ours.to(device).eval()(images.to(device)).cpu()
    torch.testing.assert_close(actual, torch.cat(twin.eval()(images), 1), rtol=1e-3, atol=1e-4)
