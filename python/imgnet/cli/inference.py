"""`imgnet predict` and `imgnet eval`."""

import json
import os
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

import typer

import imgnet
from imgnet.cli.declared import with_options
from imgnet.cli.reporting import print_error
from imgnet.cli.training import Data
from imgnet.errors import ImgnetError, UsageError

Run = Annotated[Path, typer.Argument(metavar="RUN", help="A run folder or a model file.")]


@with_options("threshold", "device", "threads")
def predict(
    run: Run,
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Image files, or folders of them.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object a line.")] = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV with a header.")] = False,
    probabilities: Annotated[
        bool, typer.Option("--probabilities", help="Add every class's probability.")
    ] = False,
    **options: Any,
) -> None:
    """Label images. An unreadable file keeps its row, and makes the exit status 1."""
    if as_json and as_csv:
        raise UsageError("choose one of --json and --csv.")
    model = imgnet.load(run, **options)
    files = [file for path in paths for file in _images_at(path)]
    shown = model.classes if probabilities else []
    if as_csv:
        _print_csv(["path", "label", "confidence", *shown])
    failed = False
    for file, result in zip(files, model.predict_each(files), strict=True):
        if isinstance(result, ImgnetError):
            failed = True
            print_error(result)
            row: dict[str, Any] = {"path": str(file), "label": None, "confidence": None, "error": str(result)}
        else:
            row = {"path": str(file), "label": result.label, "confidence": result.confidence}
            if probabilities:
                row["probabilities"] = result.probabilities
        if as_json:
            print(json.dumps(row))
        else:
            _print_row(row, shown, as_csv)
    if failed:
        raise typer.Exit(1)


@with_options("threshold", "device", "threads")
def evaluate(
    run: Run,
    data: Data,
    split: Annotated[
        str | None,
        typer.Option(metavar="train|val|test", help="By default test, or else val, or else everything."),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print a JSON object.")] = False,
    **options: Any,
) -> None:
    """Score a model on labelled images."""
    from imgnet._native import core

    metrics = imgnet.load(run, **options).evaluate(data, split=split)
    print(json.dumps(metrics) if as_json else core.describe_metrics(metrics))


def _images_at(path: Path) -> list[Path]:
    from imgnet._native import core

    if not path.is_dir():
        return [path]
    if found := core.find_images(path):
        return [path / file for file in found]
    raise ImgnetError(f"there are no images in {path}.")


def _print_row(row: dict[str, Any], classes: list[str], as_csv: bool) -> None:
    numbers = [row["confidence"], *(row.get("probabilities", {}).get(name) for name in classes)]
    texts = ["" if number is None else f"{number:.{6 if as_csv else 4}f}" for number in numbers]
    if as_csv:
        _print_csv([row["path"], row["label"] or "", *texts])
        return
    named = [f"{name}={text}" for name, text in zip(classes, texts[1:], strict=True) if text]
    sys.stdout.buffer.write(
        os.fsencode("\t".join([row["path"], row["label"] or "", texts[0], *named]) + "\n")
    )


def _print_csv(fields: Iterable[str]) -> None:
    from imgnet._native import core

    sys.stdout.buffer.write(b",".join(core.csv_field(os.fsencode(field)) for field in fields) + b"\n")
