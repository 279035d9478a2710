"""Training from pretrained weights."""

import json
import os
import shutil
import socket
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import imgnet
import numpy as np
import pytest
import torch
from helpers import COMMANDS, cli, run, same_weights, settled_timm_model, write_colours
from safetensors.torch import load_file, save_file

SMALL = {"size": 32, "device": "cpu", "verbose": False}


@pytest.fixture(scope="module")
def weights(tmp_path_factory):
    path = tmp_path_factory.mktemp("weights") / "model.safetensors"
    save_file(settled_timm_model("mobilenetv3_large_100").state_dict(), path)
    return path


def changed(first, second):
    a, b = load_file(first), load_file(second)
    b = {name.removeprefix("backbone."): tensor for name, tensor in b.items()}
    return {
        name for name in a.keys() & b if a[name].shape != b[name].shape or not torch.equal(a[name], b[name])
    }


@pytest.mark.parametrize("head", ["linear", "kernel"])
def test_easy_data_needs_only_the_head(photos, weights, head, device):
    result = imgnet.train(photos, weights=weights, head=head, size=32, device=device)
    assert (result.config["model"], result.config["epochs"]) == ("mobilenetv3", 0)
    assert result.metrics["val"]["accuracy"] == 1
    assert changed(weights, result.path / "model.safetensors") == (
        {"classifier.weight", "classifier.bias"} if head == "linear" else set()
    )
    files = sorted(photos.glob("*/1?.*"))
    expected = result.model.to_torch()(torch.from_numpy(result.model.preprocess(files))).softmax(1)
    actual = [list(prediction.probabilities.values()) for prediction in result.model.predict(files)]
    np.testing.assert_allclose(actual, expected.detach(), atol=1e-4)


def test_fine_tuning_follows_where_the_head_falls_short_and_the_better_is_kept(weights):
    pixels = np.random.default_rng(0).integers(0, 256, (300, 32, 32, 3), np.uint8)
    result = imgnet.train((pixels, np.arange(300) % 2), weights=weights, batch_size=1 << 16, **SMALL)
    assert len(result.history) > 2
    best = max(result.history, key=lambda row: (row["val_balanced_accuracy"], -row["val_loss"]))
    assert result.metrics["epoch"] == best["epoch"]


def test_frozen_stages_stay_as_they_were(photos, weights, device):
    result = imgnet.train(photos, weights=weights, epochs=2, freeze=4, keep="last", size=32, device=device)
    moved = changed(weights, result.path / "model.safetensors")
    assert {name[:8] for name in moved} == {"blocks.4", "blocks.5", "blocks.6", "conv_hea"}


def test_the_binary_gives_the_same_weights_and_resumes_without_the_file(photos, weights):
    shutil.copy(weights, "copy.safetensors")
    flags = [
        "--weights=copy.safetensors",
        "--epochs=1",
        "--size=32",
        "--device=cpu",
        "--keep=last",
        "--out=out",
    ]
    assert run(*COMMANDS["binary"], photos, *flags).returncode == 0
    Path("copy.safetensors").unlink()
    assert run(*COMMANDS["binary"], photos, *flags, "--resume").returncode == 0
    assert same_weights("out", imgnet.train(photos, weights=weights, epochs=1, keep="last", **SMALL).path)


def test_an_earlier_run_adapts_to_new_classes(trained):
    data = write_colours("three", {"blue": 40, "green": 40, "red": 40})
    result = imgnet.train(data, weights=trained.path, epochs=0)
    assert result.model.classes == ["blue", "green", "red"]
    assert result.metrics["val"]["accuracy"] > 0.9
    assert changed(*(done.path / "model.safetensors" for done in (trained, result))) == {
        "fc3.weight",
        "fc3.bias",
    }
    image = next(data.glob("*/*"))
    np.testing.assert_array_equal(result.model.preprocess(image), trained.model.preprocess(image))


def test_grey_images_and_timms_own_normalisation(photos, weights):
    shutil.copy(weights, "model.safetensors")
    config = {
        "architecture": "mobilenetv3_large_100",
        "pretrained_cfg": {"mean": [0.5] * 3, "std": [0.25] * 3},
    }
    Path("config.json").write_text(json.dumps(config))
    model = imgnet.train(photos, weights="model.safetensors", channels=1, epochs=0, **SMALL).model
    np.testing.assert_allclose(
        model.preprocess(np.full((9, 9), 255, np.uint8)), np.full((1, 1, 32, 32), 2), 1e-6
    )


def test_unusable_weights_are_refused_by_name(photos, weights):
    save_file({"embedding": torch.zeros(3)}, "other.safetensors")
    for options, message in [
        ({"weights": "other.safetensors"}, "weights of no model that imgnet has"),
        ({"weights": "missing.safetensors"}, "no weights at missing.safetensors"),
        ({"weights": weights, "model": "resnet18"}, 'have model "mobilenetv3", not "resnet18"'),
        ({"model": "convnet", "epochs": 0}, "epochs must be 1 or more"),
    ]:
        with pytest.raises(imgnet.ImgnetError, match=message):
            imgnet.train(photos, **options)


@pytest.mark.parametrize("answer", ["refuses", "never answers"])
def test_without_the_hub_the_default_fails_before_decoding(answer, tmp_path):
    data = write_colours("large", {"blue": 12, "red": 12}, (80, 80))
    with socket.socket() as hub:
        hub.bind(("127.0.0.1", 0))
        if answer == "never answers":
            hub.listen()
        address = f"http://127.0.0.1:{hub.getsockname()[1]}"
        settings = {
            "HF_ENDPOINT": address,
            "HF_HUB_CACHE": str(tmp_path),
            "no_proxy": "127.0.0.1",
            "HF_HUB_ETAG_TIMEOUT": "1",
        }
        result = cli("train", data, env=os.environ | settings, timeout=60)
    assert result.returncode == 1
    assert all(text in result.stderr for text in ("recipe transfer", "--recipe fast", "--weights"))
    assert "classes" not in result.stderr
    assert not list(Path().glob("runs/*"))


def test_the_default_tells_real_cats_from_dogs_with_cached_weights(shared, hub_weights):
    hub_weights("timm/mobilenetv3_large_100.ra_in1k")
    result = cli("train", shared / "dogscats", "--epochs=0", env=os.environ | {"HF_HUB_OFFLINE": "1"})
    assert "recipe transfer" in result.stderr
    assert json.loads(Path("runs/1/metrics.json").read_text())["val"]["accuracy"] > 0.96


def as_timm_caches_it(name, weights, monkeypatch):
    """With no config.json, and the hub out of reach."""
    folder = Path("hub", "models--timm--" + name).absolute()
    (folder / "snapshots" / ("0" * 40)).mkdir(parents=True)
    (folder / "refs").mkdir()
    (folder / "refs/main").write_text("0" * 40)
    monkeypatch.setenv("HF_HUB_CACHE", str(folder.parent))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    return shutil.copy(weights, folder / "snapshots" / ("0" * 40))


def test_weights_that_timm_has_cached_get_their_own_normalisation(photos, weights, monkeypatch):
    name = "mobilenetv3_large_100.miil_in21k_ft_in1k"  # which takes pixels from 0 to 1
    file = as_timm_caches_it(name, weights, monkeypatch)
    assert (
        cli("train", photos, f"--weights=timm/{name}", "--size=32", "--epochs=0", "--out=out").returncode == 0
    )
    np.testing.assert_allclose(imgnet.load("out").preprocess(np.full((9, 9), 255, np.uint8)), 1, 1e-6)
    assert "has no config.json beside it" in run(*COMMANDS["binary"], photos, "--weights", file).stderr


def test_another_net_with_the_same_tensors_is_left_to_timm(photos):
    save_file(settled_timm_model("resnetblur18").state_dict(), "model.safetensors")
    config = {"architecture": "resnetblur18", "pretrained_cfg": {"mean": [0.5] * 3, "std": [0.25] * 3}}
    Path("config.json").write_text(json.dumps(config))
    assert (
        imgnet.train(photos, weights="model.safetensors", epochs=0, **SMALL).config["timm_model"]
        == "resnetblur18"
    )
    assert (
        "resnetblur18 runs only in Python"
        in run(*COMMANDS["binary"], photos, "--weights=model.safetensors").stderr
    )


class Hub(BaseHTTPRequestHandler):
    """Answers as the hub does for a model that is gated, or missing, or lacks the revision."""

    def do_HEAD(self):
        _, _, model, _, revision, _ = self.path.split("/")
        code = {"gated": "GatedRepo", "typo": "RepoNotFound"}.get(
            model, "EntryNotFound" if revision == "main" else "RevisionNotFound"
        )
        self.send_response(403 if model == "gated" else 404)
        self.send_header("X-Error-Code", code)
        self.end_headers()


def test_the_hub_s_refusals_are_told_apart(photos, monkeypatch):
    from huggingface_hub import constants

    with HTTPServer(("127.0.0.1", 0), Hub) as hub:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{hub.server_port}/{{repo_id}}/resolve/{{revision}}/{{filename}}"
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", address)
        for name, message in {
            "a/gated": "is gated",
            "a/typo": "has no model a/typo",
            "a/b@refs/pr/1": 'no revision "refs/pr/1"',
            "a/b": "has no model.safetensors",
        }.items():
            with pytest.raises(imgnet.ImgnetError, match=message):
                imgnet.train(photos, weights=name)
        hub.shutdown()


def test_a_revision_is_taken_from_the_cache(photos, hub_weights):
    name = "timm/mobilenetv3_large_100.ra_in1k"
    pinned = f"{name}@{hub_weights(name).parent.name}"
    assert imgnet.train(photos, weights=pinned, size=32, epochs=0, report=False).config["weights"] == pinned
