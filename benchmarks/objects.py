"""`imgnet train` on each box data set of a folder, from a cold cache: its time, scores and frame rate.

Options that this script does not know go to imgnet.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import imgnet
from detection import frames_a_second
from suite import train

SETS = ["bccd", "aquarium", "chess", "steel"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--sets", nargs="*", default=SETS)
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep the runs there")
    arguments, options = parser.parse_known_args()

    with tempfile.TemporaryDirectory() as scratch:
        for name in arguments.sets:
            data, run = arguments.folder / name, (arguments.keep or Path(scratch)) / name
            seconds, metrics = train(sys.executable, data, run, options)
            scores = [
                f"{split} {metrics[split]['map50']:.3f}, {metrics[split]['map50_95']:.3f}"
                for split in ("val", "test")
                if split in metrics
            ]
            model = imgnet.load(run)
            rate = frames_a_second(model, sorted(data.rglob("*.jpg"))[:30])
            line = f"{name}: {seconds:.0f} s at {model.input_shape[1:]}; {'; '.join(scores)}"
            print(f"{line}; {rate:.0f} frames a second", flush=True)


if __name__ == "__main__":
    main()
