"""The from-scratch recipe, and what it chooses from the data."""

import imgnet
import numpy as np
import pytest
import torch
from helpers import HAS_BF16, PLAIN, Spy, random_arrays, same_weights, unresolved
from imgnet.tasks import shapes

ONE_STEP = {"recipe": "fast", "steps": 1, "verbose": False}


@pytest.fixture(scope="module")
def drawn():
    images, labels = shapes.generate(3000)
    return images, labels[:, 0]


def test_small_images_are_learnt_from_scratch_and_the_model_gives_the_reported_score(drawn, device, capsys):
    images, labels = drawn
    data = {"train": (images[:2500], labels[:2500]), "val": (images[2500:], labels[2500:])}
    result = imgnet.train(data, epochs=4, device=device)
    assert "recipe fast" in capsys.readouterr().err
    assert (result.config["turn"], result.config["views"]) == (True, "turned")
    assert result.metrics["val"]["accuracy"] > 0.9
    scored = result.model.evaluate(data)
    assert scored["accuracy"] == result.metrics["val"]["accuracy"]
    assert scored["loss"] == pytest.approx(result.metrics["val"]["loss"], rel=1e-3)
    twin = result.model.to_torch()(torch.from_numpy(result.model.preprocess(list(images[:20])))).softmax(1)
    ours = [list(prediction.probabilities.values()) for prediction in result.model.predict(list(images[:20]))]
    np.testing.assert_allclose(ours, twin.detach(), atol=1e-4)


def test_its_config_repeats_a_run_bit_for_bit():
    first = imgnet.train(random_arrays(60, 32), epochs=2, device="cpu")
    assert unresolved(first.config) == []
    assert same_weights(
        first.path, imgnet.train(random_arrays(60, 32), config=first.path / "config.json").path
    )


def test_the_net_grows_with_the_images_and_their_number():
    few, many, large = (
        imgnet.train(random_arrays(*data), **ONE_STEP).config for data in [(40, 32), (9000, 32), (40, 128)]
    )
    assert many["widths"][-1] > few["widths"][-1]
    assert many["batch_size"] > few["batch_size"]
    assert many["epochs"] < few["epochs"]
    assert large["size"] == "128x128"
    assert len(large["widths"]) > len(few["widths"])


def test_arrows_are_neither_mirrored_nor_turned():
    random = np.random.default_rng(0)
    directions = np.arange(1600) % 4
    arrow = np.abs(np.arange(16) - 7.5)[:, None] < np.arange(16) / 2
    images = random.integers(0, 60, (1600, 32, 32), np.uint8)
    for image, direction, (y, x) in zip(images, directions, random.integers(4, 13, (1600, 2)), strict=True):
        image[y : y + 16, x : x + 16][np.rot90(arrow, direction)] = 255
    config = imgnet.train((images, directions), **ONE_STEP).config
    assert (config["flip"], config["turn"], config["views"]) == (False, False, "single")


def test_scenes_with_a_sky_are_not_turned(drawn):
    images, labels = drawn
    lit_from_above = (images * np.linspace(1, 0.3, 32)[:, None]).astype(np.uint8)
    config = imgnet.train((lit_from_above, labels), **ONE_STEP).config
    assert (config["flip"], config["turn"]) == (True, False)


@pytest.mark.parametrize(("flip", "ways"), [(False, 4), (True, 8)])
def test_turning_shows_each_orientation_and_mirrors_only_if_asked(flip, ways, instruction_set):
    image = random_arrays(1, 6)[0][0]
    spy = Spy(108)
    data = (np.stack([image] * 100), np.arange(100) % 2)
    imgnet.train(
        data, model=spy, epochs=1, val_fraction=0, normalize="none", **PLAIN | {"flip": flip}, turn=True
    )
    seen = {shown.permute(1, 2, 0).round().byte().numpy().tobytes() for shown in torch.cat(spy.batches)}
    allowed = [
        np.rot90(side, quarters).tobytes() for side in (image, image[:, ::-1]) for quarters in range(4)
    ]
    assert seen == set(allowed[:ways])


def test_images_that_show_nothing_of_their_classes_at_a_glance_are_not_turned():
    assert imgnet.train(random_arrays(1500, 32), **ONE_STEP).config["turn"] is False


@pytest.mark.skipif(not HAS_BF16, reason="the CPU has no bf16")
def test_frozen_stages_take_the_same_precision_on_every_thread():
    data, options = random_arrays(128, 64), {"epochs": 1, "threads": 2, "device": "cpu", "report": False}
    first = imgnet.train(data, model="fastnet", widths=[32, 32, 32], stride=1, val_fraction=0, **options)
    options |= {"weights": first.path, "freeze": 3, "precision": "bf16", "batch_size": 128, "keep": "last"}
    options |= {"head_images": 2}  # a longer fit would round by the number of threads
    # Which thread gets which images is a matter of timing, so the threads are first compared with one.
    losses = [
        imgnet.train(data, **options | {"threads": threads}).history[1]["train_loss"] for threads in (2, 1, 2)
    ]
    assert losses == pytest.approx([losses[1]] * 3, rel=2e-6)


def test_a_long_time_buys_a_larger_net_unless_its_widths_are_given():
    data = random_arrays(400, 8)
    options = {"recipe": "fast", "device": "cpu", "report": False, "verbose": False}
    usual = imgnet.train(data, steps=1, **options).config
    # The patience ends them at once.
    grown, given = (
        imgnet.train(data, time=100, patience=1, **options, **more).config for more in ({}, {"widths": [16]})
    )
    assert grown["widths"][-1] > usual["widths"][-1]
    assert (usual["depth"], given["widths"], given["depth"]) == (2, [16], 2)
