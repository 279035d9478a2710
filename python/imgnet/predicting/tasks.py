"""What Python must know of each of the core's tasks."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from torch import Tensor

from imgnet._native import core
from imgnet.predicting.suppression import CELL_OUTPUTS


@dataclass(frozen=True)
class Task:
    output_names: tuple[str, ...]  # of an exported model
    final_outputs: Callable[[Any], tuple[Tensor, ...]]  # those, from what the model's twin returns
    has_heat_maps: bool  # whether the model's gradient shows where it looked
    suppresses: bool = False  # whether non-maximum suppression follows those outputs


def _class_probabilities(scores: Tensor) -> tuple[Tensor, ...]:
    return (scores.softmax(1),)


def _tag_probabilities(logits: Tensor) -> tuple[Tensor, ...]:
    return (logits.sigmoid(),)


def _object_probabilities_and_box(outputs: tuple[Tensor, Tensor]) -> tuple[Tensor, ...]:
    scores, boxes = outputs
    return scores.softmax(1)[:, :-1], boxes


def _cell_scores_and_boxes(cells: tuple[Tensor, Tensor]) -> tuple[Tensor, ...]:
    logits, boxes = cells[0], cells[1].clamp(0, 1)
    has_area = (boxes[..., 2:3] > boxes[..., :1]) & (boxes[..., 3:] > boxes[..., 1:2])
    return (logits.sigmoid() * has_area).mT, boxes


_TASKS = {
    "classify": Task(("probabilities",), _class_probabilities, has_heat_maps=True),
    "tag": Task(("probabilities",), _tag_probabilities, has_heat_maps=False),
    "detect": Task(("probabilities", "boxes"), _object_probabilities_and_box, has_heat_maps=False),
}
_SEVERAL_OBJECTS = Task(CELL_OUTPUTS, _cell_scores_and_boxes, has_heat_maps=False, suppresses=True)


def task_of(engine: core.Engine) -> Task:
    return _SEVERAL_OBJECTS if "max_objects" in engine.architecture else _TASKS[engine.task]
