"""A model as an ONNX file."""

import gc
import json
import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import torch

from imgnet import _base
from imgnet.errors import ImgnetError
from imgnet.model import Model
from imgnet.own_files import check_replaceable, start_of

OPSET = 18


class _Probabilities(torch.nn.Module):
    def __init__(self, net: torch.nn.Module, finds_boxes: bool) -> None:
        super().__init__()
        self.net, self.finds_boxes = net, finds_boxes

    def forward(self, images: torch.Tensor) -> tuple[torch.Tensor, ...]:
        if not self.finds_boxes:
            return (self.net(images).softmax(1),)
        scores, boxes = self.net(images)
        return scores.softmax(1)[:, :-1], boxes


def write_onnx(model: Model, path: Path) -> None:
    try:
        import onnxscript  # noqa: F401
    except ImportError as error:
        raise ImgnetError(f"export needs {error.name}.\nRun `pip install onnx onnxscript timm`.") from None
    if path.suffix == ".safetensors":
        raise ImgnetError(f"{path} is the name of a model file.\nEnd the name in .onnx.")
    if not path.parent.is_dir():
        raise ImgnetError(f"cannot write {path}: there is no folder {path.parent}.")
    check_replaceable(path, "an ONNX file", _is_export)
    program = _trace(model)
    program.model.metadata_props.update(
        classes=json.dumps(model.classes),
        preprocessing=json.dumps(model.engine.preprocessing),
        threshold=json.dumps(model.threshold),
        architecture=json.dumps(model.engine.architecture),
    )
    proto = program.model_proto
    # The exporter notes each node's source file, and so the paths of this machine.
    for part in (
        proto.graph,
        *proto.graph.node,
        *proto.graph.value_info,
        *proto.graph.input,
        *proto.graph.output,
    ):
        part.ClearField("metadata_props")
    _base.replace_file(path, proto.SerializeToString())


def _is_export(path: Path) -> bool:
    import onnx

    if not start_of(path).startswith(b"\x08"):  # its first field; a large file of another kind stays unread
        return False
    keys = {entry.key for entry in onnx.load_model_from_string(path.read_bytes()).metadata_props}
    return keys >= {"classes", "preprocessing", "threshold", "architecture"}


@contextmanager
def _undisturbed() -> Iterator[None]:
    """The exporter is noisy, and makes so many objects that collecting them can take a third of its time."""
    logger = logging.getLogger("torch.onnx")
    level, collecting = logger.level, gc.isenabled()
    logger.setLevel(logging.ERROR)
    gc.disable()
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logger.setLevel(level)
        if collecting:
            gc.enable()


def _trace(model: Model) -> torch.onnx.ONNXProgram:
    with _undisturbed(), torch.no_grad():
        program = torch.onnx.export(
            _Probabilities(model.to_torch(), model.finds_boxes).eval(),
            (torch.zeros(2, *model.input_shape),),
            input_names=["images"],
            output_names=["probabilities", "boxes"][: 1 + model.finds_boxes],
            dynamic_shapes=({0: "batch"},),
            opset_version=OPSET,
            verbose=False,
        )
    assert program is not None
    return program
