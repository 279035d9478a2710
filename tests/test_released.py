"""Runs written by released versions, in tests/released/FORMAT_VERSION, still open."""

import json
import shutil
from pathlib import Path

import imgnet
import pytest
from helpers import random_arrays, same_weights

RUNS = sorted(Path(__file__).with_name("released").iterdir())


@pytest.mark.parametrize("folder", RUNS, ids=lambda folder: folder.name)
def test_a_released_run_predicts_and_resumes(folder):
    predictions = imgnet.load(folder).predict(random_arrays()[0][:4])
    expected = json.loads((folder / "probabilities.json").read_text())
    assert [prediction.probabilities["1"] for prediction in predictions] == pytest.approx(expected, abs=1e-5)
    shutil.copytree(folder, "out")
    assert len(imgnet.train(random_arrays(), out="out", resume=True).history) == 3
    assert same_weights("out", folder)
