"""How high `transfer` climbs, with the real pretrained nets."""

import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import imgnet
import numpy as np
import onnxruntime
import pytest
from helpers import PREDICTORS, cli, run, same_weights, write_colours
from PIL import Image

MOBILENET, DINO = "timm/mobilenetv3_large_100.ra_in1k", "timm/vit_small_patch14_dinov2.lvd142m"
QUIET = {"device": "cpu", "verbose": False, "report": False}


@pytest.fixture(autouse=True)
def _weights(hub_weights):
    hub_weights(MOBILENET), hub_weights(DINO)


def rungs_of(done):
    return [(rung["name"], rung["kept"]) for rung in done.metrics["rungs"]]


def specks(count, side):
    """Noise, in which the second class has fine stripes that a smaller copy blurs away."""
    pixels = (
        np.random.default_rng(0).integers(60, 190, (count, side // 8, side // 8, 3)).repeat(8, 1).repeat(8, 2)
    )
    pixels[1::2, :, ::2] += 12
    pixels[1::2, :, 1::2] -= 12
    return pixels.astype(np.uint8), np.arange(count) % 2


def test_easy_data_stops_at_the_first_rung():
    done = imgnet.train(write_colours("data", {"blue": 20, "red": 20}, (64, 64)), **QUIET)
    assert rungs_of(done) == [("mobilenetv3 at 126x126", True)]
    assert (done.config["model"], done.config["epochs"]) == ("mobilenetv3", 0)


def test_a_slower_model_that_gains_nothing_is_dropped():
    pixels = specks(120, 64)[0][::2]
    done = imgnet.train((pixels, np.arange(60) % 2), size=56, **QUIET)
    assert rungs_of(done) == [("mobilenetv3 at 56x56", True), ("dinov2 + mobilenetv3 at 56x56", False)]
    assert all(rung["milliseconds"] > 0 for rung in done.metrics["rungs"])


def test_the_stronger_backbone_is_kept_where_it_gains_and_its_config_repeats_the_run(shared):
    for file in sorted(shared.glob("dogscats/*.jpg"))[::4]:
        Path("pets", file.name[:3]).mkdir(parents=True, exist_ok=True)
        shutil.copy(file, Path("pets", file.name[:3]))
    done = imgnet.train("pets", size=70, epochs=0, **QUIET)
    assert rungs_of(done) == [("mobilenetv3 at 70x70", False), ("dinov2 + mobilenetv3 at 70x70", True)]
    assert done.metrics["val"]["accuracy"] == done.metrics["rungs"][1]["accuracy"] > 0.85
    again = imgnet.train("pets", config=done.path / "config.json", **QUIET)
    assert (len(again.metrics["rungs"]), same_weights(done.path, again.path)) == (1, True)

    adapted = imgnet.train(
        write_colours("three", {"blue": 9, "green": 9, "red": 9}), weights=done.path, **QUIET
    )
    assert (adapted.config["partner"], adapted.metrics["val"]["accuracy"]) == ("mobilenetv3", 1)


def test_time_buys_more_pixels():
    for i, (image, label) in enumerate(zip(*specks(48, 448), strict=True)):
        Path("data", str(label)).mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(f"data/{label}/{i}.png")
    default, timed = (
        imgnet.train("data", model="mobilenetv3", **options, **QUIET) for options in ({}, {"time": 900})
    )
    assert rungs_of(default) == [("mobilenetv3 at 224x224", True)]
    assert rungs_of(timed)[1] == ("mobilenetv3 at 336x336", True)
    assert timed.model.input_shape == (3, 336, 336)
    [kept] = (rung for rung in timed.metrics["rungs"] if rung["kept"])
    assert timed.metrics["val"]["strict_accuracy"] == kept["strict_accuracy"]
    assert timed.model.evaluate("data", verbose=False)["training_images"] == 48


def test_too_little_time_stops_at_a_head_on_fewer_images():
    pixels = np.random.default_rng(0).integers(0, 256, (400, 56, 56, 3), np.uint8)
    done = imgnet.train((pixels, np.arange(400) % 2), size=56, time=0.01, **QUIET)
    assert (len(done.metrics["rungs"]), done.config["head_images"], done.config["epochs"]) == (1, 200, 0)


def test_offline_it_goes_on_with_the_weights_that_it_has(hub_weights):
    cached = hub_weights(MOBILENET).parents[2]
    shutil.copytree(cached, Path("hub", cached.name), symlinks=True)
    data = write_colours("data", {"a": 12, "b": 12}, (64, 64))
    result = cli("train", data, env=os.environ | {"HF_HUB_CACHE": "hub", "HF_HUB_OFFLINE": "1"})
    assert (result.returncode, "going on without dinov2" in result.stderr) == (0, True)


@pytest.mark.parametrize("moment", ["rung 1", "epoch 1/"])
def test_a_stopped_run_resumes_to_the_same_model(moment):
    data = write_colours("data", {"a": 40, "b": 40}, (64, 64))
    options = {"size": 42, "epochs": 3, "keep": "last", "device": "cpu"}
    command = [sys.executable, "-m", "imgnet", "train", data, "--out=out", "--no-report"]
    command += [f"--{name}={value}" for name, value in options.items()]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        next(line for line in process.stderr if line.startswith(moment))
        process.send_signal(signal.SIGTERM)
        process.stderr.read()
    assert process.returncode == 130
    assert run(*command, "--resume").returncode == 0
    unbroken = imgnet.train(data, report=False, **options)
    assert same_weights("out", unbroken.path)
    assert json.loads(Path("out/metrics.json").read_text())["val"] == unbroken.metrics["val"]
    assert Path("out/suspects.csv").read_text() == (unbroken.path / "suspects.csv").read_text()
    assert not Path("out/features.partial.safetensors").exists()


@pytest.mark.parametrize("model", ["mobilenetv3", "dinov2"])
def test_fine_tuning_does_not_first_fall_below_the_head(model, shared):
    done = imgnet.train(shared / "dogscats", model=model, size=70, epochs=1, steps=12, **QUIET)
    head, tuned = (row["val_accuracy"] for row in done.history)
    assert tuned > head - 0.07  # three standard errors, on 160 images


def test_any_timm_model_works_by_name_but_only_in_python(hub_weights, photos):
    name = "timm/mobilenetv3_small_100.lamb_in1k"
    hub_weights(name)
    done = imgnet.train(photos, weights=name, size=64, epochs=1, keep="last", device="cpu")
    assert (done.config["timm_model"], done.metrics["val"]["accuracy"]) == ("mobilenetv3_small_100", 1)
    assert "Where it looked" in (done.path / "report.html").read_text()
    files = sorted(photos.rglob("1?.*"))
    found = imgnet.load(done.path).predict(files)
    assert [each.label for each in found] == [file.parent.name for file in files]
    assert cli("export", done.path).returncode == 0
    [exported] = onnxruntime.InferenceSession(done.path / "model.onnx").run(
        None, {"images": done.model.preprocess(files)}
    )
    np.testing.assert_allclose(exported, [list(each.probabilities.values()) for each in found], atol=1e-3)
    refusal = run(*PREDICTORS["binary"], done.path, files[0])
    assert (refusal.returncode, "mobilenetv3_small_100 runs only in Python" in refusal.stderr) == (1, True)
