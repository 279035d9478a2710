"""Whole commands, from files on disk to a saved model: `imgnet train`, in turn with fastai if asked.

Options that this script does not know go to imgnet. Each round takes the next seed and an empty cache.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

Result = tuple[float, dict[str, Any]]


def timed(*command: object, **variables: str) -> tuple[float, str]:
    start = time.perf_counter()
    finished = subprocess.run(
        list(map(str, command)), capture_output=True, text=True, check=False, env=os.environ | variables
    )
    if finished.returncode != 0:
        sys.exit(finished.stderr)
    return time.perf_counter() - start, finished.stdout


def run_imgnet(data: str, seed: int, options: list[str], keep: Path | None) -> Result:
    with tempfile.TemporaryDirectory() as out, tempfile.TemporaryDirectory() as cache:
        command = sys.executable, "-m", "imgnet", "train", data, "--out", out, "--seed", seed, *options
        seconds, _ = timed(*command, IMGNET_CACHE=cache)
        if keep is not None:
            shutil.copytree(out, keep / str(seed))
        return seconds, json.loads(Path(out, "metrics.json").read_bytes())


def run_fastai(python: str, data: str, epochs: int) -> Result:
    seconds, output = timed(python, Path(__file__).with_name("peers") / "fastai_fine_tune.py", data, epochs)
    return seconds, json.loads(output.splitlines()[-1])


def describe(results: list[Result]) -> str:
    parts = [f"{statistics.median(seconds for seconds, _ in results):.1f} s"]
    for split in ("val", "test"):
        if scores := [metrics[split] for _, metrics in results if split in metrics]:
            parts.append(f"{split} {statistics.fmean(score['accuracy'] for score in scores):.2%}")
            if "recall" in scores[0]:
                lowest = statistics.fmean(min(score["recall"].values()) for score in scores)
                parts[-1] += f" (lowest recall {lowest:.1%})"
    return ", ".join(parts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("data")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep each run there, by its seed")
    parser.add_argument("--fastai", type=int, metavar="EPOCHS", help="also run fastai's fine_tune(EPOCHS)")
    parser.add_argument("--fastai-python", default=sys.executable, help="a Python that has fastai and timm")
    arguments, options = parser.parse_known_args()

    results: dict[str, list[Result]] = {"imgnet": []} | ({"fastai": []} if arguments.fastai else {})
    for seed in range(arguments.rounds):
        results["imgnet"].append(run_imgnet(arguments.data, seed, options, arguments.keep))
        if arguments.fastai:
            results["fastai"].append(run_fastai(arguments.fastai_python, arguments.data, arguments.fastai))
        for name, runs in results.items():
            print(f"round {seed + 1}, {name}: {describe(runs[-1:])}", flush=True)
    for name, runs in results.items():
        print(f"{name}: {describe(runs)}")


if __name__ == "__main__":
    main()
