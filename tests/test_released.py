"""Runs written by released versions, in tests/released, still open, predict alike and resume."""

import json
import shutil
from pathlib import Path

import imgnet
import pytest
from helpers import random_arrays, same_weights
from seeded_files import copy_run, write_data

RELEASED = Path(__file__).with_name("released")


@pytest.mark.parametrize("folder", [RELEASED / "1", RELEASED / "2"], ids=lambda folder: folder.name)
def test_a_released_run_predicts_and_resumes(folder):
    predictions = imgnet.load(folder).predict(random_arrays()[0][:4])
    expected = json.loads((folder / "probabilities.json").read_text())
    assert [prediction.probabilities["1"] for prediction in predictions] == pytest.approx(expected, abs=1e-5)
    shutil.copytree(folder, "out")
    assert len(imgnet.train(random_arrays(), out="out", resume=True).history) == 3
    assert same_weights("out", folder)


@pytest.mark.parametrize("folder", sorted((RELEASED / "0.3.0").iterdir()), ids=lambda folder: folder.name)
def test_every_model_stopped_in_mid_epoch_by_0_3_0_ends_as_it_did_there(folder):
    copy_run(folder, "out")
    expected = json.loads((folder / "expected.json").read_text())
    model = imgnet.load("out", device="cpu", precision="fp32")
    files = write_data("data", model.input_shape[1], expected["stopped"][0]["box"] is not None)

    def check(model, wanted, tolerance):
        for found, pinned in zip(model.predict(files), wanted, strict=True):
            assert found.probabilities == pytest.approx(pinned["probabilities"], abs=tolerance)
            assert found.box == (pinned["box"] and pytest.approx(pinned["box"], abs=100 * tolerance))

    check(model, expected["stopped"], 1e-5)
    model.save("saved.safetensors")
    check(imgnet.load("saved.safetensors", device="cpu", precision="fp32"), expected["stopped"], 1e-5)
    run = imgnet.train("data", out="out", resume=True, report=False)
    check(run.model, expected["resumed"], 2e-3)
    for row, pinned in zip(run.history, expected["history"], strict=True):
        assert {name: row[name] for name in pinned} == pytest.approx(pinned, rel=2e-3)
    leaks = (
        "p0_0.png,cat,train" in (folder / "split.csv").read_text()
        or "p0_1.png,dog,train" in (folder / "split.csv").read_text()
    )
    assert any("copies of training images" in warning for warning in run.metrics["warnings"]) == leaks
