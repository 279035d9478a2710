"""Training runs."""

from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

import torch

from imgnet import _base
from imgnet._native import core
from imgnet.data.images import StrPath
from imgnet.data.sources import Data, open_data
from imgnet.errors import UsageError
from imgnet.options import RECIPES, option_layers
from imgnet.progress import Reporter, make_reporter
from imgnet.report import write_report_of
from imgnet.training import process_groups, weights
from imgnet.training.runs import Run
from imgnet.training.tensorboard import TensorBoardRelay

REASONS = {
    "detect": "since the images have boxes",
    "fast": "since the images are too small for a pretrained net (or choose --recipe transfer)",
    "transfer": "since the images are large enough for a pretrained net (or choose --recipe fast)",
}


def train_cpp(
    data: StrPath,
    *,
    out: StrPath | None = None,
    config: StrPath | None = None,
    resume: bool = False,
    verbose: bool = True,
    **options: object,
) -> Run:
    """Train on a folder of images, exactly as `dogscats_train` does. `options` override the `config` file."""
    merged = _base.merge_options(option_layers(None, config, options))
    reading = _saved_options(out, resume) or merged
    dataset = core.open_folder(data, reading, [], core.possible_tasks(reading), None)
    return _run(dataset, merged, out, resume, make_reporter(verbose), core.ProcessGroup())


def train(
    data: Data,
    *,
    recipe: StrPath | None = None,
    model: str | torch.nn.Module | None = None,
    out: StrPath | None = None,
    config: StrPath | None = None,
    resume: bool = False,
    report: bool = True,
    tensorboard: bool = False,
    verbose: bool = True,
    **options: object,
) -> Run:
    """Train on a folder, an archive, a named data set or `(images, labels)`, and write a report.

    `options` override the `config` file, which overrides the `recipe`. Given none of `recipe`, `config`,
    `model` and `weights`, it picks a recipe from the data. A torch.nn.Module given as `model` is trained
    in place. Under torchrun, the processes train one model together.
    """
    module = model if isinstance(model, torch.nn.Module) else None
    if model is not None:
        options["model"] = model if module is None else "custom"
    layers = option_layers(recipe, config, options)
    processes, leads = process_groups.join(
        next((layer["device"] for layer in reversed(layers) if "device" in layer), "auto")
    )
    if process_groups.restarts() > 0 and out is None:
        raise UsageError(
            "torchrun restarted this job, which cannot find its run without out.\nAdd --resume --out DIR."
        )
    resume = resume or process_groups.restarts() > 0
    with ExitStack() as stack:
        reporter = make_reporter(verbose and leads)
        if tensorboard and leads:
            reporter = TensorBoardRelay(reporter)
            stack.callback(reporter.close)
        dataset, merged = _data_and_options(data, layers, _saved_options(out, resume), reporter)
        run = _run(
            dataset,
            merged,
            out,
            resume,
            reporter,
            processes,
            module,
            partial(weights.fetch, reporter=reporter),
        )
    if report and leads and not (run._was_finished and (run.path / "report.html").exists()):
        try:
            reporter.message(f"wrote {write_report_of(run.path, run.model, dataset)}")
        except Exception as error:  # whatever the cause, the caller must still get the run
            reporter.message(f"note: the model is saved, but its report is not: {error}")
    return run


def _saved_options(out: StrPath | None, resume: bool) -> dict[str, Any]:
    """Those of the run that is to be resumed, if there is one."""
    return core.saved_options(out) if resume and out is not None else {}


def _data_and_options(
    data: Data, layers: list[dict[str, Any]], saved: dict[str, Any], reporter: Reporter
) -> tuple[core.Dataset, dict[str, Any]]:
    given = layers[-1]
    if len(layers) == 1 and not saved and not {"model", "weights"} & given.keys():
        dataset = open_data(data, reporter, options=given)
        name = core.choose_recipe(dataset)
        reporter.message(f"recipe {name}, {REASONS[name]}")
        return dataset, _base.merge_options([_base.read_options(RECIPES / f"{name}.json"), given])
    # The core checks a resumed run's options against those that it was started with.
    merged = given if saved and len(layers) == 1 else _base.merge_options(layers)
    return open_data(data, reporter, saved or merged, core.possible_tasks(saved or merged)), merged


def _run(
    dataset: core.Dataset,
    options: dict[str, Any],
    out: StrPath | None,
    resume: bool,
    reporter: Reporter,
    processes: core.ProcessGroup,
    module: torch.nn.Module | None = None,
    fetch_weights: Callable[[str], tuple[Path, Any]] | None = None,
) -> Run:
    custom = None if module is None else core.wrap_module(module)
    # A custom module draws from torch's generator, which the loop reseeds on every step.
    with torch.random.fork_rng(range(torch.cuda.device_count()), enabled=module is not None):
        result = core.train(
            dataset,
            options,
            out=out,
            resume=resume,
            write_files=True,
            custom=custom,
            fetch_weights=fetch_weights,
            processes=processes,
            reporter=reporter,
        )
    return Run(
        result.folder.absolute(),
        result.metrics,
        result.history,
        result.config,
        result.summary,
        module,
        result.was_finished,
    )
