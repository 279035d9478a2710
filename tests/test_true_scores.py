"""No score is flattered, and whatever bears on one is said."""

import itertools
import shutil
from collections import Counter
from pathlib import Path

import imgnet
import numpy as np
import pytest
import torch
from helpers import random_arrays, read_csv, write_colours, write_images
from hypothesis import example, given, settings
from hypothesis import strategies as st

QUICK = {"model": "mlp", "hidden": [], "size": 16, "epochs": 1, "verbose": False}


def paths_in(run, *splits):
    return {row["path"] for row in read_csv(run.path / "split.csv") if row["split"] in splits}


def test_training_copies_of_test_images_are_left_out():
    write_colours("data/train", {"blue": 30, "red": 30})
    for colour in ("blue", "red"):
        write_images("data/test", [f"{colour}/new{i}.png" for i in range(5)], colour)
        for i in range(0, 10, 2):
            shutil.copy(f"data/train/{colour}/{i}.png", f"data/test/{colour}/copy{i}.png")
    run = imgnet.train("data", val_fraction=0, **QUICK)
    left_out = {row["path"] for row in read_csv(run.path / "skipped.csv")}
    assert left_out == {
        str(Path(f"data/train/{colour}/{i}.png").absolute())
        for colour in ("blue", "red")
        for i in range(0, 10, 2)
    }
    assert (len(paths_in(run, "train") - left_out), run.metrics["test"]["count"]) == (50, 20)
    assert "training_images" not in run.model.evaluate("data")
    [warning] = run.metrics["warnings"]
    page = (run.path / "report.html").read_text()
    assert "10 validation or test images are copies" in warning
    assert page.index(warning) < page.index('class="score"')


def test_a_validation_split_that_copies_training_or_the_test_is_made_anew():
    train, test = random_arrays(100), random_arrays(30, seed=1)
    for val in (train, test):
        run = imgnet.train({"train": train, "val": val, "test": test}, **QUICK)
        assert Counter(row["split"] for row in read_csv(run.path / "split.csv")) == {
            "train": 80,
            "val": 20,
            "test": 30,
        }


def test_a_wide_gap_between_validation_and_the_test_is_a_warning(trained):
    write_colours("data/train", {"blue": 60, "red": 60})
    write_images("data/test", [f"blue/new{i}.png" for i in range(20)], "red")
    write_images("data/test", [f"red/new{i}.png" for i in range(20)], "red")
    [warning] = imgnet.train("data", **QUICK | {"epochs": 10}).metrics["warnings"]
    assert "validation scores 100.0% and the test 50.0%" in warning
    assert trained.metrics["warnings"] == []


@pytest.mark.parametrize("size", [55, 71])
def test_no_image_that_trained_the_starting_weights_is_scored(size):
    """The first step sets images aside, and the second cross-validates on them."""
    data, options = (
        write_colours("data", {"blue": 50, "red": 50}),
        {"epochs": 1, "verbose": False, "report": False},
    )
    runs = [imgnet.train(data, model="fastnet", size=55, **options)]
    for step in range(2):
        write_images(data, [f"blue/new{step}.png"], "blue")
        shutil.copy(runs[-1].path / "model.safetensors", "moved.safetensors")
        options["cross_validate"] = step == 1
        runs.append(imgnet.train(data, weights="moved.safetensors", size=size, seed=step + 1, **options))
        scored = {row["path"] for row in read_csv(runs[-1].path / "predictions.csv")}
        assert len(scored) >= 19
        assert not any(paths_in(earlier, "train") & scored for earlier in runs[:-1])
    assert imgnet.load("moved.safetensors").evaluate(data)["training_images"] >= 80


def test_nor_is_one_in_the_data_s_own_split_and_the_run_resumes():
    pixels, labels = random_arrays(100)
    first = imgnet.train((pixels[:70], labels[:70]), val_fraction=0, **QUICK)
    data = {"train": (pixels[:60], labels[:60]), "test": (pixels[60:], labels[60:])}
    second = imgnet.train(data, weights=first.path, val_fraction=0, epochs=1)
    assert second.metrics["test"]["count"] == 30
    (second.path / "metrics.json").unlink()
    shutil.rmtree(first.path)
    resumed = imgnet.train(data, out=second.path, resume=True)
    assert resumed.metrics | {"seconds": 0} == second.metrics | {"seconds": 0}


def write_groups(folder, sizes):
    shutil.rmtree(folder, ignore_errors=True)
    names = [f"{'ab'[i % 2]}/p{group}_{i}.png" for group, size in enumerate(sizes) for i in range(size)]
    return write_images(folder, names, size=(6, 6))


@settings(max_examples=8)
@given(
    sizes=st.lists(st.integers(1, 15).map(lambda half: 2 * half), min_size=4, max_size=6),
    seed=st.integers(0, 9),
)
@example(sizes=[300] + [20] * 10, seed=0)
@example(sizes=[300] + [20] * 10, seed=3)
@example(sizes=[300] + [20] * 10, seed=7)
def test_the_validation_share_is_near_what_the_groups_allow(sizes, seed):
    run = imgnet.train(write_groups("data", sizes), group=r"^p\d+", seed=seed, report=False, **QUICK)
    sums = {sum(some) for count in range(1, len(sizes)) for some in itertools.combinations(sizes, count)}
    wanted = 0.2 * sum(sizes)
    assert (
        abs(len(paths_in(run, "val")) - wanted)
        <= min(abs(total - wanted) for total in sums) + 0.03 * sum(sizes) + 2
    )
    assert run.metrics["independent"]["val"] < len(sizes)


def test_names_that_a_pattern_misses_are_an_error_with_advice_that_works():
    data = write_images(write_groups("data", [4] * 5), ["a/P7_0.png", "b/P7_1.png"])
    with pytest.raises(imgnet.UsageError, match=r"misses 2 of the 22 names, such as P7_0\.png") as refusal:
        imgnet.train(data, group=r"^(p\d+)_", **QUICK)
    advised = str(refusal.value).split("'")[1]
    sides = {
        (Path(row["path"]).name[:2], row["split"])
        for row in read_csv(imgnet.train(data, group=advised, **QUICK).path / "split.csv")
    }
    assert sum(name.startswith("p") for name, _ in sides) == 5


@pytest.mark.parametrize(("model", "width"), [("convnet", 64), ("convnet", 200), ("vgg", 150)])
def test_by_default_a_net_reads_every_pixel(model, width):
    data = write_colours("data", {"blue": 3, "red": 3}, (64, width))
    net = imgnet.train(data, model=model, init="he", epochs=1, lr=1e-9, report=False).model
    images = torch.randn(16, *net.input_shape, generator=torch.Generator().manual_seed(0), requires_grad=True)
    net.to_torch()(images)[:, 0].sum().backward()
    assert images.grad.abs().sum((0, 1))[-1].any()
    assert images.grad.abs().sum((0, 1))[:, -1].any()


@pytest.mark.parametrize("gap", ["", None])
def test_an_empty_label_is_an_error(gap):
    with pytest.raises(imgnet.UsageError, match="label of image 0 is empty"):
        imgnet.train((random_arrays(30)[0], np.array([gap, "cat", "dog"] * 10)), **QUICK)
