"""The suite's models, exported with --with-resize and run by the example, beside imgnet's own labels."""

import argparse
import csv
import json
import statistics
import sys
import tempfile
from pathlib import Path

import imgnet
from recipes import timed

EXAMPLE = Path(__file__).parents[1] / "examples/onnx/predict.py"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", type=Path, nargs="+", help="as suite.py --keep leaves them")
    parser.add_argument("--python", default=sys.executable, help="one that has onnxruntime and Pillow")
    parser.add_argument("--every", type=int, default=1, help="take only every Nth test image")
    arguments = parser.parse_args()

    for run in arguments.runs:
        with (run / "predictions.csv").open() as table:
            rows = [row for row in csv.DictReader(table) if row["split"] == "test"][:: arguments.every]
        files = [row["path"] for row in rows]
        found, notes = {}, {}
        for precision in ("fp32", "int8"):
            with tempfile.TemporaryDirectory() as scratch:
                file = Path(scratch, "model.onnx")
                imgnet.load(run).export(file, with_resize=True, precision=precision)
                _, lines = timed(arguments.python, EXAMPLE, file, *files)
                found[f"ONNX {precision}"] = [json.loads(line)["label"] for line in lines.splitlines()]
                notes[f"ONNX {precision}"] = f", {file.stat().st_size / 1e6:.1f} MB"
        found["imgnet int8"] = [each.label for each in imgnet.load(run, precision="int8").predict(files)]
        accuracy = statistics.fmean(row["prediction"] == row["label"] for row in rows)
        print(f"{run.name}: {len(rows)} images, {accuracy:.2%}")
        for name, labels in found.items():
            pairs = list(zip(labels, rows, strict=True))
            changed = sum(label != row["prediction"] for label, row in pairs)
            right = statistics.fmean(label == row["label"] for label, row in pairs)
            print(f"  {name}: {right:.2%}, {changed} labels differ{notes.get(name, '')}", flush=True)


if __name__ == "__main__":
    main()
