"""A run's curves and scores in plain words."""

import math
from typing import Any

from imgnet._native import core
from imgnet.report.scores import Scores

History = list[dict[str, Any]]

NEARLY_FAULTLESS = 0.98


def findings(
    history: History, config: dict[str, Any], metrics: dict[str, Any], scores: Scores | None
) -> list[str]:
    found = [] if metrics else ["This run has not finished. To continue it, train again with --resume."]
    if {"tags", "classes"} & (metrics.get("val", {}) | metrics.get("test", {})).keys():
        return found  # the rest is about classes that exclude each other
    if scores is None:
        return [
            *found,
            "No held-out images were scored, so nothing here says how the model does on new ones.",
        ]
    guessing = scores.guessing
    if scores.interval[0] <= guessing < 1:
        found.append(
            f"It is not clearly better than guessing ({guessing:.1%}). Check the labels, or add images."
        )
    else:
        found.append(_read_curves([row for row in history if row["val_loss"] is not None], config, metrics))
    if scores.interval[1] - scores.interval[0] > 0.1:
        found.append(
            f"{len(scores.rows)} images measure the score only roughly; more would narrow the range."
        )
    weak = [
        score
        for score in scores.worst_first
        if score.count >= 5
        and (score.recall or 0)
        < scores.accuracy - max(0.2, 2 * _standard_error(scores.accuracy, score.count))
    ]
    if weak:
        named = ", ".join(f"{core.shown_label(score.name)} ({score.recall:.0%})" for score in weak[:5])
        found.append(f"Some classes are found much less often than the rest: {named}.")
    return found


def _standard_error(share: float, count: int) -> float:
    """It stays above 0 for a faultless score."""
    return math.sqrt((share * (1 - share) + 1 / count) / count)


def _read_head(tuned: bool, config: dict[str, Any], metrics: dict[str, Any]) -> str:
    text = "The model is the pretrained net with a new head."
    val = metrics.get("val", {})
    if tuned:
        return f"{text} Fine-tuning did not improve it."
    if min(val.get("strict_accuracy", 1), val.get("balanced_accuracy", 1)) >= NEARLY_FAULTLESS:
        return text
    more = f"--time {max(600, 4 * config['time']):.0f}"
    return f"{text} With {more}, imgnet would try more pixels, more views and fine-tuning."


def _read_curves(scored: History, config: dict[str, Any], metrics: dict[str, Any]) -> str:
    """A difference counts only if it is beyond the luck of the validation images."""
    trained = [row for row in scored if row["epoch"] > 0]
    if metrics.get("epoch") == 0:
        return _read_head(bool(trained), config, metrics)
    if len(trained) < 3:
        return "There are too few scored epochs to read a trend."
    last, lowest = trained[-1], min(trained, key=lambda row: row["val_loss"])
    noise = _standard_error(last["val_accuracy"], metrics.get("val", {}).get("count", 100))
    gap = last["train_accuracy"] - last["val_accuracy"]
    remedy = "More images, or stronger augmentation, are likelier to help than more epochs."
    if last["val_accuracy"] >= NEARLY_FAULTLESS:
        return "The validation score leaves little to gain."
    if last["val_loss"] > 1.1 * lowest["val_loss"] + 0.02 and last["train_loss"] < lowest["train_loss"]:
        return f"Over-fitting: after epoch {lowest['epoch']:.0f} only the training loss fell. {remedy}"
    if gap > max(0.05, 2 * noise):
        return f"Over-fitting: it scores {100 * gap:.0f} points higher on its training images. {remedy}"
    if last["val_accuracy"] > max(row["val_accuracy"] for row in trained[: len(trained) * 3 // 4]) + noise:
        longer = (
            f"--time {2 * config['time']:g}" if config.get("time") else f"--epochs {2 * config['epochs']}"
        )
        return f"Too few epochs, perhaps: the score was still rising. Try {longer}."
    return "The curves have levelled off, with no sign of over-fitting."
