"""Non-maximum suppression, as nodes of an exported graph."""

from typing import TYPE_CHECKING

from imgnet._native import core

if TYPE_CHECKING:
    import onnx

CELL_OUTPUTS = "cell_scores", "cell_boxes"

# The operator lists the survivors of all images together. Put back in place, they sort by image.
GRAPH = """
suppression (float[batch, classes, cells] cell_scores, float[batch, cells, 4] cell_boxes)
    => (float[batch, {most}, 4] boxes, float[batch, {most}] scores, int64[batch, {most}] labels) {{
  most = Constant <value = int64[1] {{{most}}}> ()
  overlap = Constant <value = float[1] {{{overlap:.9f}}}> ()
  threshold = Constant <value = float[1] {{{threshold:.9f}}}> ()
  survivors = NonMaxSuppression(cell_boxes, cell_scores, most, overlap, threshold)
  their_scores = GatherND(cell_scores, survivors)
  no_scores = Sub(cell_scores, cell_scores)
  kept_scores = ScatterND(no_scores, survivors, their_scores)
  by_image = Flatten(kept_scores)
  scores, places = TopK(by_image, most)
  cell_count = Shape <start = 2> (cell_scores)
  labels = Div(places, cell_count)
  kept_cells = Mod(places, cell_count)
  last_axis = Constant <value = int64[1] {{2}}> ()
  box_places = Unsqueeze(kept_cells, last_axis)
  boxes = GatherND <batch_dims = 1> (cell_boxes, box_places)
}}
"""


def append_suppression(graph: "onnx.GraphProto", max_objects: int, threshold: float) -> None:
    """Replace the graph's outputs, the `CELL_OUTPUTS`, by each image's objects."""
    import onnx

    _, classes, cells = (side.dim_value for side in graph.output[0].type.tensor_type.shape.dim)
    tail = onnx.parser.parse_graph(
        GRAPH.format(
            most=min(max_objects, classes * cells),
            overlap=core.MOST_OVERLAP,
            threshold=max(threshold, core.LEAST_OBJECT_SCORE),
        )
    )
    graph.node.extend(tail.node)
    graph.ClearField("output")
    graph.output.extend(tail.output)
