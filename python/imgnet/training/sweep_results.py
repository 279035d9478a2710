"""A sweep's means and spreads, as a table, a CSV file and a plot."""

import csv
import io
import json
import math
import statistics
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from imgnet import _base
from imgnet.own_files import check_replaceable, start_of, write_picture

MEASURES = ("train_accuracy", "train_loss", "val_accuracy", "val_loss", "seconds")


@dataclass
class Sweep:
    """`rows` has, for each setting, its options, `runs`, and each measure's mean and `_std` over the seeds.

    The measures are those of the kept epoch. Test data is left out, since a sweep is for choosing.
    """

    path: Path
    varied: list[str]
    rows: list[dict[str, Any]]

    @classmethod
    def of(cls, path: Path, settings: list[dict[str, Any]], results: list[list[dict[str, Any]]]) -> Self:
        rows = []
        for setting, runs in zip(settings, results, strict=True):
            row = setting | {"runs": len(runs)}
            for measure in MEASURES:
                values = [run["scores"][measure] for run in runs if run["scores"].get(measure) is not None]
                row[measure] = statistics.fmean(values) if values else None
                row[f"{measure}_std"] = statistics.stdev(values) if len(values) > 1 else None
            rows.append(row)
        return cls(path, list(settings[0]), rows)

    def __str__(self) -> str:
        table = [[*self.varied, *MEASURES]]
        table += [[*self._setting(row), *(_cell(row, measure) for measure in MEASURES)] for row in self.rows]
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        return "\n".join("  ".join(map(str.rjust, line, widths)) for line in table)

    def write(self) -> None:
        from imgnet.plots import spread_plot

        text = io.StringIO()
        writer = csv.DictWriter(text, self.rows[0], lineterminator="\n")
        writer.writeheader()
        writer.writerows(row | dict(zip(self.varied, self._setting(row), strict=True)) for row in self.rows)

        panels = {
            measure: {
                split: [_point(row, f"{split}_{measure}") for row in self.rows] for split in ("train", "val")
            }
            for measure in ("accuracy", "loss")
        }
        settings = [", ".join(self._setting(row)) for row in self.rows]
        check_results_replaceable(self.path, has_journal=True)
        _base.replace_file(self.path / "sweep.csv", text.getvalue().encode())
        plot = spread_plot(", ".join(self.varied), settings, panels)
        write_picture(self.path / "sweep.png", plot, _is_plot)

    def _setting(self, row: dict[str, Any]) -> list[str]:
        values = (
            row[name][0] if isinstance(row[name], list) and len(row[name]) == 1 else row[name]
            for name in self.varied
        )
        return [json.dumps(value, separators=(",", ":")).strip('"') for value in values]


def check_results_replaceable(folder: Path, has_journal: bool) -> None:
    check_replaceable(folder / "sweep.csv", "a sweep's table", lambda path: has_journal and _is_table(path))
    check_replaceable(folder / "sweep.png", "a sweep's plot", lambda path: has_journal and _is_plot(path))


def _is_table(path: Path) -> bool:
    return start_of(path).partition(b"\n")[0].endswith(b",val_loss_std,seconds,seconds_std")


def _is_plot(path: Path) -> bool:
    return _is_table(path.with_suffix(".csv")) and start_of(path).startswith(b"\x89PNG")


def _point(row: dict[str, Any], measure: str) -> tuple[float, float]:
    return math.nan if row[measure] is None else row[measure], row[f"{measure}_std"] or 0


def _cell(row: dict[str, Any], measure: str) -> str:
    if row[measure] is None:
        return "-"
    style = ".2%" if measure.endswith("accuracy") else ".4f" if measure.endswith("loss") else ".1f"
    spread = row[f"{measure}_std"]
    return f"{row[measure]:{style}}" + ("" if spread is None else f" ± {spread:{style}}")
