"""Each command and Python call beside the obvious PyTorch script, on few, many and very large photos.

Commands are timed whole; Python calls leave out imports on both sides. Training is one epoch of the ConvNet.
Cold is with imgnet's cache empty, and warm is the same again. The files are in the system's page cache.
"""

import argparse
import contextlib
import io
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import imgnet
import numpy as np
from imgnet.launchers import program_path
from peers import plain_pytorch
from PIL import Image

Work = Callable[[], object]


def seconds(work: Work) -> float:
    start = time.perf_counter()
    with contextlib.redirect_stdout(io.StringIO()):
        work()
    return time.perf_counter() - start


def command(*words: object) -> Work:
    return partial(subprocess.run, list(map(str, words)), check=True, capture_output=True)


def copy_some(source: Path, target: Path, large: bool) -> Path:
    """50 photos. Large ones are enlarged to 12 megapixels, with grain to give them a camera's file size."""
    grain = np.random.default_rng(0).integers(0, 12, (3000, 4000, 1), np.uint8)
    for folder in source.glob("*/*/"):
        (place := target / folder.relative_to(source)).mkdir(parents=True)
        count = 20 if folder.parent.name == "train" else 5
        for file in sorted(folder.glob("*.jpg"))[:count]:
            if large:
                pixels = np.asarray(
                    Image.open(file).convert("RGB").resize((4000, 3000), Image.Resampling.BILINEAR)
                )
                Image.fromarray(np.minimum(pixels, 243) + grain).save(place / file.name, quality=90)
            else:
                shutil.copy(file, place)
            os.utime(place / file.name, (0, 0))  # a new file is not cached
    return target


def contenders(data: Path, run: Path) -> dict[str, dict[str, Work]]:
    """By job; the names of calls end in brackets."""
    cli = partial(command, sys.executable, "-m", "imgnet")
    files = sorted(data.rglob("*.jpg"))
    return {
        "train": {
            "`imgnet train`": cli("train", data, "--model=convnet", "--epochs=1"),
            "`dogscats_train`": command(program_path("dogscats_train"), data, "--epochs=1"),
            "`imgnet.train()`": partial(
                imgnet.train, data, model="convnet", epochs=1, report=False, verbose=False
            ),
        },
        "predict": {
            "`imgnet predict`": cli("predict", run, data),
            "`imgnet_predict`": command(program_path("imgnet_predict"), run, data),
            "`model.predict()`": lambda: imgnet.load(run).predict(files),
        },
        "eval": {
            "`imgnet eval`": cli("eval", run, data),
            "`model.evaluate()`": lambda: imgnet.load(run).evaluate(data, verbose=False),
        },
        "check": {
            "`imgnet check`": cli("check", data),
            "`imgnet.check()`": partial(imgnet.check, data, verbose=False),
        },
    }


def measure(data: Path, run: Path, scratch: Path) -> dict[str, str]:
    cells = {}
    for job, works in contenders(data, run).items():
        arguments = data, scratch / "weights.pt"
        as_command = seconds(command(sys.executable, plain_pytorch.__file__, job, *arguments))
        as_call = seconds(partial(plain_pytorch.JOBS[job], *arguments))
        for name, work in works.items():
            shutil.rmtree(scratch / "cache", ignore_errors=True)
            ours = [
                seconds(work) for _ in range(2 if job in ("train", "eval") else 1)
            ]  # the others use no cache
            theirs = as_call if "()" in name else as_command
            cells[name] = (
                f"{' / '.join(f'{each:.2f}' for each in ours)} against {theirs:.2f} ({theirs / ours[0]:.1f}x)"
            )
            print(data.name, name, cells[name], file=sys.stderr, flush=True)
    return cells


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="many JPEG files of two classes, in train and val")
    parser.add_argument(
        "--only", nargs="+", default=["few", "many", "large"], choices=["few", "many", "large"]
    )
    arguments = parser.parse_args()
    many = arguments.data.resolve()
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        scratch = Path(folder)
        os.environ["IMGNET_CACHE"] = str(scratch / "cache")
        few = copy_some(many, scratch / "few", large=False)
        run = imgnet.train_cpp(few, epochs=1, verbose=False).path
        seconds(partial(plain_pytorch.train, few, scratch / "weights.pt"))  # torch imports more on first use
        sets: dict[str, Callable[[], Path]] = {
            "few": lambda: few,
            "many": lambda: many,
            "large": partial(copy_some, many, scratch / "large", True),
        }
        columns = {name: measure(sets[name](), run, scratch) for name in arguments.only}
    print("| Seconds: cold / warm |", " | ".join(columns), "|\n|---|" + "---|" * len(columns))
    for name in next(iter(columns.values())):
        print(f"| {name} |", " | ".join(cells[name] for cells in columns.values()), "|")


if __name__ == "__main__":
    main()
