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
from imgnet._native import core
from imgnet.errors import ImgnetError, UsageError
from imgnet.own_files import check_replaceable, start_of
from imgnet.predicting.small_weights import store_in_int8
from imgnet.predicting.suppression import append_suppression
from imgnet.predicting.tasks import Task, task_of
from imgnet.predicting.whole_pictures import take_whole_pictures
from imgnet.twins.backbones import DinoV2

OPSET = 18


class _WithFinalOutputs(torch.nn.Module):
    def __init__(self, net: torch.nn.Module, task: Task) -> None:
        super().__init__()
        self.net, self.task = net, task

    def forward(self, images: torch.Tensor) -> tuple[torch.Tensor, ...]:
        return self.task.final_outputs(self.net(images))


def write_onnx(
    net: torch.nn.Module, engine: core.Engine, path: Path, with_resize: bool, precision: str
) -> None:
    """`net` is the twin of the engine's model."""
    if precision not in ("fp32", "int8"):
        raise UsageError(f'an ONNX file\'s precision is fp32 or int8, not "{precision}".')
    try:
        import onnxscript  # noqa: F401
    except ImportError as error:
        raise ImgnetError(f"export needs {error.name}.\nRun `pip install onnx onnxscript`.") from None
    if path.suffix == ".safetensors":
        raise ImgnetError(f"{path} is the name of a model file.\nEnd the name in .onnx.")
    if not path.parent.is_dir():
        raise ImgnetError(f"cannot write {path}: there is no folder {path.parent}.")
    check_replaceable(path, "an ONNX file", _is_export)
    shape = [engine.preprocessing[side] for side in ("channels", "height", "width")]
    for part in net.modules():
        if isinstance(part, DinoV2):
            part.fix_positions(*getattr(net, "backbone_size", shape[1:]))
    program = _trace(net, task_of(engine), shape)
    program.model.metadata_props.update(
        task=json.dumps(engine.task),
        classes=json.dumps(engine.classes),
        preprocessing=json.dumps(engine.preprocessing),
        threshold=json.dumps(engine.threshold),
        class_thresholds=json.dumps(engine.class_thresholds),
        architecture=json.dumps(engine.architecture),
    )
    proto = program.model_proto
    if task_of(engine).suppresses:
        append_suppression(proto.graph, engine.architecture["max_objects"], engine.threshold)
    if with_resize:
        take_whole_pictures(proto.graph, engine.preprocessing, len(engine.classes), engine.threshold)
    if precision == "int8":
        store_in_int8(proto.graph)
    # The exporter notes each node's source file, and so the paths of this machine.
    for noted in (
        proto.graph,
        *proto.graph.node,
        *proto.graph.value_info,
        *proto.graph.input,
        *proto.graph.output,
    ):
        noted.ClearField("metadata_props")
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


def _trace(net: torch.nn.Module, task: Task, shape: list[int]) -> torch.onnx.ONNXProgram:
    with _undisturbed(), torch.no_grad():
        program = torch.onnx.export(
            _WithFinalOutputs(net, task).eval(),
            (torch.zeros(2, *shape),),
            input_names=["images"],
            output_names=task.output_names,
            dynamic_shapes=({0: "batch"},),
            opset_version=OPSET,
            verbose=False,
        )
    assert program is not None
    return program
