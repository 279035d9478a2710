"""`imgnet predict`, `imgnet embed`, `imgnet eval` and `imgnet export`."""

import json
import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import imgnet
from imgnet import _base
from imgnet.cli.declared import with_options
from imgnet.cli.training import Data
from imgnet.errors import UsageError
from imgnet.text import printable

if TYPE_CHECKING:
    from imgnet._core import Prediction, RowFormat
    from imgnet.predicting.copies import Copies, Sorter
    from imgnet.predicting.model import Model

FINDING_LABELS = ("labels", "label_column", "exclude", "class_level", "class_pattern")
Run = Annotated[Path, typer.Argument(metavar="RUN", help="A run folder or a model file.")]


@with_options("threshold", "precision", "device", "threads")
def predict(
    run: Run,
    paths: Annotated[
        list[Path],
        typer.Argument(metavar="PATH...", help="Image files, folders of them, videos, or a camera's number."),
    ],
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object a line.")] = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV with a header.")] = False,
    probabilities: Annotated[
        bool,
        typer.Option(
            "--probabilities", help="Add every class's probability; with --like, give a probability."
        ),
    ] = False,
    count: Annotated[
        bool, typer.Option("--count", help="Print how many objects of each class a detector finds.")
    ] = False,
    like: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Print CSV with the ids, order and columns of that sample."),
    ] = None,
    draw: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Save copies with the predictions drawn on them.")
    ] = None,
    sort: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Copy each image into a folder for its label there.")
    ] = None,
    spell: Annotated[
        bool, typer.Option("--spell", help="Print the text that a video's steady letters spell.")
    ] = False,
    **options: Any,
) -> None:
    """Label images or video frames. An unreadable file keeps its row, and makes the exit status 1."""
    if as_json + as_csv + spell + (like is not None) > 1:
        raise UsageError("choose one of --json, --csv, --like and --spell.")
    if count and (spell or like):
        raise UsageError("choose one of --count, --like and --spell.")
    from imgnet.predicting.video import is_video

    videos = [path for path in paths if is_video(path)]
    if spell and videos != paths:
        raise UsageError("--spell takes a video or a camera's number, not images.")
    if (like or sort) and videos:
        raise UsageError(f"{'--like' if like else '--sort'} takes images, not a video.")
    from imgnet._native import core
    from imgnet.predicting.copies import Copies, Sorter
    from imgnet.progress import LineReporter

    model = imgnet.load(run, **options)
    rows = core.RowFormat(
        model.engine, "json" if as_json else "csv" if as_csv else "text", probabilities, count, bool(videos)
    )
    images = [path for path in paths if not is_video(path)]
    copies = None if draw is None else Copies(draw)
    sorter = None if sort is None else Sorter(sort)
    on_image = partial(_save_copies, model, copies, sorter) if copies or sorter else None
    all_read = core.stream_predictions(model.engine, images, rows, like, _write, on_image, LineReporter())
    for video in videos:
        _predict_video(model, video, None if spell else rows, copies)
    if not all_read:
        raise typer.Exit(1)


@with_options("precision", "device", "threads")
def embed(
    run: Run,
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Image files, or folders of them.")],
    out: Annotated[Path, typer.Option(metavar="FILE.npz", help="It gets the arrays paths and embeddings.")],
    **options: Any,
) -> None:
    """Write a vector for each image, to search or cluster by. An unreadable file makes the exit status 1."""
    from imgnet.predicting.embeddings import write_embeddings
    from imgnet.progress import LineReporter

    all_read = write_embeddings(imgnet.load(run, **options), paths, out, LineReporter())
    print(out)
    if not all_read:
        raise typer.Exit(1)


@with_options(*FINDING_LABELS, "threshold", "precision", "device", "threads")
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
    if split not in (None, "train", "val", "test"):
        raise UsageError(f'a split is train, val or test, not "{split}".')
    from imgnet._native import core

    reading = {name: options.pop(name) for name in FINDING_LABELS if name in options}
    metrics = imgnet.load(run, **options).evaluate(data, split=split, **reading)
    print(json.dumps(metrics) if as_json else core.describe_metrics(metrics))


def export(
    run: Run,
    form: Annotated[str, typer.Option("--format", metavar="onnx", help="The only format.")] = "onnx",
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="By default model.onnx, beside the model file.")
    ] = None,
    with_resize: Annotated[
        bool, typer.Option("--with-resize", help="Take one picture's own pixels, and give the final answer.")
    ] = False,
    precision: Annotated[
        str,
        typer.Option(metavar="fp32|int8", help="Of the stored weights; int8 is under a third of the size."),
    ] = "fp32",
) -> None:
    """Write a model as ONNX, with its classes and preprocessing in the metadata."""
    if form.lower() != "onnx":
        raise UsageError(f'the format must be onnx, not "{form}".')
    out = out or (run / "model.onnx" if run.is_dir() else run.with_suffix(".onnx"))
    imgnet.load(run, device="cpu").export(out, with_resize=with_resize, precision=precision)
    print(out)


def _write(rows: bytes) -> None:
    sys.stdout.buffer.write(_base.printable(rows, "\t\n") if sys.stdout.isatty() else rows)
    sys.stdout.buffer.flush()


def _save_copies(
    model: "Model", copies: "Copies | None", sorter: "Sorter | None", file: Path, result: "Prediction"
) -> None:
    from imgnet.data.images import read_image
    from imgnet.predicting.drawing import annotate

    prediction = imgnet.Prediction.of(result, model.classes)
    if copies is not None:
        copies.save(annotate(read_image(file, pixel_range=model.pixel_range), prediction), file.stem)
    if sorter is not None:
        sorter.add(file, prediction)


def _predict_video(model: "Model", path: Path, rows: "RowFormat | None", copies: "Copies | None") -> None:
    """Without `rows`, spells."""
    from imgnet.data.images import pixels_of
    from imgnet.predicting.drawing import annotate
    from imgnet.predicting.spelling import Speller
    from imgnet.predicting.video import Recorder, read_frames
    from imgnet.progress import Reporter

    speller = Speller()
    recorder = None if copies is None else Recorder(copies.claim(path.stem, ".mp4"))
    try:
        for frame in read_frames(path):
            [result] = model.engine.predict([pixels_of(frame.pixels)], Reporter())
            prediction = imgnet.Prediction.of(result, model.classes)
            if rows is not None:
                _write(rows.row(path, result, frame.number))
            else:
                speller.add(prediction.label, prediction.confidence, frame.seconds)
                if sys.stderr.isatty():
                    print(f"\r{printable(speller.text)[-70:]}\x1b[K", end="", file=sys.stderr, flush=True)
            if recorder is not None:
                recorder.add(annotate(frame.pixels, prediction, speller.text), frame.seconds)
    finally:  # a camera ends only by Ctrl-C
        if recorder is not None:
            recorder.close()
        if rows is None:
            print("\r\x1b[K" * sys.stderr.isatty(), end="", file=sys.stderr, flush=True)
            print(printable(speller.text))
