"""Heads on pretrained features: what their cross-validation claims, and what comes with them."""

import json
from pathlib import Path

import imgnet
import numpy as np
import pytest
import torch
from helpers import PREDICTORS, cli, noisy, read_csv, run, settled_timm_model, write_colours, write_images
from lxml import html
from PIL import Image
from safetensors.torch import load_file, save_file

SMALL = {"size": 32, "epochs": 0, "device": "cpu", "verbose": False, "report": False}


@pytest.fixture(scope="module")
def weights(tmp_path_factory):
    path = tmp_path_factory.mktemp("weights") / "model.safetensors"
    save_file(settled_timm_model("mobilenetv3_large_100").state_dict(), path)
    return path


def tinted(labels, seed, strength=6):
    """Blotchy images in which each class has a little more of one colour."""
    random = np.random.default_rng(seed)
    coarse = random.normal(120, 30, (len(labels), 8, 8, 3)) + strength * np.eye(3)[labels][:, None, None]
    return coarse.clip(0, 255).astype(np.uint8).repeat(4, 1).repeat(4, 2), np.asarray(labels)


def labels_of(predictions):
    return np.array([int(found.label) for found in predictions])


@pytest.mark.parametrize("options", [{}, {"exemplars": 100}, {"head": "linear"}], ids=str)
def test_cross_validation_foretells_the_score_on_new_images(weights, options):
    strength = 15 if "head" in options else 6  # a linear head sees only the last stage
    data = {"train": tinted(np.arange(600) % 3, 0, strength), "test": tinted(np.arange(900) % 3, 1, strength)}
    done = imgnet.train(data, weights=weights, **SMALL, **options)
    val, test = done.metrics["val"], done.metrics["test"]
    assert (val["count"], val["cross_validated"]) == (600, True)
    assert 0.5 < test["accuracy"] < 0.95
    for claimed in (val["accuracy"], val["strict_accuracy"]):
        assert claimed == pytest.approx(test["accuracy"], abs=0.06)
    confidences = [found.confidence for found in done.model.predict(data["test"][0])]
    assert np.mean(confidences) == pytest.approx(test["accuracy"], abs=0.06)
    assert {row["split"] for row in read_csv(done.path / "split.csv")} == {"train", "test"}


def test_left_out_predictions_are_those_of_a_fit_without_the_image(weights):
    """With too few images to tune by, the usual settings hold, and a refit can be compared."""
    pixels, labels = tinted(np.arange(18) % 3, 0, strength=15)
    done = imgnet.train((pixels, labels), weights=weights, **SMALL)
    rows = torch.from_numpy(done.model.embed(pixels)).double()
    sharpness = load_file(done.path / "model.safetensors")["readout.sharpness"]
    kernel, targets = torch.exp(sharpness * (rows @ rows.T - 1)), torch.eye(3).double()[labels] - 1 / 3
    logits, table = [], read_csv(done.path / "predictions.csv")
    for i in range(18):
        rest = torch.arange(18) != i
        fitted = torch.linalg.solve(kernel[rest][:, rest] + 0.02 * torch.eye(17), targets[rest])
        logits.append(kernel[i, rest] @ fitted)
    assert [int(row["prediction"]) for row in table] == torch.stack(logits).argmax(1).tolist()
    # Calibration scales them all by one factor.
    confidences = (torch.linspace(0, 20, 4001)[:, None, None] * torch.stack(logits)).softmax(2).amax(2)
    assert (confidences - torch.tensor([float(row["confidence"]) for row in table])).abs().amax(
        1
    ).min() < 2e-3


@pytest.mark.parametrize("options", [{}, {"epochs": 2, "keep": "last"}], ids=["frozen", "tuned"])
def test_labels_that_mean_nothing_score_as_guessing(weights, options):
    data = tinted(np.arange(900) % 3, 0, strength=0)
    val = imgnet.train(data, weights=weights, **SMALL | options).metrics["val"]
    assert val["count"] == (180 if options else 900)
    assert val["accuracy"] < 1 / 3 + 2.5 * (0.22 / val["count"]) ** 0.5


@pytest.mark.parametrize(
    "options", [{}, {"val_fraction": 0.3}, {"val_fraction": 0.3, "exemplars": 200}], ids=str
)
def test_bursts_flatter_the_score_but_not_the_strict_one(hub_weights, options):
    """A burst's images share their colours, and so their label, which nothing else tells."""
    random = np.random.default_rng(0)
    colours = random.integers(30, 220, (60, 4, 3))
    pixels = np.stack(
        [palette[random.permutation(256).reshape(16, 16) % 4] for palette in colours for _ in range(6)]
    )
    data = pixels.astype(np.uint8).repeat(8, 1).repeat(8, 2), np.arange(360) // 6 % 3
    weights = hub_weights("timm/mobilenetv3_large_100.ra_in1k")
    done = imgnet.train(data, weights=weights, **SMALL | {"size": 128, "report": True}, **options)
    assert done.metrics["val"]["accuracy"] > 0.85
    assert done.metrics["val"]["strict_accuracy"] < 0.7
    assert "strict accuracy" in done.summary
    assert "strict validation accuracy" in (done.path / "report.html").read_text()
    assert any("look-alikes" in warning for warning in done.metrics["warnings"])


def test_a_group_is_left_out_whole(weights):
    random = np.random.default_rng(0)
    for group, colour in enumerate(random.integers(40, 215, (16, 3))):
        Path("data", str(group % 2)).mkdir(parents=True, exist_ok=True)
        for i in range(30):
            pixels = (colour + random.integers(-40, 40, (8, 8, 3))).astype(np.uint8)
            Image.fromarray(pixels).save(f"data/{group % 2}/g{group}_{i}.png")
    apart, together = (
        imgnet.train("data", weights=weights, group=group, **SMALL) for group in ("none", r"g\d+")
    )
    assert apart.metrics["val"]["accuracy"] > 0.9 > 0.75 > together.metrics["val"]["accuracy"]


def test_one_image_a_class_trains_but_claims_no_score(weights):
    data = write_colours("data", {"blue": 1, "green": 1, "red": 1})
    done = imgnet.train(data, weights=weights, **SMALL | {"report": True})
    assert "val" not in done.metrics
    assert "can be cross-validated" in done.metrics["warnings"][-1]
    new = write_images("new", ["a.png"], "red") / "a.png"
    assert done.model.predict(new)[0].label == "red"


def test_a_rare_class_is_found_as_often_as_a_common_one(weights):
    data = {"train": tinted([0] * 970 + [1] * 30, 0, 10), "test": tinted(np.arange(600) % 2, 1, 10)}
    balanced, plain = (imgnet.train(data, weights=weights, balance=on, **SMALL) for on in (True, False))
    recall = balanced.metrics["test"]["recall"]
    assert min(recall.values()) > 0.75
    assert plain.metrics["test"]["recall"]["1"] < recall["1"] - 0.15


def test_wrong_labels_are_listed_first_and_once(weights):
    data = write_colours("data", {"blue": 40, "red": 40})
    write_images(data, ["blue/wrong1.png", "blue/wrong2.png"], "red")
    (data / "blue/wrong1 copy.png").write_bytes((data / "blue/wrong1.png").read_bytes())
    done = imgnet.train(data, weights=weights, **SMALL | {"report": True})
    rows = read_csv(done.path / "suspects.csv")
    assert list(rows[0]) == ["path", "label", "suggested", "confidence"]
    assert sorted((Path(row["path"]).name[:6], row["label"], row["suggested"]) for row in rows) == [
        ("wrong1", "blue", "red"),
        ("wrong2", "blue", "red"),
    ]
    page = html.fromstring((done.path / "report.html").read_text())
    assert len(page.xpath("//h2[text()='Labels to check']/following-sibling::div[1]/figure")) == 2


@pytest.mark.parametrize("options", [{}, {"epochs": 1, "keep": "last"}], ids=["frozen", "tuned"])
def test_images_of_another_kind_are_unfamiliar(weights, options, trained):
    done = imgnet.train(tinted(np.arange(300) % 3, 0), weights=weights, **SMALL | options)
    assert np.mean([found.familiar for found in done.model.predict(tinted(np.arange(300) % 3, 1)[0])]) > 0.95
    Image.fromarray(tinted([0], 2)[0][0]).save("usual.png")
    Image.fromarray((np.indices((32, 32)).sum(0) // 2 % 2 * 255).astype(np.uint8)).save("stripes.png")
    for command in PREDICTORS.values():
        result = run(*command, done.path, "usual.png", "stripes.png", "--json")
        assert [json.loads(line)["familiar"] for line in result.stdout.splitlines()] == [True, False]
        assert "1 of the 2 images are unlike" in result.stderr
    assert trained.model.predict("stripes.png")[0].familiar is None


@pytest.mark.parametrize(("classes", "name"), [(2, "0"), (2, "1"), (3, "1")])
def test_a_recall_goal_holds_on_new_images(weights, classes, name):
    data = {"train": tinted(np.arange(900) % classes, 0, 4), "test": tinted(np.arange(1200) % classes, 1, 4)}
    done = imgnet.train(data, weights=weights, recall={name: 0.95}, **SMALL | {"report": True})
    assert 0.95 <= done.metrics["val"]["recall"][name] < 0.97
    found = labels_of(imgnet.load(done.path).predict(data["test"][0]))[data["test"][1] == int(name)]
    assert np.mean(found == int(name)) == pytest.approx(done.metrics["test"]["recall"][name])
    assert done.metrics["test"]["recall"][name] == pytest.approx(0.95, abs=0.035)
    assert done.metrics["precision_recall"][name]["chosen"][0] == pytest.approx(
        np.mean(found == int(name)), abs=1e-4
    )
    assert "Precision against recall" in (done.path / "report.html").read_text()


@pytest.mark.parametrize(
    ("goal", "message"),
    [
        ("green=0.9", "the classes are blue, red"),
        ("red=95", "share up to 1"),
        (["red=0.9", "blue=0.9"], "one class"),
    ],
)
def test_a_recall_goal_that_cannot_be_meant_is_refused(photos, goal, message):
    with pytest.raises(imgnet.UsageError, match=message):
        imgnet.train(photos, model="mlp", recall=goal)


def test_embeddings(weights, photos, trained):
    files = sorted(photos.rglob("*.*"))
    done = imgnet.train(photos, weights=weights, **SMALL)
    for model in (done.model, trained.model):
        rows = model.embed(files)
        assert (rows.dtype, len(rows), model.embed([]).shape) == (np.float32, 120, (0, rows.shape[1]))
        np.testing.assert_allclose(np.linalg.norm(rows, axis=1), 1, atol=1e-5)
        nearest = (rows @ rows.T - np.eye(120)).argmax(1)
        assert [files[i].parent for i in nearest] == [file.parent for file in files]

    Path("broken.jpg").write_text("no image")
    for _ in range(2):
        result = cli("embed", done.path, photos, "broken.jpg", "--out", "rows.npz")
        assert (result.returncode, "broken.jpg" in result.stderr) == (1, True)
    with np.load("rows.npz") as saved:
        np.testing.assert_allclose(saved["embeddings"], done.model.embed(list(saved["paths"])), atol=1e-5)
        assert sorted(map(Path, saved["paths"])) == files
    np.savez("mine.npz", paths=[], embeddings=[])
    before = Path("mine.npz").read_bytes()
    assert cli("embed", done.path, photos, "--out", "mine.npz").returncode == 1
    assert Path("mine.npz").read_bytes() == before


def test_sorting_copies_and_never_overwrites_or_leaves_its_folder():
    images = np.stack([noisy("red" if i < 10 else "blue", i) for i in range(20)])
    done = imgnet.train((images, ["../red"] * 10 + [".."] * 10), model="mlp", epochs=30, report=False)
    write_images("new", ["a/1.png", "b/1.png"], "red"), write_images("new", ["2.png"], "blue")
    Path("sorted/..%2Fred").mkdir(parents=True)
    Path("sorted/..%2Fred/1.png").write_text("mine")
    for _ in range(2):
        assert cli("predict", done.path, "new", "--sort", "sorted").returncode == 0
    assert {str(file): file.read_bytes() for file in Path("sorted").rglob("*.png")} == {
        "sorted/..%2Fred/1.png": b"mine",
        "sorted/..%2Fred/1-2.png": Path("new/a/1.png").read_bytes(),
        "sorted/..%2Fred/1-3.png": Path("new/b/1.png").read_bytes(),
        "sorted/%2E%2E/2.png": Path("new/2.png").read_bytes(),
    }
