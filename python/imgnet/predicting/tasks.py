"""What Python must know of each of the core's tasks."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from torch import Tensor


@dataclass(frozen=True)
class Task:
    output_names: tuple[str, ...]  # of an exported model
    final_outputs: Callable[[Any], tuple[Tensor, ...]]  # those, from what the model's twin returns
    has_heat_maps: bool  # whether the model's gradient shows where it looked


def _class_probabilities(scores: Tensor) -> tuple[Tensor, ...]:
    return (scores.softmax(1),)


def _tag_probabilities(logits: Tensor) -> tuple[Tensor, ...]:
    return (logits.sigmoid(),)


def _object_probabilities_and_box(outputs: tuple[Tensor, Tensor]) -> tuple[Tensor, ...]:
    scores, boxes = outputs
    return scores.softmax(1)[:, :-1], boxes


TASKS = {
    "classify": Task(("probabilities",), _class_probabilities, has_heat_maps=True),
    "tag": Task(("probabilities",), _tag_probabilities, has_heat_maps=False),
    "detect": Task(("probabilities", "boxes"), _object_probabilities_and_box, has_heat_maps=False),
}
