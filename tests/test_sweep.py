"""Sweeps over options and seeds."""

import statistics
from pathlib import Path

import imgnet
import pytest
from helpers import cli, random_arrays, read_csv
from imgnet.progress import LineReporter
from PIL import Image

OPTIONS = {"model": "mlp", "size": 8, "epochs": 2, "device": "cpu"}


def test_a_sweep_summarises_the_runs_that_train_would_make():
    data = random_arrays(120)
    result = imgnet.sweep(data, {"hidden": [4, [6, 5]], "size": [4, 8]}, repeats=2, seed=3, **OPTIONS)
    assert [(row["hidden"], row["size"]) for row in result.rows] == [
        ([4], "4x4"),
        ([4], "8x8"),
        ([6, 5], "4x4"),
        ([6, 5], "8x8"),
    ]
    losses = [
        imgnet.train(data, hidden=[6, 5], seed=seed, **OPTIONS).metrics["val"]["loss"] for seed in (3, 4)
    ]
    assert result.rows[3]["val_loss"] == statistics.fmean(losses)
    assert result.rows[3]["val_loss_std"] == statistics.stdev(losses)


def test_a_sweep_continues_after_an_interruption(monkeypatch):
    started = []

    def stop_at_the_third(self, text):
        if text.startswith("run "):
            started.append(text[:7])
            if len(started) == 3:
                raise KeyboardInterrupt

    monkeypatch.setattr(LineReporter, "message", stop_at_the_third)
    with pytest.raises(KeyboardInterrupt, match="same command"):
        imgnet.sweep(random_arrays(), {"hidden": [4, 5]}, repeats=2, **OPTIONS)
    result = imgnet.sweep(random_arrays(), {"hidden": [4, 5]}, repeats=2, **OPTIONS)
    assert started == ["run 1/4", "run 2/4", "run 3/4", "run 3/4", "run 4/4"]
    assert [row["runs"] for row in result.rows] == [2, 2]
    with pytest.raises(imgnet.ImgnetError, match="other data"):
        imgnet.sweep(random_arrays(seed=1), {"hidden": [4]}, out=result.path, **OPTIONS)


def test_the_command_writes_a_table_a_csv_and_a_plot(photos):
    result = cli(
        "sweep", photos, "--model=mlp", "--epochs=1", "--vary", "hidden=8,[10,5]", "--repeats=2", "--out=out"
    )
    assert [line.split()[0] for line in result.stdout.splitlines()] == ["hidden", "8", "[10,5]"]
    assert [row["hidden"] for row in read_csv("out/sweep.csv")] == ["8", "[10,5]"]
    assert Image.open("out/sweep.png").size == (1000, 400)


def test_a_bad_value_stops_a_sweep_before_it_starts():
    with pytest.raises(imgnet.UsageError, match="hidden must be"):
        imgnet.sweep(random_arrays(), {"hidden": [4, "wide"]}, **OPTIONS)
    assert not Path("runs").exists()
