"""report.html: one file that shows what a run learnt."""

import functools
import json
from contextlib import suppress
from pathlib import Path
from typing import Any

import jinja2

from imgnet import _base
from imgnet._native import core
from imgnet.data.images import NO_RANGE, StrPath
from imgnet.errors import ImgnetError
from imgnet.own_files import check_replaceable, start_of
from imgnet.predicting.model import Model, load
from imgnet.predicting.tasks import task_of
from imgnet.report import charts, reading
from imgnet.report.class_counts import ClassCounts
from imgnet.report.galleries import Galleries
from imgnet.report.pictures import Album
from imgnet.report.run_files import read_history, read_table
from imgnet.report.scores import Scores, read_scored, read_suspects


def write_report(run: StrPath, *, out: StrPath | None = None) -> Path:
    """Write the report of any run folder, by default as report.html in it."""
    folder = Path(run)
    if not (folder / "config.json").is_file():
        raise ImgnetError(f"{folder} is not a run: it has no config.json.")
    model = None
    with suppress(ImgnetError):  # a custom module's code is not stored, and a young run has no weights yet
        model = load(folder)
    return write_report_of(folder, model, None, None if out is None else Path(out))


def write_report_of(
    folder: Path, model: Model | None, source: core.Dataset | None, out: Path | None = None
) -> Path:
    """`source` is the data that trained the run, if it is at hand."""
    out = out or folder / "report.html"
    check_replaceable(out, "a report", lambda path: " · imgnet</title>".encode() in start_of(path))
    config = _base.read_options(folder / "config.json")
    metrics = json.loads(file.read_bytes()) if (file := folder / "metrics.json").exists() else {}
    history = read_history(folder)
    class_counts = ClassCounts(folder)
    album = Album(source, class_counts.root, config.get("pixel_range", NO_RANGE))
    split, scored = read_scored(folder, model, album)
    # A detector of several objects has a row for each, and the core has scored them.
    several = "classes" in metrics.get(split, {}) or (model is not None and task_of(model.engine).suppresses)
    objects, scored = (scored, []) if several else ([], scored)
    scores = (
        Scores(scored, class_counts.classes, metrics.get("independent", {}).get(split)) if scored else None
    )
    suspects = read_suspects(folder)
    skipped = list(read_table(folder / "skipped.csv"))
    page = _template("report.html").render(
        name=folder.resolve().name,
        config=config,
        metrics=metrics,
        warnings=[text.replace(class_counts.root, "") for text in metrics.get("warnings", [])],
        split=split,
        scores=scores,
        class_counts=class_counts,
        findings=reading.findings(history, config, metrics, scores),
        curves=charts.curves(history, metrics.get("epoch"), several),
        several=several,
        class_curves=charts.class_curves(metrics.get(split, {}).get("classes", {})),
        calibration=scores and charts.calibration(scores.bins),
        galleries=Galleries(album, class_counts, scores, suspects, objects, model, config),
        much_stricter="val" in metrics and core.is_much_stricter(metrics["val"]),
        has_suspects=suspects is not None,
        precision_recall=[
            charts.precision_recall(*each) for each in metrics.get("precision_recall", {}).items()
        ],
        skipped=[
            (album.short_name(row["path"]), row["reason"].replace(class_counts.root, ""))
            for row in skipped[:200]
        ],
        skipped_count=len(skipped),
        options={
            name: Path(value).name if _is_path(name, value) else value for name, value in config.items()
        },
    )
    _base.replace_file(out, page.encode(errors="replace"))
    return out


def notebook_view(summary: str, history: list[dict[str, Any]], kept: int) -> str:
    return _template("notebook.html").render(summary=summary, curves=charts.curves(history, kept))


def _is_path(name: str, value: Any) -> bool:
    """A report gets passed around, so it shows no folder above the data's."""
    return name in ("weights", "labels") and Path(value).is_absolute()


@functools.cache
def _template(name: str) -> jinja2.Template:
    loader = jinja2.FileSystemLoader(Path(__file__).with_name("templates"))
    environment = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.filters["percent"] = lambda share, digits=1: "-" if share is None else f"{share:.{digits}%}"
    environment.filters["class_name"] = core.shown_label
    return environment.get_template(name)
