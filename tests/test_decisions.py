"""Rare classes, confidences and the threshold."""

import json

import imgnet
import numpy as np
import pytest
from helpers import PLAIN, cli, random_arrays

LINEAR = {"model": "mlp", "hidden": [], "size": 8, "epochs": 15, "lr": 0.03, "keep": "last", **PLAIN}


def overlapping(counts, seed):
    """Noisy images, of which the second class's are a little brighter: at best 84% of each are told apart."""
    labels = np.repeat([0, 1], counts)
    brightness = np.random.default_rng(seed).normal(110 + 20 * labels, 10)[:, None, None, None]
    noise = np.random.default_rng(seed + 1).normal(0, 1, (len(labels), 8, 8, 3))
    return (brightness + noise).astype(np.uint8), labels


@pytest.mark.parametrize("smoothing", [0, 0.2])
def test_a_rare_class_is_learnt_and_shown_in_the_summary(smoothing, device):
    data = {"train": overlapping([1940, 60], 0), "val": overlapping([4850, 150], 2)}
    result = imgnet.train(data, label_smoothing=smoothing, device=device, **LINEAR)
    assert min(result.metrics["val"]["recall"].values()) > 0.72
    assert "always guessing the commonest class scores 97.0%" in result.summary
    assert imgnet.train(data, balance=False, **LINEAR).metrics["val"]["recall"]["1"] < 0.5


def test_calibrated_confidences_come_true_on_new_images():
    data = {"train": overlapping([500, 500], 0), "val": overlapping([500, 500], 2)}
    images, labels = overlapping([2000, 2000], 4)

    def gap(**options):
        predictions = imgnet.train(data, label_smoothing=0.5, **LINEAR, **options).model.predict(images)
        right = [
            prediction.label == str(label) for prediction, label in zip(predictions, labels, strict=True)
        ]
        return abs(np.mean(right) - np.mean([prediction.confidence for prediction in predictions]))

    assert gap(calibrate=True) < 0.03 < 0.1 < gap()


def test_the_threshold_is_kept_in_the_model_and_can_be_moved():
    data = {"train": overlapping([300, 300], 0), "val": overlapping([300, 300], 2)}
    result = imgnet.train(data, threshold=0.2, **LINEAR)
    model = result.model
    for prediction in model.predict(data["val"][0]):
        assert (prediction.label == "1") == (prediction.probabilities["1"] > 0.2)
        assert prediction.confidence == prediction.probabilities[prediction.label]
    assert model.evaluate(data)["recall"] == result.metrics["val"]["recall"]
    model.threshold = 0.9
    assert model.evaluate(data)["recall"]["1"] < result.metrics["val"]["recall"]["1"] - 0.2
    model.save("moved.safetensors")
    assert imgnet.load("moved.safetensors").threshold == 0.9
    with pytest.raises(imgnet.UsageError, match="from 0 to 1"):
        model.threshold = 90


def test_the_threshold_in_a_shell(trained, photos):
    lines = cli("predict", trained.path, photos / "red", "--json", "--threshold", 1).stdout.splitlines()
    assert {json.loads(line)["label"] for line in lines} == {"blue"}


def test_a_threshold_needs_two_classes():
    with pytest.raises(imgnet.UsageError, match="two classes, not 3"):
        imgnet.train(random_arrays(classes=3), threshold=0.3)
