"""The nodes that take an exported graph from one picture's pixels to the final answer."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import onnx

# Two passes over bytes, with a triangle filter that ends at the picture's edge: as imgnet and Pillow resize.
START = """
start (uint8[height, width, 3] picture) => () {{
  first = Constant <value_ints = [0]> ()
  pictures = Unsqueeze(picture, first)
  planes = Transpose <perm = [0, 3, 1, 2]> (pictures)
  sides = Constant <value_ints = [1, 3, {height}, {width}]> ()
  resized = Resize <mode = "linear", antialias = 1, exclude_outside = 1> (planes, , , sides)
  colours = Cast <to = 1> (resized)
  {to_channels}
  mean = Constant <value = float[{channels}, 1, 1] {{{mean}}}> ()
  deviation = Constant <value = float[{channels}, 1, 1] {{{std}}}> ()
  centred = Sub(values, mean)
  net_images = Div(centred, deviation)
}}
"""
TO_CHANNELS = {
    3: "values = Identity(colours)",
    1: """luma = Constant <value = float[1, 3, 1, 1] {0.2989959717, 0.5870056152, 0.1139984131}> ()
      grey = Conv(colours, luma)
      values = Round(grey)""",
}

PROBABILITIES = """
end () => (float[{classes}] probabilities) {{ probabilities = Squeeze(net_probabilities, first) }}
"""
ONE_OBJECT = """
  every_box = Identity(net_boxes)
  every_label = ArgMax <axis = 1, keepdims = 0> (net_probabilities)
  second = Constant <value_ints = [1]> ()
  every_score = ReduceMax <keepdims = 0> (net_probabilities, second)
  presence = ReduceSum <keepdims = 0> (net_probabilities, second)
  needed = Constant <value_float = {threshold:.9f}> ()
  found = GreaterOrEqual(presence, needed)
"""
SEVERAL_OBJECTS = """
  every_box = Squeeze(net_boxes, first)
  every_label = Squeeze(net_labels, first)
  every_score = Squeeze(net_scores, first)
  found = Cast <to = 9> (every_score)
"""
OBJECTS = """
end () => (float[objects, 4] boxes, float[objects] scores, int64[objects] labels) {{
  CANDIDATES
  shape = Shape(picture)
  across_and_down = Constant <value_ints = [1, 0, 1, 0]> ()
  whole_sides = Gather(shape, across_and_down)
  picture_sides = Cast <to = 1> (whole_sides)
  in_pixels = Mul(every_box, picture_sides)
  boxes = Compress <axis = 0> (in_pixels, found)
  scores = Compress <axis = 0> (every_score, found)
  labels = Compress <axis = 0> (every_label, found)
}}
"""
# By the names of the plain graph's outputs.
ENDS = {
    ("probabilities",): PROBABILITIES,
    ("probabilities", "boxes"): OBJECTS.replace("CANDIDATES", ONE_OBJECT),
    ("boxes", "scores", "labels"): OBJECTS.replace("CANDIDATES", SEVERAL_OBJECTS),
}


def take_whole_pictures(
    graph: "onnx.GraphProto", preprocessing: Mapping[str, Any], classes: int, threshold: float
) -> None:
    import onnx

    in_bytes = {
        name: ", ".join(f"{255 * value:.9f}" for value in preprocessing[name]) for name in ("mean", "std")
    }
    start = onnx.parser.parse_graph(
        START.format_map({**preprocessing, **in_bytes, "to_channels": TO_CHANNELS[preprocessing["channels"]]})
    )
    end = onnx.parser.parse_graph(
        ENDS[tuple(output.name for output in graph.output)].format(classes=classes, threshold=threshold)
    )
    onnx.compose.add_prefix_graph(graph, "net_", inplace=True)
    nodes = [*start.node, *graph.node, *end.node]
    for field in ("node", "input", "output", "value_info"):
        graph.ClearField(field)
    graph.node.extend(nodes)
    graph.input.extend(start.input)
    graph.output.extend(end.output)
