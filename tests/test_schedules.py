"""How long a run lasts."""

import imgnet
import numpy as np
import torch
from helpers import Spy, random_arrays, same_weights

MLP = {"model": "mlp", "size": 8, "hidden": 16, "batch_size": 8, "device": "cpu", "verbose": False}


def test_steps_end_the_schedule_within_an_epoch():
    spy = Spy(192)
    result = imgnet.train(
        random_arrays(40), model=spy, batch_size=8, steps=12, val_fraction=0, lr=1, warmup=0
    )
    assert len(torch.cat(spy.batches)) == 96
    np.testing.assert_allclose([row["lr"] for row in result.history], [0, 7.5 / 12, 2.5 / 12, 0.5 / 12])


def test_time_is_recorded_as_steps_so_that_the_run_repeats_and_resumes():
    data = random_arrays(2000)
    first = imgnet.train(data, time=1.5, out="first", **MLP)
    assert first.config["steps"] > 0
    assert first.config["epochs"] == len(first.history) - 1 == -(-first.config["steps"] // 200)
    assert same_weights("first", imgnet.train(data, config="first/config.json").path)
    assert imgnet.train(data, time=1.5, out="first", resume=True, **MLP).config == first.config
    assert len(
        imgnet.train(data, config="first/config.json", epochs=first.config["epochs"] + 1).history
    ) > len(first.history)


def test_too_little_time_is_said(capsys):
    assert imgnet.train(random_arrays(40), time=1e-6, **MLP | {"verbose": True}).config["steps"] == 1
    assert "raise time" in capsys.readouterr().err


def test_patience_stops_after_the_best_epoch_for_good():
    data = random_arrays(200)
    result = imgnet.train(data, epochs=500, patience=3, out="out", **MLP)
    assert result.history[-1]["epoch"] == result.metrics["epoch"] + 3
    assert imgnet.train(data, out="out", resume=True).history == result.history


def test_validation_can_skip_epochs_but_not_the_last():
    result = imgnet.train(random_arrays(200), epochs=7, validate_every=3, **MLP)
    assert [row["epoch"] for row in result.history if row["val_loss"] is not None] == [0, 1, 4, 7]
    assert result.metrics["epoch"] in (1, 4, 7)
