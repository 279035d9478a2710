"""Several processes that train one model."""

import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import imgnet
import pytest
import torch
from helpers import read_csv, run, same_weights, settled_timm_model, write_colours
from object_scenes import write_scenes as write_object_scenes
from safetensors.torch import load_file, save_file

SGD = {"model": "convnet", "optimizer": "sgd", "lr": 0.02, "epochs": 2}


def flags(options):
    return [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]


def start(*folders, arguments):
    """A process in each folder, as torchrun would start them on machines that share no disk."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    job = {
        "MASTER_ADDR": "127.0.0.1",
        "MASTER_PORT": str(port),
        "WORLD_SIZE": str(len(folders)),
        "GLOO_SOCKET_IFNAME": "lo",
    }
    command = [
        sys.executable,
        "-m",
        "imgnet",
        "train",
        *map(str, arguments),
        "--threads=1",
        "--device=cpu",
        "--no-report",
    ]
    for folder in folders:
        Path(folder).mkdir(exist_ok=True)
    return [
        subprocess.Popen(
            command, cwd=folder, env=os.environ | job | {"RANK": str(rank)}, stderr=subprocess.PIPE, text=True
        )
        for rank, folder in enumerate(folders)
    ]


def finish(processes):
    return [(process.communicate(timeout=120)[1], process.returncode) for process in processes]


def test_two_ranks_match_one_process(photos, device):
    options = SGD | {
        "batch_size": 31,
        "device": device,
        "precision": "fp32",
    }  # the last batch has three images
    torchrun = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--standalone",
        "--local-addr=127.0.0.1",
        "--nproc-per-node=2",
    ]
    result = run(*torchrun, "-m", "imgnet", "train", photos, *flags(options))
    assert result.returncode == 0, result.stderr
    assert result.stdout.count("val: ") == result.stderr.count("epoch 2/2") == 1
    assert [path.name for path in Path("runs").iterdir()] == ["1"]
    assert Path("runs/1/report.html").exists()

    alone = imgnet.train(photos, **options)
    weights = [load_file(Path(folder, "model.safetensors")) for folder in ("runs/1", alone.path)]
    torch.testing.assert_close(*weights, rtol=0, atol=1e-5 if device == "cpu" else 1e-3)
    for row, own in zip(read_csv("runs/1/history.csv"), alone.history, strict=True):
        for name in ("train_loss", "train_accuracy", "val_loss", "val_accuracy"):
            assert float(row[name]) == pytest.approx(own[name], abs=1e-4 if device == "cpu" else 0.02)
    assert json.loads(Path("runs/1/metrics.json").read_text())["val"]["count"] == 24


def test_a_killed_job_resumes_from_the_leaders_disk(photos):
    arguments = [photos, "--model=fastnet", "--size=32", "--epochs=12", "--batch-size=8", "--resume", "--out"]
    assert [status for _, status in finish(start("a", "b", arguments=[*arguments, "unbroken"]))] == [0, 0]
    leader, other = start("a", "b", arguments=[*arguments, "broken"])
    next(line for line in leader.stderr if line.startswith("epoch 1/"))
    other.kill()
    (errors, status), _ = finish([leader, other])
    assert status == 1
    assert "lost touch with another process" in errors

    assert "resuming after epoch" in finish(start("a", "b", arguments=[*arguments, "broken"]))[0][0]
    assert same_weights("a/broken", "a/unbroken")
    assert not list(Path("b").iterdir())


def test_transfer_with_more_ranks_than_a_batch_has_shares():
    save_file(settled_timm_model("resnet18").state_dict(), "start.safetensors")
    data = write_colours("data", {"blue": 6, "red": 6}).resolve()
    arguments = [
        data,
        "--weights",
        Path("start.safetensors").resolve(),
        "--size=32",
        "--epochs=1",
        "--batch-size=4",
        "--out=out",
    ]
    assert [status for _, status in finish(start("a", "b", "c", arguments=arguments))] == [0, 0, 0]
    assert json.loads(Path("a/out/metrics.json").read_text())["val"]["count"] == 2


def test_machines_with_different_data_are_refused():
    write_colours("a/data", {"blue": 6, "red": 6}), write_colours("b/data", {"blue": 6, "red": 7})
    for errors, status in finish(start("a", "b", arguments=["data", *flags(SGD)])):
        assert status == 1
        assert "different data" in errors


@pytest.mark.parametrize("task", ["tag", "detect"])
def test_tags_and_several_objects_are_learnt_together(task):
    save_file(settled_timm_model("mobilenetv3_large_100").state_dict(), "start.safetensors")
    files, truths = write_object_scenes(Path("data").resolve(), range(60))
    options = {
        "task": task,
        "weights": Path("start.safetensors").resolve(),
        "size": 96,
        "freeze": 0,
        "epochs": 12,
    }
    if task == "tag":
        rows = (
            f"{file.name},{';'.join({name for name, _ in own})}\n"
            for file, own in zip(files, truths, strict=True)
        )
        Path("data/tags.csv").write_text("file,label\n" + "".join(rows))
        options["epochs"] = 2
    results = finish(start("a", "b", arguments=[Path("data").resolve(), "--out=out", *flags(options)]))
    assert [status for _, status in results] == [0, 0], results
    scores = json.loads(Path("a/out/metrics.json").read_text())["val"]
    assert scores["map" if task == "tag" else "map50"] > 0.7
