"""A report on data, without training."""

from collections.abc import Iterator
from typing import Any

from imgnet import _base
from imgnet._native import core
from imgnet.data.sources import Data, open_data
from imgnet.progress import make_reporter

SHOWN = 10
FAULTS = {
    "duplicates": "sets of identical images",
    "near_copies": "sets of near copies",
    "look_alikes": "sets of look-alikes",
    "across_splits": "sets of copies or related images that cross splits",
    "conflicts": "pictures with more than one label",
}


def check(data: Data, *, verbose: bool = True, **options: object) -> dict[str, Any]:
    """Read every image, and return the layout, counts, sizes, skipped files, duplicates and conflicts.

    `stop` is why training would refuse the data, or None. `options` say how the data is read, as for `train`.
    """
    checked, reporter = _base.check_options(options), make_reporter(verbose)
    return open_data(data, reporter, options=checked).check(checked, reporter)


def describe(report: dict[str, Any]) -> Iterator[str]:
    yield f"layout: {report['layout']}"
    yield from (f"note: {note}" for note in report["notes"])
    yield f"{report['images']} images of {len(report['classes'])} classes; task: {report['task']}"
    splits = report["counts"]
    names = list(dict.fromkeys(name for counts in splits.values() for name in counts))
    width = max([9, *map(len, names)])
    yield " " * (2 + width) + "".join(f"{split:>9}" for split in splits)
    for name in names:
        yield f"  {core.shown_label(name):{width}}" + "".join(
            f"{counts.get(name, 0):9}" for counts in splits.values()
        )
    if sizes := report["sizes"]:
        smallest, median, largest = (
            "{} x {}".format(*sizes[key]) for key in ("smallest", "median", "largest")
        )
        yield (
            f"sizes: {median}"
            if sizes["different"] == 1
            else f"sizes: from {smallest} to {largest}; the median is {median}"
        )
    if report["pixel_range"]:
        yield "values from {:g} to {:g} are stretched from black to white".format(*report["pixel_range"])
    yield from _listed("skipped files", [f"{file['path']}: {file['reason']}" for file in report["skipped"]])
    for key, title in FAULTS.items():
        yield from _listed(title, [_describe_set(images) for images in report[key]])


def _describe_set(images: list[dict[str, str]]) -> str:
    shown = ", ".join(f"{image['path']} ({image['label']}, {image['split']})" for image in images[:3])
    return shown + (f" and {len(images) - 3} more" if len(images) > 3 else "")


def _listed(title: str, lines: list[str]) -> Iterator[str]:
    yield f"{title}: {len(lines)}"
    yield from (f"  {line}" for line in lines[:SHOWN])
    if len(lines) > SHOWN:
        yield f"  and {len(lines) - SHOWN} more, which --json lists"
