"""`imgnet predict` and `imgnet eval`."""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import imgnet
from imgnet.cli.declared import with_options
from imgnet.cli.reporting import print_error
from imgnet.cli.rows import RowPrinter
from imgnet.cli.training import Data
from imgnet.errors import ImgnetError, UsageError

if TYPE_CHECKING:
    from imgnet.model import Model

Run = Annotated[Path, typer.Argument(metavar="RUN", help="A run folder or a model file.")]


@with_options("threshold", "device", "threads")
def predict(
    run: Run,
    paths: Annotated[
        list[Path],
        typer.Argument(metavar="PATH...", help="Image files, folders of them, videos, or a camera's number."),
    ],
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object a line.")] = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV with a header.")] = False,
    probabilities: Annotated[
        bool, typer.Option("--probabilities", help="Add every class's probability.")
    ] = False,
    draw: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Save copies with the predictions drawn on them.")
    ] = None,
    spell: Annotated[
        bool, typer.Option("--spell", help="Print the text that a video's steady letters spell.")
    ] = False,
    **options: Any,
) -> None:
    """Label images or video frames. An unreadable file keeps its row, and makes the exit status 1."""
    if as_json + as_csv + spell > 1:
        raise UsageError("choose one of --json, --csv and --spell.")
    from imgnet.video import is_video

    videos = [path for path in paths if is_video(path)]
    if spell and videos != paths:
        raise UsageError("--spell takes a video or a camera's number, not images.")
    model = imgnet.load(run, **options)
    files = [file for path in paths if path not in videos for file in _images_at(path)]
    form = "json" if as_json else "csv" if as_csv else "text"
    rows = RowPrinter(form, model.classes if probabilities else [], model.finds_boxes, bool(videos))
    all_read = _predict_files(model, files, rows, draw)
    for video in videos:
        _predict_video(model, video, None if spell else rows, draw)
    if not all_read:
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


def _predict_files(model: "Model", files: list[Path], rows: RowPrinter, draw: Path | None) -> bool:
    all_read = True
    for file, result in zip(files, model.predict_each(files), strict=True):
        rows.print(str(file), result)
        if isinstance(result, ImgnetError):
            all_read = False
            print_error(result)
        elif draw is not None:
            from imgnet.drawing import annotate, free_path

            annotate(imgnet.read_image(file), result).save(free_path(draw, file.stem, ".jpg"), quality=90)
    return all_read


def _predict_video(model: "Model", path: Path, rows: RowPrinter | None, draw: Path | None) -> None:
    """Without `rows`, spells."""
    from imgnet.drawing import annotate, free_path
    from imgnet.spelling import Speller
    from imgnet.video import Recorder, Video

    video, speller = Video(path), Speller()
    recorder = None if draw is None else Recorder(free_path(draw, path.stem, ".mp4"), video.rate)
    try:
        for frame in video:
            [prediction] = model.predict([frame.pixels])
            if rows is not None:
                rows.print(str(path), prediction, frame.number)
            else:
                speller.add(prediction.label, prediction.confidence, frame.seconds)
                if sys.stderr.isatty():
                    print(f"\r{speller.text[-70:]}\x1b[K", end="", file=sys.stderr, flush=True)
            if recorder is not None:
                recorder.add(annotate(frame.pixels, prediction, speller.text))
    finally:  # a camera ends only by Ctrl-C
        if recorder is not None:
            recorder.close()
        if rows is None:
            print("\r\x1b[K" * sys.stderr.isatty(), end="", file=sys.stderr, flush=True)
            print(speller.text)
