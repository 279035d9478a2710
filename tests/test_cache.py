"""The cache of decoded images."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import imgnet
import pytest
import torch
from helpers import COMMANDS, cli, noisy, same_weights, write_colours
from imgnet.data import images


def age(*files):
    """A file that has only just changed is never trusted."""
    for file in files:
        os.utime(file, (1e9, 1e9))


@pytest.fixture
def decoded(monkeypatch):
    """BMP files pass through Pillow, where their decoding can be counted."""
    for number in range(8):
        Path("data", "ab"[number % 2]).mkdir(parents=True, exist_ok=True)
        noisy("red", number).save(f"data/{'ab'[number % 2]}/{number}.bmp")
    age(*Path("data").rglob("*.bmp"))
    names, decode = [], images.decode_with_pillow
    monkeypatch.setattr(images, "decode_with_pillow", lambda path: names.append(path.name) or decode(path))
    return names


def pixels(size=32):
    return torch.stack([image for image, _ in imgnet.dataset("data", size=size)])


def uncached(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("IMGNET_CACHE_GB", "0")
        return pixels()


def stored():
    return sorted(path.name.split("-")[0] for path in Path("cache/decoded").glob("*.p*"))


def test_a_later_run_decodes_only_what_changed(decoded, monkeypatch):
    first = pixels()
    decoded.clear()
    assert torch.equal(pixels(), first)
    assert decoded == []

    noisy("blue", 0).save("data/a/2.bmp")  # its size and time stay the same
    noisy("blue", 1).save("data/b/new.bmp")
    Path("data/a/4.bmp").unlink()
    age("data/a/2.bmp", "data/b/new.bmp")
    second = pixels()
    assert sorted(decoded) == ["2.bmp", "new.bmp"]
    assert torch.equal(second, uncached(monkeypatch))
    assert stored() == ["32x32x3"]


def test_an_unreadable_file_is_tried_again(decoded):
    Path("data/a/0.bmp").write_bytes(b"BM\0\0")
    age("data/a/0.bmp")
    assert len(pixels()) == 7
    decoded.clear()
    assert [path.name for path, _ in imgnet.dataset("data", size=32).skipped] == decoded == ["0.bmp"]


def test_a_cut_cache_file_is_made_again(decoded):
    first = pixels()
    for length in (1000, 3 * (32 * 32 * 3 + 16), 0):
        os.truncate(next(Path("cache/decoded").glob("*.pixels")), length)
        assert torch.equal(pixels(), first)


def test_the_least_recently_used_make_room(decoded, monkeypatch):
    monkeypatch.setenv("IMGNET_CACHE_GB", str(55_000 / 1e9))
    for size in (30, 31):
        pixels(size)
    age(*Path("cache/decoded").glob("*.pixels"))
    pixels(30), pixels(32)
    assert stored() == ["30x30x3", "32x32x3"]
    assert pixels(64).shape == (8, 3, 64, 64)  # larger than the whole cache
    assert stored() == ["30x30x3", "32x32x3"]


def test_the_command_shows_and_clears_it_and_data_in_use_survives(decoded):
    data, first = imgnet.dataset("data", size=32), pixels()
    Path("cache/mine.txt").write_text("not imgnet's")
    assert Path("cache/decoded").stat().st_mode & 0o077 == 0
    assert "decoded/32x32x3-" in cli("cache").stdout
    assert "1 entries are in use" in cli("cache", "clear").stdout
    assert torch.equal(data[7][0], first[7])
    del data
    assert cli("cache", "clear").returncode == 0
    assert [path.name for path in Path("cache").iterdir()] == ["mine.txt"]


def test_a_mapped_file_is_neither_replaced_nor_evicted(decoded, monkeypatch):
    """On NFS, that would kill a run on another host."""
    data = imgnet.dataset("data", size=32)
    [file] = Path("cache/decoded").glob("*.pixels")
    before = file.read_bytes()
    Path("data/a/4.bmp").unlink()
    monkeypatch.setenv("IMGNET_CACHE_GB", str(30_000 / 1e9))
    assert (len(data), len(pixels(32)), len(pixels(31))) == (8, 7, 7)
    assert file.read_bytes() == before


def test_an_unwritable_cache_is_done_without(photos, monkeypatch, capsys):
    Path("file").touch()
    monkeypatch.setenv("IMGNET_CACHE", "file/cache")
    assert len(imgnet.dataset(shutil.make_archive("photos", "zip", photos))) == 120
    assert capsys.readouterr().err.count("without the cache") == 2


def test_concurrent_runs_share_it():
    data = write_colours("data", {"blue": 40, "red": 40})
    age(*data.rglob("*.*"))
    command = [*COMMANDS["binary"], data, "--epochs=1", "--threads=1", "--device=cpu"]
    processes = [subprocess.Popen([*command, f"--out={number}"]) for number in range(3)]
    assert [process.wait() for process in processes] == [0, 0, 0]
    assert stored() == ["55x55x3"]
    assert same_weights("0", "1")
    assert same_weights("0", "2")


def test_images_take_no_private_memory():
    def private_bytes():
        return 1024 * int(re.search(r"RssAnon:\s*(\d+)", Path("/proc/self/status").read_text())[1])

    folder = write_colours("data", {"blue": 300, "red": 300}, (8, 8))
    before = private_bytes()
    data = imgnet.dataset(folder, size=400)
    assert all(image[2 - 2 * label].mean() > 0.6 for image, label in data)
    assert private_bytes() - before < 0.3 * 600 * 400 * 400 * 3
    shutil.rmtree("cache")
