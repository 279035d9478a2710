"""Frames of 640 x 480 a second for Ultralytics' yolo11n under OpenVINO, one at a time.

Its weights are random, and only the net is timed: its resizing and suppression count as free.
"""

import time

import numpy as np
import openvino
import torch
from ultralytics import YOLO


def main() -> None:
    net = YOLO("yolo11n.yaml").model.fuse().eval()
    net.model[-1].export, net.model[-1].format = True, "openvino"
    frame = np.random.default_rng(0).random((1, 3, 480, 640), np.float32)
    net(torch.from_numpy(frame))  # makes its anchors
    exported = torch.onnx.export(net, (torch.from_numpy(frame),), verbose=False)
    assert exported is not None
    converted = openvino.Core().read_model(exported.model_proto.SerializeToString())
    request = openvino.compile_model(converted, "CPU", {"PERFORMANCE_HINT": "LATENCY"}).create_infer_request()
    request.infer(frame)
    start, frames = time.perf_counter(), 50
    for _ in range(frames):
        request.infer(frame, share_inputs=True)
    print(f"{frames / (time.perf_counter() - start):.1f} frames a second")


if __name__ == "__main__":
    main()
