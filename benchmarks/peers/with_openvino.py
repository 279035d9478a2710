"""OpenVINO on imgnet's own ONNX export, with the normalising inside its graph."""

import json
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import onnx
import openvino
from openvino.preprocess import PrePostProcessor
from PIL import Image

CORE = openvino.Core()
CORES = CORE.get_property("CPU", "RANGE_FOR_STREAMS")[1]


def read(path: Path) -> Any:
    """The net for one picture of uint8 pixels, of the model's size."""
    stated = next(entry.value for entry in onnx.load(path).metadata_props if entry.key == "preprocessing")
    sides = json.loads(stated)
    net = CORE.read_model(path)
    net.reshape([1, sides["channels"], sides["height"], sides["width"]])
    steps = PrePostProcessor(net)
    steps.input().tensor().set_element_type(openvino.Type.u8).set_layout(openvino.Layout("NHWC"))
    steps.input().model().set_layout(openvino.Layout("NCHW"))
    scaling = steps.input().preprocess().convert_element_type(openvino.Type.f32)
    scaling.mean([255 * mean for mean in sides["mean"]]).scale([255 * spread for spread in sides["std"]])
    return steps.build()


def compile_for(net: Any, precision: str, hint: str) -> Any:
    settings = {"PERFORMANCE_HINT": hint, "INFERENCE_PRECISION_HINT": precision}
    # Left to itself, it may give two cores one stream.
    return CORE.compile_model(
        net, "CPU", settings | ({"NUM_STREAMS": str(CORES)} if hint == "THROUGHPUT" else {})
    )


def one_at_a_time(net: Any, precision: str) -> Callable[[np.ndarray], object]:
    request = compile_for(net, precision, "LATENCY").create_infer_request()
    return lambda pixels: request.infer(pixels[None], share_inputs=True)


def many_at_once(net: Any, precision: str) -> Callable[[Iterable[np.ndarray]], None]:
    queue = openvino.AsyncInferQueue(compile_for(net, precision, "THROUGHPUT"), 2 * CORES)

    def run(pictures: Iterable[np.ndarray]) -> None:
        for pixels in pictures:
            queue.start_async(pixels[None], share_inputs=True)
        queue.wait_all()

    return run


def decoded(files: list[Path], height: int, width: int) -> Iterable[np.ndarray]:
    """In threads, and at a reduced scale."""

    def decode(file: Path) -> np.ndarray:
        with Image.open(file) as image:
            image.draft("RGB", (width, height))
            return cv2.resize(np.asarray(image.convert("RGB")), (width, height))

    cv2.setNumThreads(1)
    with ThreadPoolExecutor(CORES) as threads:
        yield from threads.map(decode, files)
