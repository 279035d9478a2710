"""`imgnet` and `dogscats_train`, as a shell runs them."""

import csv
import io
import json
import os
import pty
import subprocess
import sys
from pathlib import Path

import imgnet
import pytest
import torch
from helpers import COMMANDS, PREDICTORS, cli, noisy, read_csv, run, same_weights, write_colours, write_images
from imgnet.options import DECLARATIONS


def test_the_binary_needs_no_environment_and_matches_python(photos):
    threads = torch.get_num_threads()
    result = run(
        *COMMANDS["binary"],
        photos,
        "--out",
        "binary",
        "--epochs=2",
        "--no-flip",
        "--seed",
        7,
        "--device=cpu",
        "--threads",
        threads,
        env={name: os.environ[name] for name in ["ATEN_CPU_CAPABILITY"] if name in os.environ},
    )
    assert result.returncode == 0, result.stderr
    assert result.stdout.startswith("val: accuracy")
    assert "\r" not in result.stderr
    assert "libpython" not in run("ldd", *COMMANDS["binary"]).stdout
    assert same_weights(
        "binary", imgnet.train_cpp(photos, epochs=2, flip=False, seed=7, device="cpu", threads=threads).path
    )


def test_the_binary_trains_on_each_device(photos, device):
    assert run(*COMMANDS["binary"], photos, "--epochs=1", "--device", device).returncode == 0
    assert json.loads(Path("runs/1/config.json").read_text())["device"] == device


def test_the_launcher_runs_the_binary():
    assert run(Path(sys.executable).with_name("dogscats_train"), "--help").stdout.startswith(
        "usage: dogscats_train"
    )


@pytest.mark.parametrize("program", COMMANDS)
def test_help_lists_every_option(program):
    text = run(*COMMANDS[program], "--help").stdout
    assert all(f"--{name.replace('_', '-')}" in text for name in DECLARATIONS)


@pytest.mark.parametrize(
    "arguments",
    [
        "train --help",
        "train data --epochs=many",
        "train data --recipe=fats",
        "train data --epoch=3",
        "sweep data --vary hiden=1,2",
        "eval run data --split dev",
        "export run --format tflite",
        "data mnist",
    ],
)
def test_help_and_usage_errors_do_not_load_torch(arguments):
    imported = run(sys.executable, "-X", "importtime", "-m", "imgnet", *arguments.split()).stderr.split()
    assert "typer" in imported
    assert "torch" not in imported


@pytest.mark.parametrize("program", COMMANDS)
@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["missing"], 1, "there is no folder"),
        (["empty"], 1, "there are no images"),
        (["one"], 1, "has one class"),
        (["two", "--epoch", "3"], 2, "epochs"),
        (["two", "--batch-size", "many"], 2, "batch_size must be"),
        (["two", "--size", "20"], 2, "too small"),
        (["two", "--out", "two/red/0.png/run"], 1, "cannot write"),
        pytest.param(
            ["two", "--device", "cuda"],
            1,
            "finds no GPU",
            marks=pytest.mark.skipif(torch.cuda.is_available(), reason="has a GPU"),
        ),
    ],
)
def test_bad_input_gets_one_message(program, arguments, status, message):
    Path("empty").mkdir()
    write_colours("one", {"red": 2})
    write_colours("two", {"red": 2, "blue": 2})
    result = run(*COMMANDS[program], *arguments)
    assert (result.returncode, result.stdout) == (status, "")
    assert message in result.stderr
    assert result.stderr.lower().count("error") == 1
    assert "Traceback" not in result.stderr


@pytest.mark.parametrize("program", COMMANDS)
def test_a_terminal_gets_a_bar(photos, program):
    ours, theirs = pty.openpty()
    command = [*COMMANDS[program], photos, "--epochs=4", "--batch-size=1", "--size=200", "--device=cpu"]
    with subprocess.Popen(command, stderr=theirs, env=os.environ | {"TERM": "xterm"}):
        os.close(theirs)
        screen = b""
        with pytest.raises(OSError, match="Input/output"):  # noqa: PT012 - how a terminal ends
            while True:
                screen += os.read(ours, 4096)
    os.close(ours)
    assert b"\r\x1b[" in screen
    assert b"training " in screen


def test_the_binary_points_to_imgnet_for_other_formats():
    data = write_colours("data", {"red": 2, "blue": 2})
    noisy("red", 9).save(data / "red/other.webp")
    run(*COMMANDS["binary"], data, "--epochs=1", "--out=out")
    assert (
        "WebP image; this program reads JPEG and PNG, and `imgnet`"
        in read_csv("out/skipped.csv")[0]["reason"]
    )


@pytest.mark.parametrize("program", PREDICTORS)
def test_predict_keeps_the_row_of_an_unreadable_file(trained, program):
    data = write_images("data", ["a, b.png", "z/猫.jpg"], "red")
    (data / "broken.jpg").write_bytes(b"")
    result = run(*PREDICTORS[program], trained.path, data, "--json", "--probabilities")
    rows = [json.loads(line) for line in result.stdout.splitlines()]
    assert result.returncode == 1
    assert [(row["path"], row["label"]) for row in rows] == [
        ("data/a, b.png", "red"),
        ("data/broken.jpg", None),
        ("data/z/猫.jpg", "red"),
    ]
    assert rows[0]["probabilities"] == pytest.approx(trained.model.predict("data/a, b.png")[0].probabilities)


def test_predict_as_csv_and_as_text(trained):
    write_images(".", ["=sum, x.png"], "blue")
    (row,) = csv.DictReader(
        io.StringIO(cli("predict", trained.path, "=sum, x.png", "--csv", "--probabilities").stdout)
    )
    assert (row["path"], row["label"], row["confidence"]) == ("'=sum, x.png", "blue", row["blue"])
    assert cli("predict", trained.path, "=sum, x.png").stdout.split("\t")[:2] == ["=sum, x.png", "blue"]


def test_eval(trained, photos):
    assert json.loads(cli("eval", trained.path, photos, "--json").stdout) == trained.model.evaluate(photos)


def test_another_torch_release_is_explained():
    Path("torch-1.0.0.dist-info").mkdir()
    Path("torch-1.0.0.dist-info/METADATA").write_text("Metadata-Version: 2.1\nName: torch\nVersion: 1.0.0\n")
    assert "but torch 1.0.0 is installed" in run(sys.executable, "-c", "import imgnet").stderr
