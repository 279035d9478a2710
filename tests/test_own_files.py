"""imgnet replaces and deletes only what it wrote, and shows no one more than before."""

import json
import os
import shutil
from pathlib import Path

import imgnet
import onnx
import pytest
import torch
from helpers import COMMANDS, cli, noisy, random_arrays, run

QUICK = {"model": "mlp", "hidden": [], "size": 4, "epochs": 1, "verbose": False}


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def write(path, text="mine"):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)


def test_the_cache_leaves_others_files_alone(photos, monkeypatch):
    for name in (
        "downloads/thesis.pdf",
        "unpacked/0123456789abcdef/a.jpg",
        "decoded/film.partial",
        "decoded/a.pixels",
    ):
        write(f"cache/{name}")
    mine = contents("cache")
    monkeypatch.setenv("IMGNET_CACHE_GB", "1e-9")
    assert (
        run(*COMMANDS["imgnet"], shutil.make_archive("photos", "zip", photos), "--epochs=1").returncode == 0
    )
    assert len(contents("cache")) > 100
    assert "thesis" not in cli("cache").stdout
    assert cli("cache", "clear").returncode == 0
    assert contents("cache") == mine


def test_clearing_spares_an_archive_that_is_being_read(photos):
    paths = imgnet.dataset(shutil.make_archive("photos", "zip", photos)).paths
    assert cli("cache", "clear").returncode == 0
    assert all(path.exists() for path in paths)


def test_the_cache_is_private_in_folders_that_are_not(photos):
    for part in ("decoded", "unpacked"):
        Path("cache", part).mkdir(parents=True, mode=0o755)
    imgnet.dataset(shutil.make_archive("photos", "zip", photos))
    made = [*Path("cache/decoded").glob("*.pixels"), *Path("cache/unpacked").iterdir()]
    assert [path.stat().st_mode & 0o077 for path in made] == [0, 0, 0]


@pytest.mark.parametrize(
    "name",
    [
        "split.csv",
        "predictions.csv",
        "report.html",
        "skipped.csv",
        "trained_on.bin",
        "features.partial.safetensors",
    ],
)
def test_resuming_where_there_is_no_run_replaces_nothing(name):
    write(f"out/{name}")
    with pytest.raises(imgnet.ImgnetError, match=name):
        imgnet.train(random_arrays(), out="out", resume=True, **QUICK)
    assert contents("out") == {Path("out", name): b"mine"}


@pytest.mark.parametrize("with_config", [False, True])
def test_labels_in_the_out_folder_stay(photos, trained, with_config):
    write("out/split.csv", "".join(f"{file},{file.parent.name}\n" for file in photos.glob("*/*")))
    if with_config:
        shutil.copy(trained.path / "config.json", "out")
    before = contents("out")
    result = run(*COMMANDS["binary"], photos, "--labels=out/split.csv", "--out=out", "--resume")
    assert result.returncode == 1
    assert contents("out") == before


def test_a_file_put_into_an_unfinished_run_stays():
    imgnet.train(random_arrays(), out="out", **QUICK)
    Path("out/metrics.json").unlink()
    write("out/predictions.csv")
    with pytest.raises(imgnet.ImgnetError, match=r"predictions\.csv"):
        imgnet.train(random_arrays(), out="out", resume=True)
    assert Path("out/predictions.csv").read_text() == "mine"


WRITERS = {
    "a.html": lambda done, path: imgnet.write_report(done.path, out=path),
    "a.onnx": lambda done, path: done.model.export(path),
    "a.safetensors": lambda done, path: done.model.save(path),
    "a.png": lambda done, path: imgnet.dataset(random_arrays()).show(2, out=path),
}


@pytest.mark.parametrize("name", WRITERS)
def test_a_writer_replaces_only_its_own_kind_and_keeps_its_permissions(name):
    done = imgnet.train(random_arrays(), **QUICK)
    noisy("red", 0).save("photo.png")
    write("page.html", "<!doctype html><title>mine</title>")
    onnx.save(onnx.helper.make_model(onnx.helper.make_graph([], "mine", [], [])), "other.onnx")
    before = contents(".")
    for path in ("photo.png", "page.html", "other.onnx", done.path / "checkpoint.safetensors"):
        with pytest.raises(imgnet.ImgnetError):
            WRITERS[name](done, path)
    assert contents(".") == before

    WRITERS[name](done, name)
    Path(name).chmod(0o600)
    Path(f"link-{name}").symlink_to(name)
    os.utime(name, (0, 0))
    WRITERS[name](done, f"link-{name}")
    assert (Path(name).stat().st_mode & 0o777, Path(f"link-{name}").is_symlink()) == (0o600, True)
    assert Path(name).stat().st_mtime > 0


@pytest.mark.parametrize("name", ["sweep.csv", "sweep.png", "sweep.json"])
def test_a_sweep_replaces_nothing(name):
    write(f"out/{name}", "[]")
    with pytest.raises(imgnet.ImgnetError, match=name):
        imgnet.sweep(random_arrays(), {"lr": [0.1]}, out="out", **QUICK)
    assert contents("out") == {Path("out", name): b"[]"}


def test_resuming_a_finished_run_changes_nothing():
    first = imgnet.train(random_arrays(), out="out", **QUICK)
    first.model.threshold = 0.2
    first.model.load_state_dict(
        {name: torch.ones_like(x) for name, x in first.model.to_torch().state_dict().items()}
    )
    first.model.save("out/model.safetensors")
    before = contents("out")
    again = imgnet.train(random_arrays(), out="out", resume=True)
    assert contents("out") == before
    assert (again.model.threshold, again.history) == (0.2, first.history)
    assert again.metrics == json.loads(Path("out/metrics.json").read_text())
