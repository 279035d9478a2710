"""DINOv2's features from pixels in memory, in turn with OpenVINO at each precision that the CPU has."""

import argparse
import statistics
import tempfile
from functools import partial
from pathlib import Path

import imgnet
import numpy as np
import openvino
from timing import Work, has_native_bf16, seconds


def with_openvino(path: Path, images: np.ndarray, precision: str, hint: str) -> Work:
    core = openvino.Core()
    net = core.read_model(path)
    net.reshape([1, *images.shape[1:]])
    settings = {"PERFORMANCE_HINT": hint, "INFERENCE_PRECISION_HINT": precision}
    # Left to itself, it may give two cores one stream.
    streams = {"NUM_STREAMS": str(core.get_property("CPU", "RANGE_FOR_STREAMS")[1])}
    compiled = core.compile_model(net, "CPU", settings | (streams if hint == "THROUGHPUT" else {}))
    queue = openvino.AsyncInferQueue(compiled)

    def work() -> None:
        for image in images:
            queue.start_async(image[None])
        queue.wait_all()

    return work


def one_at_a_time(model: imgnet.Model, pixels: np.ndarray) -> None:
    for image in pixels:
        model.embed(image)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=224)
    parser.add_argument("--images", type=int, default=64)
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    count, size = arguments.images, arguments.size
    pixels = np.random.default_rng(0).integers(0, 256, (count, size, size, 3), np.uint8)
    with tempfile.TemporaryDirectory() as out:
        data = pixels[:4], [0, 1, 0, 1]
        imgnet.train(
            data, model="dinov2", head="linear", size=size, epochs=0, out=out, report=False, verbose=False
        )
        model = imgnet.load(out, device="cpu")
        model.export(path := Path(out, "model.onnx"))
        works: dict[str, Work] = {}
        for precision in ["fp32", "bf16" if has_native_bf16() else "int16"]:
            ours = imgnet.load(out, device="cpu", precision=precision)
            works[f"imgnet {precision}"] = partial(ours.embed, pixels)
            works[f"imgnet {precision}, one at a time"] = partial(one_at_a_time, ours, pixels)
        for precision in ["f32", *["bf16"] * has_native_bf16()]:
            for hint in ("THROUGHPUT", "LATENCY"):
                works[f"OpenVINO {precision}, {hint.lower()}"] = with_openvino(
                    path, model.preprocess(pixels), precision, hint
                )
    times = [[seconds(work) for work in works.values()] for _ in range(arguments.rounds)]
    for name, column in zip(works, zip(*times, strict=True), strict=True):
        print(f"{name}: {count / statistics.median(column):.1f} images a second")


if __name__ == "__main__":
    main()
