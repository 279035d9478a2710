"""Prediction, and the model file."""

import json
import struct
from pathlib import Path

import imgnet
import numpy as np
import pytest
import torch
from helpers import noisy, write_colours
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from safetensors import safe_open
from safetensors.torch import load_file, save_file


@pytest.fixture
def stored(trained):
    path = trained.path / "model.safetensors"
    with safe_open(path, "pt") as file:
        return load_file(path), file.metadata()


def test_every_form_of_a_picture_gives_one_prediction(trained, photos):
    path = photos / "red/0.png"
    array = np.asarray(Image.open(path))
    forms = [path, str(path), array, Image.open(path), torch.tensor(array).permute(2, 0, 1), array / 255]
    inputs = trained.model.preprocess(forms)
    assert inputs.shape == (6, 3, 55, 55)
    assert (inputs == inputs[0]).all()
    for form in forms:
        (prediction,) = trained.model.predict(form)
        assert (prediction.label, prediction.box) == ("red", None)
        assert prediction.confidence == prediction.probabilities["red"] > 0.5
    assert trained.model.predict([]) == []


def test_preprocessing_is_pillows_resize_and_the_recorded_statistics(trained, stored):
    image = noisy("red", 0, (150, 97))
    recorded = json.loads(stored[1]["preprocessing"])
    pixels = trained.model.preprocess([image])[0].transpose(1, 2, 0) * recorded["std"] + recorded["mean"]
    assert np.abs(pixels * 255 - np.asarray(image.resize((55, 55), Image.Resampling.BILINEAR))).max() < 1.01


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (np.full((9, 9, 3), 200.0), "range"),
        (np.full((9, 9, 3), -0.5), "range"),
        (np.zeros((3, 9, 3), np.uint8), "which axis"),
        (np.zeros((9, 9, 9), np.uint8), "which axis"),
    ],
)
def test_an_ambiguous_array_is_an_error(trained, array, cause):
    with pytest.raises(imgnet.UsageError, match=cause):
        trained.model.predict([array])


def test_evaluation_agrees_with_prediction(trained, device):
    model = imgnet.load(trained.path, device=device)
    data = write_colours("data", {"blue": 9, "red": 3})
    (data / "blue/0.png").rename(data / "red/was-blue.png")
    paths = sorted(data.rglob("*.*"))
    predictions = model.predict(paths)
    loss = np.mean(
        [-np.log(p.probabilities[path.parent.name]) for p, path in zip(predictions, paths, strict=True)]
    )
    metrics = model.evaluate(data)
    del metrics["training_images"], metrics["unseen"]
    assert sorted(metrics.pop("recall").values()) == [3 / 4, 1]
    expected = {
        "accuracy": 11 / 12,
        "balanced_accuracy": 7 / 8,
        "majority": 8 / 12,
        "loss": loss,
        "count": 12,
    }
    assert metrics == pytest.approx(expected, rel=1e-3)
    assert model.evaluate(data / "blue")["accuracy"] == 1
    with pytest.raises(imgnet.ImgnetError, match='"green"'):
        model.evaluate(write_colours(data, {"green": 1}))


def test_the_safetensors_package_reads_and_writes_model_files(trained, stored, photos):
    weights, metadata = stored
    torch.testing.assert_close(weights, trained.model.to_torch().state_dict())
    assert json.loads(metadata["classes"]) == ["blue", "red"]
    save_file(
        {name: w.flip(0) if name.startswith("fc3") else w for name, w in weights.items()}, "swapped", metadata
    )
    assert imgnet.load("swapped").predict(photos / "red/0.png")[0].label == "blue"


def test_changed_weights_can_be_saved(trained):
    model = imgnet.load(trained.path)
    twin = model.to_torch()
    twin.conv1.weight.data *= 2
    model.load_state_dict(twin.state_dict())
    model.save("changed.safetensors")
    torch.testing.assert_close(imgnet.load("changed.safetensors").to_torch().state_dict(), twin.state_dict())


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"imgnet": "other"}, "not an imgnet model"),
        ({"format_version": "99"}, "Upgrade imgnet"),
        ({"classes": '["a","b","c"]'}, r"fc3\.bias"),
        ({"classes": "[" * 100_000}, "nested too deeply"),
        ({"architecture": '{"model":"mlp","hidden":[65536,65536,65536]}'}, "damaged"),
        ({"preprocessing": '{"channels":3,"height":64,"width":64,"mean":[0],"std":[1]}'}, "mean and std"),
    ],
)
def test_foreign_and_newer_files_are_named(stored, change, message):
    save_file(stored[0], "odd", stored[1] | change)
    with pytest.raises(imgnet.ImgnetError, match=message):
        imgnet.load("odd")


@pytest.mark.parametrize("shape", [[2**40], [2**62, 4], [-1], [0, 2**62, 2**62]])
def test_a_header_cannot_claim_more_than_the_file_holds(shape):
    header = json.dumps({"a": {"dtype": "F32", "shape": shape, "data_offsets": [0, 0]}}).encode()
    Path("claim").write_bytes(struct.pack("<Q", len(header)) + header)
    with pytest.raises(imgnet.ImgnetError, match="damaged"):
        imgnet.load("claim")


@given(length=st.one_of(st.integers(0, 1500), st.integers(0, 1_000_000)))
def test_a_cut_file_is_an_error(trained, length):
    Path("cut").write_bytes((trained.path / "model.safetensors").read_bytes()[:length])
    with pytest.raises(imgnet.ImgnetError, match="damaged"):
        imgnet.load("cut")
