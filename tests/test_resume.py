"""Runs that are stopped and continued."""

import shutil
import signal
import subprocess
from pathlib import Path

import imgnet
import pytest
from helpers import COMMANDS, read_csv, run, same_weights, write_colours

OPTIONS = {"epochs": 40, "batch_size": 2, "device": "cpu", "keep": "last", "model": "convnet"}
FLAGS = [f"--{name.replace('_', '-')}={value}" for name, value in OPTIONS.items()]


@pytest.fixture(scope="module")
def unbroken(photos, tmp_path_factory):
    return imgnet.train_cpp(photos, out=tmp_path_factory.mktemp("unbroken"), verbose=False, **OPTIONS)


@pytest.mark.parametrize("program", COMMANDS)
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_stopped_run_resumes_to_the_same_weights(photos, unbroken, program, stop):
    command = [*COMMANDS[program], str(photos), "--out", "out", *FLAGS]
    with subprocess.Popen(
        command,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        next(line for line in process.stderr if line.startswith("epoch 1/"))
        process.send_signal(stop)
        rest = process.stderr.read()
    if stop != signal.SIGKILL:
        assert process.returncode == 130
        assert "--resume --out out" in rest
        assert "Traceback" not in rest
    assert not Path("out/metrics.json").exists()

    assert run(*COMMANDS["binary"], photos, "--out", "out", "--resume").returncode == 0
    assert same_weights("out", unbroken.path)
    assert [float(row["train_loss"]) for row in read_csv("out/history.csv")] == [
        row["train_loss"] for row in unbroken.history
    ]


def test_resume_starts_a_run_where_there_is_none(photos, unbroken):
    assert same_weights(imgnet.train_cpp(photos, out="out", resume=True, **OPTIONS).path, unbroken.path)


def test_resume_names_what_differs(photos, unbroken):
    shutil.copytree(unbroken.path, "out")
    with pytest.raises(imgnet.ImgnetError, match="epochs 40, not 13"):
        imgnet.train_cpp(photos, out="out", resume=True, epochs=13)
    with pytest.raises(imgnet.ImgnetError, match="the data differs"):
        imgnet.train_cpp(write_colours("other", {"blue": 60, "red": 59}), out="out", resume=True)
    Path("out/checkpoint.safetensors").unlink()
    with pytest.raises(imgnet.ImgnetError, match="already holds a run"):
        imgnet.train_cpp(photos, out="out", resume=True)
    assert same_weights("out", unbroken.path)


def test_two_runs_cannot_share_a_folder(photos):
    with subprocess.Popen(
        [*COMMANDS["binary"], photos, "--out=out", "--epochs=9999"], stderr=subprocess.PIPE
    ) as process:
        try:
            process.stderr.readline()
            with pytest.raises(imgnet.ImgnetError, match="another run is writing"):
                imgnet.train_cpp(photos, out="out", resume=True)
        finally:
            process.kill()
