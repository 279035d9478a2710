"""Whole runs, and what they leave in their folder."""

import json
import math
import threading
import time
from pathlib import Path

import imgnet
import numpy as np
import pytest
import torch
from helpers import COMMANDS, PLAIN, random_arrays, read_csv, same_weights, unresolved
from helpers import run as run_command
from imgnet.options import DECLARATIONS, recipe_names
from imgnet.tasks import shapes
from torch import nn

SMALL = {"model": "mlp", "hidden": [32], "size": 8, "verbose": False}


def noise_with_validation():
    return {"train": random_arrays(60), "val": random_arrays(40, seed=1), "test": random_arrays(30, seed=2)}


@pytest.mark.parametrize("precision", ["fp32", "bf16"])
def test_it_learns(photos, device, precision):
    run = imgnet.train_cpp(photos, epochs=3, batch_size=16, device=device, precision=precision)
    assert run.metrics["val"]["accuracy"] == 1
    assert run.history[-1]["val_loss"] < run.history[0]["val_loss"] / 2
    assert imgnet.load(run.path, device="cpu").evaluate(photos)["accuracy"] == 1


def test_the_convnet_learns_shapes(device):
    images, labels = shapes.generate(4000)
    run = imgnet.train((images, labels[:, 0]), model="convnet", size=40, channels=1, epochs=12, device=device)
    assert run.metrics["val"]["accuracy"] > 0.6


def test_the_run_folder(trained):
    assert sorted(path.name for path in trained.path.iterdir()) == [
        "checkpoint.safetensors",
        "config.json",
        "history.csv",
        "metrics.json",
        "model.safetensors",
        "predictions.csv",
        "skipped.csv",
        "split.csv",
        "trained_on.bin",
    ]
    config = json.loads((trained.path / "config.json").read_text())
    assert list(config) == list(DECLARATIONS)
    assert unresolved(config) == []
    assert config["threads"] > 0
    assert json.loads((trained.path / "metrics.json").read_text()) == trained.metrics
    rows = read_csv(trained.path / "history.csv")
    assert [{key: float(value) for key, value in row.items()} for row in rows] == trained.history
    assert [row["epoch"] for row in trained.history] == [0, 1, 2, 3, 4]
    assert trained.history[0]["val_loss"] == pytest.approx(math.log(2), abs=0.1)


def test_a_config_repeats_its_run(photos):
    first = imgnet.train_cpp(photos, epochs=2, lr=0.01, seed=5, device="cpu")
    again = imgnet.train_cpp(photos, config=first.path / "config.json")
    other = imgnet.train_cpp(photos, config=first.path / "config.json", seed=6)
    assert [run.path.name for run in (first, again, other)] == ["1", "2", "3"]
    assert same_weights(first.path, again.path)
    assert not same_weights(first.path, other.path)


def test_validation_picks_the_weights_and_test_data_picks_nothing(device):
    data = noise_with_validation()
    run = imgnet.train(data, epochs=12, lr=0.02, device=device, **SMALL)
    best = max(run.history[1:], key=lambda row: (row["val_balanced_accuracy"], -row["val_loss"]))
    assert run.metrics["epoch"] == best["epoch"]
    for split in ("val", "test"):
        scored = run.model.evaluate(data, split=split)
        assert scored == run.metrics[split] | {"loss": pytest.approx(run.metrics[split]["loss"], rel=1e-4)}
    other = imgnet.train(
        data | {"test": random_arrays(30, seed=9)}, epochs=12, lr=0.02, device=device, **SMALL
    )
    assert other.metrics["val"]["loss"] == pytest.approx(run.metrics["val"]["loss"], rel=1e-3)
    assert imgnet.train(data, epochs=12, lr=0.02, keep="last", **SMALL).metrics["epoch"] == 12


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"lr": [0.5, 0.25]}, [0.5, 0.25, 0.25, 0.25]),
        ({"lr": 0.5, "schedule": "constant"}, [0.5] * 4),
        ({"lr": 1, "schedule": "cosine"}, [0.9619, 0.6913, 0.3087, 0.0381]),
        ({"lr": 1, "schedule": "onecycle"}, [0.8333, 0.7353, 0.4412, 0.1471]),
    ],
)
def test_schedules(options, expected):
    run = imgnet.train(random_arrays(), epochs=4, **options, **SMALL)
    assert [row["lr"] for row in run.history[1:]] == pytest.approx(expected, abs=1e-4)


def test_an_existing_run_is_never_overwritten(photos, trained):
    before = {path: path.read_bytes() for path in trained.path.iterdir()}
    with pytest.raises(imgnet.ImgnetError, match="already holds a run"):
        imgnet.train_cpp(photos, out=trained.path, epochs=1)
    assert before == {path: path.read_bytes() for path in trained.path.iterdir()}


def test_a_loss_that_is_not_a_number_keeps_the_last_good_weights():
    with pytest.raises(imgnet.ImgnetError, match=r"(?s)stopped being a number in epoch 2.*lower lr"):
        imgnet.train(random_arrays(200), out="out", optimizer="sgd", lr=[0.01, 1000], batch_size=2, **SMALL)
    assert np.isfinite(imgnet.load("out").predict(random_arrays(1)[0])[0].confidence)


def test_a_dead_net_is_pointed_out(capsys):
    imgnet.train(random_arrays(600), model="mlp", hidden=[2, 2], size=8, lr=5, epochs=6)
    assert capsys.readouterr().err.count("units may be dead") == 1


def test_other_threads_run_while_it_trains(photos):
    options = {"epochs": 2, "size": 200, "batch_size": 2, "threads": 1, "device": "cpu", "verbose": False}
    worker = threading.Thread(target=imgnet.train_cpp, args=[photos], kwargs=options)
    start, turns = time.monotonic(), 0
    worker.start()
    while worker.is_alive():
        time.sleep(0.001)
        turns += 1
    assert Path("runs/1/metrics.json").exists()
    # Were the GIL held, this thread would get a turn only at the core's twenty callbacks a second.
    assert turns > 60 * (time.monotonic() - start)


def test_training_leaves_the_process_as_it_was():
    net = nn.Sequential(nn.Flatten(), nn.Dropout(), nn.Linear(192, 2))
    state, threads = torch.get_rng_state(), torch.get_num_threads()
    imgnet.train(random_arrays(), threads=threads + 1, epochs=1, dropout=0.5, **SMALL)
    imgnet.train(random_arrays(), model=net, size=8, epochs=1)
    assert torch.equal(state, torch.get_rng_state())
    assert threads == torch.get_num_threads()


def custom_net():
    torch.manual_seed(0)
    return nn.Sequential(
        nn.Conv2d(3, 4, 3),
        nn.BatchNorm2d(4),
        nn.ReLU(),
        nn.AdaptiveAvgPool2d(1),
        nn.Flatten(),
        nn.Dropout(0.1),
        nn.Linear(4, 2),
    )


def test_a_custom_module_trains_and_loads(photos, device):
    net = custom_net()
    net[0].bias.requires_grad_(False)
    run = imgnet.train(photos, model=net, size=16, epochs=6, batch_size=19, lr=0.05, device=device)
    assert run.metrics["val"]["accuracy"] == 1
    assert torch.equal(net[0].bias.cpu(), custom_net()[0].bias)

    model = imgnet.load(run.path, model=custom_net(), device=device)
    torch.testing.assert_close(model.to_torch().state_dict(), net.cpu().state_dict())
    assert model.predict(photos / "red/0.png")[0].label == "red"
    with pytest.raises(imgnet.ImgnetError, match=r"custom torch\.nn\.Module"):
        imgnet.load(run.path)
    with pytest.raises(imgnet.ImgnetError, match="does not suit this module"):
        imgnet.load(run.path, model=nn.Linear(3, 2))


def test_a_custom_module_gets_images_at_their_own_size(photos):
    assert imgnet.train(photos, model=custom_net(), epochs=1).config["size"] == "48x56"
    assert imgnet.train(random_arrays(), model=custom_net(), recipe="mlp", epochs=1).config["size"] == "8x8"


def test_the_binary_refuses_a_custom_run(photos):
    imgnet.train(photos, model=custom_net(), epochs=1, out="out")
    result = run_command(*COMMANDS["binary"], photos, "--out=out", "--resume")
    assert result.returncode == 2
    assert "custom torch.nn.Module" in result.stderr


def test_a_custom_module_repeats_its_run(photos):
    assert same_weights(
        *(imgnet.train(photos, model=custom_net(), epochs=2, device="cpu").path for _ in range(2))
    )


def test_a_custom_module_that_does_not_fit_the_data():
    with pytest.raises(imgnet.UsageError, match=r"returned shape \[2, 5\]"):
        imgnet.train(random_arrays(), model=nn.Sequential(nn.Flatten(), nn.Linear(192, 5)), size=8)
    with pytest.raises(RuntimeError, match="shapes cannot be multiplied"):
        imgnet.train(random_arrays(), model=nn.Sequential(nn.Flatten(), nn.Linear(7, 2)), size=8)


def test_arrays_in_any_common_form_train_alike():
    pixels, labels = random_arrays()
    forms = [
        (pixels, labels),
        (torch.from_numpy(pixels).permute(0, 3, 1, 2) / 255, torch.from_numpy(labels)),
        (list(pixels), [str(label) for label in labels]),
    ]
    first, *others = (imgnet.train(form, epochs=1, device="cpu", **SMALL).path for form in forms)
    assert all(same_weights(first, other) for other in others)
    with pytest.raises(imgnet.UsageError, match="40 images need 40 labels"):
        imgnet.train((pixels, labels[1:]))
    with pytest.raises(imgnet.ImgnetError, match='no training image of class "2"'):
        imgnet.train({"train": (pixels, labels), "val": (pixels, labels + 1)})


def test_too_little_validation_keeps_the_last_weights(capsys):
    assert (
        imgnet.train(random_arrays(50), epochs=12, lr=0.02, **SMALL | {"verbose": True}).metrics["epoch"]
        == 12
    )
    assert "10 validation images are too few" in capsys.readouterr().err


@pytest.mark.parametrize(
    "recipe", [name for name in recipe_names() if not name.startswith(("detect", "asl", "transfer"))]
)
def test_every_recipe_from_scratch_runs_and_reloads(photos, recipe, device):
    run = imgnet.train(photos, recipe=recipe, size=48, epochs=1, batch_size=32, device=device, **PLAIN)
    paths = [row["path"] for row in read_csv(run.path / "split.csv") if row["split"] == "val"]
    twin = run.model.to_torch()(torch.from_numpy(run.model.preprocess(paths))).softmax(1)
    ours = [list(prediction.probabilities.values()) for prediction in run.model.predict(paths)]
    torch.testing.assert_close(torch.tensor(ours), twin, atol=1e-4, rtol=0)


def test_more_pixels_than_memory_are_refused_before_they_are_made():
    with pytest.raises(imgnet.ImgnetError, match=r"GB of memory.*\nLower size"):
        imgnet.train(random_arrays(100_000, 5), model="fastnet", size=4096)
