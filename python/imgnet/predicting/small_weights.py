"""An exported graph's weights, stored in 8 bits. A runtime widens them as it loads the file."""

from itertools import accumulate
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    import onnx

# Of the bytes. The smallest tensors, such as the first layers and the head, bear rounding worst.
SHARE_LEFT_WHOLE = 0.06


def store_in_int8(graph: "onnx.GraphProto") -> None:
    from onnx import TensorProto, helper, numpy_helper

    floats = [tensor for tensor in graph.initializer if tensor.data_type == TensorProto.FLOAT]
    floats.sort(key=lambda tensor: len(tensor.raw_data))
    totals = list(accumulate(len(tensor.raw_data) for tensor in floats))
    # These have a column for each output, where the others have a row.
    by_column = {node.input[1] for node in graph.node if node.op_type == "MatMul"}
    widening = []
    for tensor, total in zip(floats, totals, strict=True):
        if total <= SHARE_LEFT_WHOLE * totals[-1] or len(tensor.dims) < 2:
            continue
        name, values = tensor.name, numpy_helper.to_array(tensor)
        within = (-2,) if name in by_column else (1, 2, 3) if values.ndim == 4 else (-1,)
        steps = np.maximum(np.abs(values).max(within, keepdims=True) / 127, np.float32(1e-30))
        tensor.CopyFrom(numpy_helper.from_array(np.rint(values / steps).astype(np.int8), f"{name}.int8"))
        graph.initializer.append(numpy_helper.from_array(steps, f"{name}.steps"))
        # ONNX Runtime would run DequantizeLinear for every image, but folds these once.
        widening += [
            helper.make_node("Cast", [f"{name}.int8"], [f"{name}.counts"], to=TensorProto.FLOAT),
            helper.make_node("Mul", [f"{name}.counts", f"{name}.steps"], [name]),
        ]
    nodes = [*widening, *graph.node]
    graph.ClearField("node")
    graph.node.extend(nodes)
