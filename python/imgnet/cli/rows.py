"""Predictions as lines of text, CSV or JSON."""

import json
import os
import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from imgnet.errors import ImgnetError

if TYPE_CHECKING:
    from imgnet.model import Prediction


class RowPrinter:
    """`form` is text, csv or json. `classes` are those whose probabilities are shown."""

    def __init__(self, form: str, classes: list[str], boxes: bool, frames: bool) -> None:
        self._form, self._classes, self._boxes, self._frames = form, classes, boxes, frames
        if form == "csv":
            _print_csv(
                [
                    "path",
                    *["frame"] * frames,
                    "label",
                    "confidence",
                    *["x0", "y0", "x1", "y1"] * boxes,
                    *classes,
                ]
            )

    def print(self, path: str, result: "Prediction | ImgnetError", frame: int | None = None) -> None:
        row: dict[str, Any] = {"path": path} if frame is None else {"path": path, "frame": frame}
        if isinstance(result, ImgnetError):
            row |= {"label": None, "confidence": None, "error": str(result)}
        else:
            row |= {"label": result.label, "confidence": result.confidence}
            if self._boxes:
                row["box"] = result.box and [round(side, 1) for side in result.box]
            if self._classes:
                row["probabilities"] = result.probabilities
        if self._form == "json":
            print(json.dumps(row))
        else:
            self._print_fields(row)
        if frame is not None:
            sys.stdout.flush()

    def _print_fields(self, row: dict[str, Any]) -> None:
        numbers = [row["confidence"], *(row.get("probabilities", {}).get(name) for name in self._classes)]
        digits = 6 if self._form == "csv" else 4
        confidence, *shares = ("" if number is None else f"{number:.{digits}f}" for number in numbers)
        fields = [row["path"], *[str(row.get("frame", ""))] * self._frames, row["label"] or "", confidence]
        fields += map(str, row.get("box") or [""] * 4 * self._boxes)
        if self._form == "csv":
            _print_csv([*fields, *shares])
            return
        fields += [f"{name}={share}" for name, share in zip(self._classes, shares, strict=True) if share]
        sys.stdout.buffer.write(os.fsencode("\t".join(fields) + "\n"))


def _print_csv(fields: Iterable[str]) -> None:
    from imgnet._native import core

    sys.stdout.buffer.write(b",".join(core.csv_field(os.fsencode(field)) for field in fields) + b"\n")
