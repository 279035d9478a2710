"""Runs that are killed, or that fill their disk. IMGNET_TEST_KILLS sets how many kills."""

import os
import random
import resource
import signal
import subprocess
import time
from pathlib import Path

import imgnet
import pytest
import torch
from helpers import COMMANDS, read_csv, run, same_weights, settled_timm_model, write_colours
from imgnet.progress import Reporter
from imgnet.training import train as training
from safetensors.torch import load_file, save_file

KILLS = int(os.environ.get("IMGNET_TEST_KILLS", 3))


@pytest.mark.parametrize("model", ["convnet", "fastnet"])
def test_kills_at_random_moments_change_nothing(photos, model):
    command = [
        *COMMANDS["binary"],
        str(photos),
        f"--model={model}",
        f"--epochs={4 * KILLS}",
        "--batch-size=8",
        "--device=cpu",
        "--resume",
    ]
    assert run(*command, "--out=unbroken").returncode == 0
    epoch_seconds = float(read_csv("unbroken/history.csv")[-1]["seconds"])
    draws = random.Random(0)
    for _ in range(KILLS):
        with subprocess.Popen([*command, "--out=broken"], stderr=subprocess.PIPE) as process:
            process.stderr.readline()
            time.sleep(draws.uniform(0, 2.5 * epoch_seconds))
            process.kill()
        for file in Path("broken").glob("[!.]*.safetensors"):
            load_file(file)
    assert run(*command, "--out=broken").returncode == 0
    assert same_weights("broken", "unbroken")


def test_a_full_disk_loses_nothing(photos):
    command = [*COMMANDS["binary"], str(photos), "--epochs=30", "--batch-size=8", "--device=cpu", "--resume"]
    run(*command, "--out=unbroken")

    def fail_writes_quietly():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)

    with subprocess.Popen(
        [*command, "--out=full"], stderr=subprocess.PIPE, text=True, preexec_fn=fail_writes_quietly
    ) as process:
        next(line for line in process.stderr if line.startswith("epoch 1/"))
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (100_000, 100_000))
        assert "cannot write full/" in process.stderr.read()
    assert process.returncode == 1
    assert imgnet.load("full").predict(photos / "red/0.png")[0].label in ("red", "blue")
    assert "resuming after epoch" in run(*command, "--out=full").stderr
    assert same_weights("full", "unbroken")
    assert not list(Path("full").glob(".*"))


def test_features_computed_before_an_interruption_are_kept(monkeypatch, capsys):
    class Impatient(Reporter):
        def start(self, task, done, total):
            self.task = task

        def advance(self, done):
            if self.task == "computing features":
                raise KeyboardInterrupt

    save_file(settled_timm_model("resnet18").state_dict(), "start.safetensors")
    data = write_colours("data", {"blue": 120, "red": 120})
    settings = {
        "weights": "start.safetensors",
        "size": 128,
        "epochs": 0,
        "device": "cpu",
        "report": False,
        "resume": True,
    }
    settings["threads"] = min(2, torch.get_num_threads())
    with monkeypatch.context() as patch:
        patch.setattr(training, "make_reporter", lambda _: Impatient())
        with pytest.raises(KeyboardInterrupt, match="--resume --out broken"):
            imgnet.train(data, out="broken", **settings)
    imgnet.train(data, out="broken", **settings)
    assert "resuming after the features of" in capsys.readouterr().err
    assert same_weights("broken", imgnet.train(data, out="unbroken", **settings).path)
    assert not list(Path("broken").glob("features*"))
