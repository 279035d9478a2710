"""The tables in a run folder."""

import csv
import re
from collections.abc import Iterator
from pathlib import Path

_FORMULA_GUARD = re.compile(r"^'(?=[-=+@\t\r])")


def read_table(path: Path) -> Iterator[dict[str, str]]:
    """Nothing if the run has no such file."""
    if not path.exists():
        return
    with path.open(newline="", encoding="utf-8-sig", errors="surrogateescape") as file:
        rows = csv.reader(file)
        header = next(rows, [])
        for row in rows:
            cells = (_FORMULA_GUARD.sub("", cell) if cell.startswith("'") else cell for cell in row)
            yield dict(zip(header, cells, strict=False))


def read_history(run: Path) -> list[dict[str, float | None]]:
    return [
        {name: float(cell) if cell else None for name, cell in row.items()}
        for row in read_table(run / "history.csv")
    ]
