"""The time of one training epoch of Ultralytics' smallest detector, from scratch, on the CPU."""

import argparse
import tempfile
import time
from pathlib import Path

from ultralytics import YOLO


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a data.yaml")
    parser.add_argument("--size", type=int, default=416)
    arguments = parser.parse_args()

    model, marks = YOLO("yolo11n.yaml"), []
    for event in ("on_train_epoch_start", "on_train_epoch_end"):
        model.add_callback(event, lambda _: marks.append(time.perf_counter()))
    with tempfile.TemporaryDirectory() as out:
        settings = {"device": "cpu", "cache": "ram", "plots": False, "val": False, "project": out}
        model.train(data=arguments.data, epochs=1, imgsz=arguments.size, **settings)
    print(f"one epoch: {marks[1] - marks[0]:.0f} s")


if __name__ == "__main__":
    main()
