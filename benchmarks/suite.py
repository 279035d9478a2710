"""`imgnet train` on each data set of a folder, from a cold cache: its time, its score and its own estimate.

Options that this script does not know go to imgnet.
"""

import argparse
import csv
import json
import random
import statistics
import sys
import tempfile
from pathlib import Path
from typing import Any

from recipes import timed

SETS = ["flowers102", "grocery", "trashnet", "eurosat", "solar-cells", "coffee"]


def train(python: str, data: Path, out: Path, options: list[str]) -> tuple[float, dict[str, Any]]:
    with tempfile.TemporaryDirectory() as cache:
        seconds, _ = timed(python, "-m", "imgnet", "train", data, "--out", out, *options, IMGNET_CACHE=cache)
    return seconds, json.loads((out / "metrics.json").read_bytes())


def predicted(run: Path, folder: Path, *options: str) -> list[dict[str, Any]]:
    _, rows = timed(sys.executable, "-m", "imgnet", "predict", run, folder, "--json", *options)
    return [json.loads(row) for row in rows.splitlines()]


def unfamiliar_share(run: Path, folder: Path) -> float:
    return statistics.fmean(not row["familiar"] for row in predicted(run, folder))


def describe_rounding(run: Path, folder: Path) -> str:
    """What the default arithmetic changes of fp32's answers."""
    quick, exact = (predicted(run, folder, "--precision", name) for name in ("auto", "fp32"))
    pairs = list(zip(quick, exact, strict=True))
    moved = max(abs(a["confidence"] - b["confidence"]) for a, b in pairs)
    changed = sum(a["label"] != b["label"] for a, b in pairs)
    return f"{changed} labels differ from fp32's, and confidences by up to {moved:.3f}"


def wrong_labels_found(data: Path, scratch: Path, options: list[str]) -> float:
    """With 5% of the training labels changed, the share of them among twice as many top suspects."""
    files = sorted(data.resolve().glob("train/*/*"))
    classes = {file.parent.name for file in files}
    draw = random.Random(0)
    changed = {
        file: draw.choice(sorted(classes - {file.parent.name}))
        for file in draw.sample(files, len(files) // 20)
    }
    for number, file in enumerate(files):
        link = scratch / "noisy" / changed.get(file, file.parent.name) / f"{number}{file.suffix}"
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(file)
    train(sys.executable, scratch / "noisy", scratch / "noisy-run", options)
    with (scratch / "noisy-run/suspects.csv").open() as table:
        suspects = [files[int(Path(row["path"]).stem)] for row in csv.DictReader(table)]
    return len(changed.keys() & suspects[: 2 * len(changed)]) / len(changed)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("folder", type=Path, help="holds each set as NAME/{train,test}/CLASS/")
    parser.add_argument("--sets", nargs="*", default=SETS)
    parser.add_argument("--python", default=sys.executable, help="one that has another release of imgnet")
    parser.add_argument("--strange", type=Path, metavar="DIR", help="count how many of these are unfamiliar")
    parser.add_argument("--wrong-labels", metavar="SET", help="change labels of that set, and look for them")
    parser.add_argument(
        "--rounding", action="store_true", help="compare the test images' answers with fp32's"
    )
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep the runs there")
    arguments, options = parser.parse_known_args()

    results = []
    with tempfile.TemporaryDirectory() as scratch:
        for name in arguments.sets:
            data, run = arguments.folder / name, (arguments.keep or Path(scratch)) / name
            seconds, metrics = train(arguments.python, data, run, options)
            results.append((seconds, metrics.get("test", metrics["val"])["accuracy"]))
            line = f"{name}: {seconds:.1f} s, {results[-1][1]:.1%}; val {metrics['val']['accuracy']:.1%}"
            if "strict_accuracy" in metrics["val"]:
                line += f", strict {metrics['val']['strict_accuracy']:.1%}"
            if arguments.strange:
                own, strange = (unfamiliar_share(run, part) for part in (data / "test", arguments.strange))
                line += f"; unfamiliar: {own:.1%} of its test images, {strange:.1%} of the others"
            if arguments.rounding:
                line += f"; {describe_rounding(run, data / 'test')}"
            print(line, flush=True)
        if results:
            seconds, accuracy = map(statistics.fmean, zip(*results, strict=True))
            print(f"mean: {seconds:.1f} s, {accuracy:.2%}")
        if arguments.wrong_labels:
            found = wrong_labels_found(arguments.folder / arguments.wrong_labels, Path(scratch), options)
            print(f"wrong labels found: {found:.0%}")


if __name__ == "__main__":
    main()
