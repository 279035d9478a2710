"""Trained models in turn with OpenVINO: from pixels, many and one at a time, and from JPEG files."""

import argparse
import statistics
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import imgnet
import numpy as np
from peers import with_openvino
from PIL import Image
from timing import Work, has_native_bf16, seconds

SECONDS_A_TURN = 0.5


def each(run: Callable[[np.ndarray], object], pictures: np.ndarray) -> None:
    for pixels in pictures:
        run(pixels)


def in_turn(works: dict[str, Work], rounds: int) -> dict[str, float]:
    """The median seconds of each."""
    times: dict[str, list[float]] = {name: [] for name in works}
    for _ in range(rounds):
        for name, work in works.items():
            time.sleep(0.02)  # the last one's threads stop spinning
            times[name].append(seconds(work))
    return {name: statistics.median(own) for name, own in times.items()}


def compare(run: Path, files: list[Path], precisions: list[str], rounds: int) -> Iterator[str]:
    ours = {name: imgnet.load(run, device="cpu", precision=name) for name in precisions}
    model = imgnet.load(run, device="cpu")
    if not (exported := run / "model.onnx").exists():
        model.export(exported)
    net = with_openvino.read(exported)
    theirs = ["f32", *["bf16"] * has_native_bf16()]
    queues = {name: with_openvino.many_at_once(net, name) for name in theirs}

    _, height, width = model.input_shape
    an_image = min(seconds(lambda: model.predict(files[:8])) for _ in range(2)) / 8
    files = files[: 16 * max(1, round(SECONDS_A_TURN / an_image / 16))]
    pictures = np.stack(
        [np.asarray(Image.open(file).convert("RGB").resize((width, height))) for file in files]
    )

    many: dict[str, Work] = {name: partial(own.predict, pictures) for name, own in ours.items()}
    one: dict[str, Work] = {name: partial(each, own.predict, pictures) for name, own in ours.items()}
    for name in theirs:
        many[f"OpenVINO {name}"] = partial(queues[name], pictures)
        one[f"OpenVINO {name}"] = partial(each, with_openvino.one_at_a_time(net, name), pictures)
    from_files: dict[str, Work] = {
        "auto": partial(model.predict, files),
        "OpenVINO": lambda: queues[theirs[-1]](with_openvino.decoded(files, height, width)),
    }
    count = len(files)
    for title, works in {"images a second": many, "ms for one": one, "files a second": from_files}.items():
        figures = [
            f"{name} {1000 * taken / count:.2f}" if works is one else f"{name} {count / taken:.1f}"
            for name, taken in in_turn(works, rounds).items()
        ]
        yield f"  {title}: {', '.join(figures)}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="JPEG files")
    parser.add_argument("runs", type=Path, nargs="+", help="of colour images; each gets a model.onnx")
    parser.add_argument("--precisions", default="fp32,auto,int8")
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    files = sorted(arguments.folder.rglob("*.jpg"))
    for run in arguments.runs:
        print(run.name)
        for line in compare(run, files, arguments.precisions.split(","), arguments.rounds):
            print(line, flush=True)


if __name__ == "__main__":
    main()
