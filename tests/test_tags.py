"""Several labels an image."""

import json
from pathlib import Path

import imgnet
import numpy as np
import onnxruntime
import pytest
from helpers import PREDICTORS, read_csv, run, run_onnx_example, same_weights, settled_timm_model
from PIL import Image
from safetensors.torch import save_file

TAGS = ["blue", "green", "red"]


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """Each tag brightens its own colour. A few of the marks are wrong, so that no score is perfect."""
    folder, random, rows = tmp_path_factory.mktemp("tags"), np.random.default_rng(0), []
    for number in range(300):
        shown = random.random(3) < [0.5, 0.15, 0.3]
        pixels = random.integers(0, 100, (32, 32, 3)) + 120 * shown[::-1]
        Image.fromarray(pixels.astype(np.uint8)).save(folder / f"{number}.png")
        marks = shown ^ (random.random(3) < 0.05)
        rows.append(f"{number},{number % 7},{','.join(map(str, marks.astype(int)))}\n")
    (folder / "marks.csv").write_text(f"id,day,{','.join(TAGS)}\n" + "".join(rows))
    return folder


@pytest.fixture(scope="module")
def tagger(data, tmp_path_factory):
    return imgnet.train(
        data,
        label_column=TAGS,
        model="mobilenetv3",
        val_fraction=0.2,
        out=tmp_path_factory.mktemp("tagger"),
        epochs=2,
        verbose=False,
    )


def test_tags_are_learnt_and_scored(tagger, data):
    rows = [row for row in read_csv(tagger.path / "split.csv") if row["split"] == "val"]
    found = tagger.model.predict([row["path"] for row in rows])
    precisions, f1s = [], []
    for tag in TAGS:
        truth = np.array([tag in row["label"] for row in rows])
        ranked = truth[np.argsort([-each.probabilities[tag] for each in found], kind="stable")]
        precisions.append(np.mean([ranked[: rank + 1].mean() for rank in np.flatnonzero(ranked)]))
        given = np.array([tag in each.tags for each in found])
        f1s.append(2 * (given & truth).sum() / (given.sum() + truth.sum()))
    scores = tagger.metrics["val"]
    assert (scores["map"], scores["f1"]) == pytest.approx((np.mean(precisions), np.mean(f1s)), abs=5e-3)
    assert (tagger.model.task, scores["f1"] > 0.75) == ("tag", True)
    assert "mean average precision" in (tagger.path / "report.html").read_text()
    assert tagger.model.evaluate(data, label_column=TAGS)["unseen"]["map"] == pytest.approx(
        scores["map"], abs=5e-3
    )


def test_every_interface_gives_the_same_tags(tagger, data):
    files = [data / f"{number}.png" for number in range(40)]
    found = tagger.model.predict(files)
    assert {len(each.tags) for each in found} >= {0, 1, 2}
    assert [each.label for each in found] == [next(iter(each.tags), None) for each in found]
    for command in PREDICTORS.values():
        rows = map(json.loads, run(*command, tagger.path, *files, "--json").stdout.splitlines())
        assert [row["tags"] for row in rows] == [each.tags for each in found]
    Path("sample.csv").write_text("id,tags\n" + "".join(f"{number},red blue\n" for number in range(40)))
    lines = run(*PREDICTORS["binary"], tagger.path, *files, "--like=sample.csv").stdout.splitlines()
    assert [line.partition(",")[2].split() for line in lines[1:]] == [sorted(each.tags) for each in found]
    tagger.model.export("whole.onnx", with_resize=True)
    some = sorted(data.glob("1?.png"))
    assert [row["tags"] for row in run_onnx_example("whole.onnx", some)] == [
        each.tags for each in tagger.model.predict(some)
    ]
    tagger.model.export("tags.onnx")
    [exported] = onnxruntime.InferenceSession("tags.onnx").run(
        None, {"images": tagger.model.preprocess(files)}
    )
    np.testing.assert_allclose(exported, [list(each.probabilities.values()) for each in found], atol=1e-3)


def test_pretrained_weights_serve_and_the_run_resumes(data):
    save_file(settled_timm_model("resnet18").state_dict(), "start.safetensors")
    options = {
        "weights": "start.safetensors",
        "label_column": TAGS,
        "size": 32,
        "epochs": 1,
        "device": "cpu",
        "report": False,
    }
    first, second = (imgnet.train(data, **options) for _ in range(2))
    assert first.history[0]["val_map"] > 0.6
    (second.path / "metrics.json").unlink()
    assert same_weights(imgnet.train(data, out=second.path, resume=True).path, first.path)
