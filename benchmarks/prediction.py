"""From JPEG files to labels, against Pillow and PyTorch; and one image's latency, beside ONNX Runtime's."""

import argparse
import os
import statistics
import tempfile
from pathlib import Path

import imgnet
import onnxruntime
import torch
from peers.plain_pytorch import Photos, batches
from timing import Work, has_native_bf16, seconds


def throughput(model: imgnet.Model, files: list[Path], rounds: int) -> str:
    def with_pytorch(tuned: bool) -> None:
        """Tuned is channels-last, bf16 where it is native, and workers that decode at a reduced scale."""
        layout = torch.channels_last if tuned else torch.contiguous_format
        net = model.to_torch().to(memory_format=layout)
        with torch.inference_mode(), torch.autocast("cpu", enabled=tuned and has_native_bf16()):
            for images, _ in batches(
                Photos(files, model.input_shape[1], draft=tuned), 16 if tuned else 32, workers=2 * tuned
            ):
                net(images.contiguous(memory_format=layout)).softmax(1).argmax(1).tolist()

    with_pytorch_ways = (lambda: with_pytorch(False), lambda: with_pytorch(True))
    times = [
        [seconds(work) for work in (lambda: model.predict(files), *with_pytorch_ways)] for _ in range(rounds)
    ]
    ours, plain, tuned = (len(files) / statistics.median(column) for column in zip(*times, strict=True))
    ratios = [statistics.median(row[peer] / row[0] for row in times) for peer in (1, 2)]
    return f"imgnet {ours:,.0f}, plain {plain:,.0f} ({ratios[0]:.2f}x), tuned {tuned:,.0f} ({ratios[1]:.2f}x)"


def latency(model: imgnet.Model, file: Path) -> str:
    """imgnet starts from uint8 pixels of the model's size, and ONNX Runtime from normalised floats."""

    def milliseconds(work: Work) -> float:
        return 1000 * statistics.median(seconds(work) for _ in range(200))

    pixels = Photos([file], model.input_shape[1]).picture(0)
    inputs = {"images": model.preprocess(pixels)}
    ours, from_file = milliseconds(lambda: model.predict(pixels)), milliseconds(lambda: model.predict(file))
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = len(os.sched_getaffinity(0))
    with tempfile.TemporaryDirectory() as folder:
        model.export(path := Path(folder, "model.onnx"))
        session = onnxruntime.InferenceSession(path, settings)
    theirs = milliseconds(lambda: session.run(None, inputs))
    return f"imgnet {ours:.2f} ({from_file:.2f} from the file), ONNX Runtime {theirs:.2f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path, help="of a classifier of square colour images")
    parser.add_argument("folder", type=Path, help="JPEG files")
    parser.add_argument("--images", type=int, default=1000)
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    model, files = (
        imgnet.load(arguments.run, device="cpu"),
        sorted(arguments.folder.rglob("*.jpg"))[: arguments.images],
    )
    print(f"images a second: {throughput(model, files, arguments.rounds)}", flush=True)
    print(f"milliseconds for one: {latency(model, files[0])}")


if __name__ == "__main__":
    main()
