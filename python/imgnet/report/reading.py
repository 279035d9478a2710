"""A run's curves and scores in plain words."""

from typing import Any

from imgnet._native import core
from imgnet.report.scores import Scores

History = list[dict[str, Any]]


def findings(
    history: History, config: dict[str, Any], metrics: dict[str, Any], scores: Scores | None
) -> list[str]:
    found = [] if metrics else ["This run has not finished. To continue it, train again with --resume."]
    if "tags" in metrics.get("val", {}) | metrics.get("test", {}):
        return found  # the rest is about classes that exclude each other
    if scores is None:
        return [
            *found,
            "No held-out images were scored, so nothing here says how the model does on new ones.",
        ]
    guessing = scores.guessing
    if scores.interval[0] <= guessing < 1:
        found.append(
            f"The score cannot be told from guessing ({guessing:.1%}). Check the labels, or add images."
        )
    else:
        found.append(
            _read_curves(
                [row for row in history if row["val_loss"] is not None], config, metrics.get("epoch")
            )
        )
    if scores.interval[1] - scores.interval[0] > 0.1:
        found.append(
            f"{len(scores.rows)} images measure the score only roughly; more would narrow the range."
        )
    weak = [
        score
        for score in scores.worst_first
        if score.count >= 5 and (score.recall or 0) < scores.accuracy - 0.2
    ]
    if weak:
        named = ", ".join(f"{core.shown_label(score.name)} ({score.recall:.0%})" for score in weak[:5])
        found.append(f"Some classes are found much less often than the rest: {named}.")
    return found


def _read_curves(scored: History, config: dict[str, Any], kept: int | None) -> str:
    trained = [row for row in scored if row["epoch"] > 0]
    if kept == 0:
        tuned = "Fine-tuning gained nothing on it." if trained else "To try fine-tuning too, set --epochs."
        return f"The model is the pretrained net with a new last layer. {tuned}"
    if len(trained) < 3:
        return "There are too few epochs to read a trend; more may help."
    last, lowest = trained[-1], min(trained, key=lambda row: row["val_loss"])
    earlier = trained[: max(1, len(trained) * 3 // 4)]
    gap = last["train_accuracy"] - last["val_accuracy"]
    remedy = "More images, or stronger augmentation, would help more than more epochs."
    if last["val_loss"] > 1.1 * lowest["val_loss"] + 0.02 and last["train_loss"] < lowest["train_loss"]:
        return f"Over-fitting: after epoch {lowest['epoch']:.0f} only the training loss fell. {remedy}"
    if gap > 0.05:
        return f"Over-fitting: it scores {100 * gap:.0f} points higher on its training images. {remedy}"
    if last["val_accuracy"] > max(row["val_accuracy"] for row in earlier) + 0.005:
        return f"Too few epochs, perhaps: the score was still rising. Try --epochs {2 * config['epochs']}."
    return "The curves have levelled off, with no sign of over-fitting."
