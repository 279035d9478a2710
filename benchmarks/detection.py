"""A trained detector: its scores on held-out images, its refusals of others, and its frames a second."""

import argparse
import statistics
import time
from pathlib import Path

import imgnet
import numpy as np
from PIL import Image


def share_of_nothing(model: imgnet.Model, files: list[Path]) -> str:
    return f"{statistics.fmean(found.label is None for found in model.predict(files)):.1%} of {len(files)}"


def frames_a_second(model: imgnet.Model, files: list[Path]) -> float:
    """One 640 x 480 frame at a time, from its pixels to its Prediction."""
    frames = [np.asarray(Image.fromarray(imgnet.read_image(file)).resize((640, 480))) for file in files[:200]]
    model.predict(frames[0])
    start = time.perf_counter()
    for frame in frames:
        model.predict(frame)
    return len(frames) / (time.perf_counter() - start)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path)
    parser.add_argument("held_out", type=Path, help="JPEG images with boxes")
    parser.add_argument("others", type=Path, help="JPEG images with no such object")
    arguments = parser.parse_args()

    model = imgnet.load(arguments.run)
    metrics = model.evaluate(arguments.held_out, verbose=False)
    print(", ".join(f"{name} {metrics[name]:.4f}" for name in ("accuracy", "mean_iou", "map50", "map50_95")))
    objects, others = (sorted(folder.rglob("*.jpg")) for folder in (arguments.held_out, arguments.others))
    print(
        f"nothing here: {share_of_nothing(model, objects)} objects, {share_of_nothing(model, others)} others"
    )
    print(f"{frames_a_second(model, objects):.0f} frames a second")


if __name__ == "__main__":
    main()
