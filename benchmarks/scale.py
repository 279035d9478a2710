"""Time and private memory as the data grows, and how soon a second run starts training.

With no folder it writes 25,000 and 250,000 small JPEG files. Options that it does not know go to imgnet.
"""

import argparse
import io
import os
import re
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
from PIL import Image


def write_images(folder: Path, count: int) -> Path:
    random = np.random.default_rng(0)
    for number in range(count):
        (parent := folder / f"class-{number % 10}").mkdir(parents=True, exist_ok=True)
        encoded = io.BytesIO()
        Image.fromarray(random.integers(0, 100, (40, 40, 3), np.uint8) + 15 * (number % 10)).save(
            encoded, "JPEG"
        )
        (parent / f"photo-{number:07}.jpg").write_bytes(encoded.getvalue())
    return folder


def private_megabytes(process: subprocess.Popen[str]) -> float:
    with suppress(OSError):
        status = Path(f"/proc/{process.pid}/status").read_text()
        return sum(map(int, re.findall(r"Rss(?:Anon|Shmem):\s*(\d+)", status))) * 1024 / 1e6
    return 0


def measure(folder: Path, cache: Path, options: list[str]) -> str:
    """The run's peak of private memory is sampled every 10 ms."""
    with tempfile.TemporaryDirectory() as out:
        command = [sys.executable, "-m", "imgnet", "train", str(folder), "--out", out, "--epochs=1", *options]
        environment = os.environ | {"IMGNET_CACHE": str(cache)}
        start, lines, peak = time.perf_counter(), dict[str, float](), 0.0
        process = subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, env=environment
        )
        reader = threading.Thread(
            target=lambda: lines.update((line, time.perf_counter()) for line in process.stdout or ())
        )
        reader.start()
        while process.poll() is None:
            peak = max(peak, private_megabytes(process))
            time.sleep(0.01)
        reader.join()
    if process.returncode != 0:
        sys.exit("".join(lines))
    first_step = next(moment for line, moment in lines.items() if line.startswith("epoch 0/")) - start
    return (
        f"trains after {first_step:.2f} s, ends after {time.perf_counter() - start:.1f} s, peak {peak:.0f} MB"
    )


def import_seconds() -> float:
    code = "from time import time; t = time(); import imgnet.cli, imgnet.training; print(time() - t)"
    return float(subprocess.check_output([sys.executable, "-c", code]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--folder", type=Path)
    parser.add_argument("--runs", type=int, default=2, help="the first starts with an empty cache")
    arguments, options = parser.parse_known_args()
    with tempfile.TemporaryDirectory(dir=".") as scratch:
        folders = (
            [arguments.folder]
            if arguments.folder
            else [write_images(Path(scratch, str(count)), count) for count in (25_000, 250_000)]
        )
        os.sync()
        print(f"imports take {min(import_seconds() for _ in range(2)):.2f} s")
        for folder in folders:
            for run in range(1, arguments.runs + 1):
                print(
                    f"{folder.name}, run {run}: {measure(folder, Path(scratch, 'cache'), options)}",
                    flush=True,
                )


if __name__ == "__main__":
    main()
