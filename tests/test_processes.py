"""Forks, pickles, exits, and input that could hang a process or exhaust its memory."""

import json
import pickle
import resource
import sys
from pathlib import Path

import imgnet
import pytest
import torch
from helpers import COMMANDS, PREDICTORS, cli, random_arrays, run, write_colours, write_images

FORKING = """
import imgnet, multiprocessing, sys, threading
model = imgnet.load(sys.argv[1], threads=2, device="cpu")
def labels(_=None):
    return [found.label for found in model.predict(sys.argv[2:])]
def busy():
    while True:
        labels()
expected = labels()
threading.Thread(target=busy, daemon=True).start()
for _ in range(3):
    with multiprocessing.get_context("fork").Pool(2) as pool:
        assert pool.map(labels, range(4)) == [expected] * 4
assert labels() == expected
"""

LEAVING = """
import imgnet, numpy, sys, threading, time
model = imgnet.load(sys.argv[1])
def busy(images):
    while True:
        model.predict(images)
for images in (sys.argv[2:], numpy.zeros((3, 400, 400, 3), numpy.uint8)):
    threading.Thread(target=busy, args=[images], daemon=True).start()
time.sleep(0.2)
"""


def test_a_forked_process_predicts(trained, photos):
    result = run(
        sys.executable, "-W", "ignore", "-c", FORKING, trained.path, *photos.glob("*/1?.*"), timeout=60
    )
    assert (result.returncode, result.stderr) == (0, "")


def test_python_exits_while_threads_predict(trained, photos):
    imgnet.dataset(random_arrays()).show(1, out="grid.webp")  # which is decoded in Python
    for files in (photos.glob("*/*"), ["grid.webp"] * 50):
        result = run(sys.executable, "-c", LEAVING, trained.path, *files, timeout=60)
        assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.parametrize("custom", [False, True])
def test_a_model_is_pickled_as_it_now_is(custom):
    net = torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Linear(192, 2)) if custom else "mlp"
    done = imgnet.train(random_arrays(), model=net, epochs=1, report=False)
    done.model.threshold = 0.3
    pickled = pickle.dumps(done.model)
    (done.path / "model.safetensors").unlink()
    copy = pickle.loads(pickled)
    assert (copy.threshold, copy.predict(random_arrays()[0])) == (0.3, done.model.predict(random_arrays()[0]))


def test_a_pattern_that_backtracks_without_end_is_refused():
    data = write_images("data", [f"{label}/{'a' * 46}.png" for label in "ab"])
    result = run(*COMMANDS["binary"], data, "--group", r"^((\w+_?)+)-\d+", timeout=60)
    assert result.returncode == 2
    assert "takes too long" in result.stderr


def capped():
    resource.setrlimit(resource.RLIMIT_DATA, (3 << 30, 3 << 30))


@pytest.mark.parametrize("program", COMMANDS)
@pytest.mark.parametrize(
    ("filler", "cause"), [(b"a,", "over 100000 columns"), (b"ab", "a cell of over 1 MiB")]
)
def test_a_huge_row_is_refused_as_it_is_read(program, filler, cause):
    data = write_images("data", ["1.png", "2.png"])
    (data / "labels.csv").write_bytes(filler * 100_000_000)
    result = run(*COMMANDS[program], data, "--device=cpu", preexec_fn=capped)
    (data / "labels.csv").unlink()
    assert (result.returncode, cause in result.stderr, "Traceback" in result.stderr) == (1, True, False)


@pytest.mark.parametrize("program", COMMANDS)
@pytest.mark.parametrize("size", [1500, 4096])
def test_too_large_a_size_for_the_memory_is_explained(program, size):
    data = write_colours("data", {"blue": 30, "red": 30})
    result = run(*COMMANDS[program], data, f"--size={size}", "--device=cpu", preexec_fn=capped)
    assert result.returncode == 1
    assert "Lower size or batch_size" in result.stderr
    assert "Traceback" not in result.stderr


def test_many_files_of_one_name_are_told_apart():
    """Comparing every row with every namesake would take many minutes."""
    image = (write_images("one", ["a.png"], size=(4, 4)) / "a.png").read_bytes()
    for case in range(20_000):
        Path(f"data/case{case}/images").mkdir(parents=True)
        Path(f"data/case{case}/images/front.png").write_bytes(image)
    Path("data/labels.csv").write_text(
        "".join(f"case{case}/images/front.png,{'ab'[case % 4 > 0]}\n" for case in range(20_000))
    )
    report = json.loads(cli("check", "data/labels.csv", "--json", timeout=60).stdout)
    assert report["counts"] == {"train": {"a": 5000, "b": 15_000}}


def test_drawing_namesakes_tries_each_name_once(trained, monkeypatch):
    from imgnet.cli import inference

    data, tried = write_images("data", [f"{case}/front.png" for case in range(40)]), []
    for method in ("exists", "touch"):
        usual = getattr(Path, method)
        monkeypatch.setattr(
            Path, method, lambda path, usual=usual, **more: tried.append(path) or usual(path, **more)
        )
    options = dict.fromkeys(["threshold", "precision", "device", "threads"])
    inference.predict(run=trained.path, paths=[data], draw=Path("drawn"), **options)
    assert len(list(Path("drawn").iterdir())) == 40
    assert sum(path.parent.name == "drawn" for path in tried) == 40


def test_names_give_a_terminal_nothing_to_run():
    odd = "\x1b[2J\t\n\x9b\r"
    data = write_images(write_images("data", [f"a{odd}/{odd}{i}.png" for i in range(3)]), ["b/1.png"], "red")
    (data / f"b/{odd}.png").write_text("damaged")
    results = [run(*command, data, "--epochs=1", f"--out={name}") for name, command in COMMANDS.items()]
    results.append(cli("check", data))
    for command in PREDICTORS.values():
        results += [run(*command, "binary", data, "--probabilities", *form) for form in ([], ["--json"])]
        assert [len(line.split("\t")) for line in results[-2].stdout.split("\n")] == [5, 5, 5, 3, 5, 1]
        assert json.loads(results[-1].stdout.split("\n")[0])["path"] == f"data/a{odd}/{odd}0.png"
    for result in results:
        assert result.stdout
        assert not {"\x1b", "\x9b"} & set(result.stdout + result.stderr)
