"""Training runs."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import torch

from imgnet import weights
from imgnet._native import core
from imgnet.images import StrPath
from imgnet.model import Model, load
from imgnet.options import RECIPES, recipe_path
from imgnet.progress import Reporter, make_reporter
from imgnet.sources import Data, open_data

REASONS = {
    "detect": "since the images have boxes",
    "fast": "since the images are too small for a pretrained net (or choose --recipe transfer)",
    "transfer": "since the images are large enough for a pretrained net (or choose --recipe fast)",
}


@dataclass
class Run:
    """A finished run. `history` has history.csv's rows, and `metrics` and `config` are its JSON files."""

    path: Path
    metrics: dict[str, Any]
    history: list[dict[str, Any]] = field(repr=False)
    config: dict[str, Any] = field(repr=False)
    summary: str = field(repr=False)
    _module: torch.nn.Module | None = field(default=None, repr=False)

    @cached_property
    def model(self) -> Model:
        return load(self.path, model=self._module, device=self.config["device"])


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
    merged = core.merge_options(option_layers(None, config, options))
    return _run(core.scan_folder(data, []), merged, out, resume, make_reporter(verbose))


def train(
    data: Data,
    *,
    recipe: StrPath | None = None,
    model: str | torch.nn.Module | None = None,
    out: StrPath | None = None,
    config: StrPath | None = None,
    resume: bool = False,
    verbose: bool = True,
    **options: object,
) -> Run:
    """Train on a folder, an archive, a named data set or `(images, labels)`.

    `options` override the `config` file, which overrides the `recipe`. Given none of `recipe`, `config`,
    `model` and `weights`, it picks a recipe from the data. A torch.nn.Module given as `model` is trained in place.
    """
    module = model if isinstance(model, torch.nn.Module) else None
    if model is not None:
        options["model"] = model if module is None else "custom"
    reporter = make_reporter(verbose)
    continues = resume and out is not None and Path(out, "config.json").exists()
    if recipe is None and config is None and not continues and not {"model", "weights"} & options.keys():
        core.check_options(options)
        dataset = open_data(data, reporter)
        name = core.choose_recipe(dataset)
        reporter.message(f"recipe {name}, {REASONS[name]}")
        merged = core.merge_options([core.read_options(RECIPES / f"{name}.json"), options])
    else:
        layers = option_layers(recipe, config, options)
        # The core checks a resumed run's options against those that it was started with.
        merged = core.check_options(options) if continues and len(layers) == 1 else core.merge_options(layers)
        own = core.read_options(Path(out, "config.json")) if out is not None and continues else merged
        dataset = open_data(data, reporter, boxes=wants_boxes(own))
    return _run(dataset, merged, out, resume, reporter, module, partial(weights.fetch, reporter=reporter))


def wants_boxes(options: dict[str, Any]) -> bool | None:
    """None where that is left to the data."""
    return None if "weights" in options and "model" not in options else core.is_detector(options)


def option_layers(
    recipe: StrPath | None, config: StrPath | None, options: dict[str, Any]
) -> list[dict[str, Any]]:
    """Each overrides those before it."""
    files = [None if recipe is None else recipe_path(Path(recipe)), config]
    return [*(core.read_options(file) for file in files if file is not None), options]


def _run(
    dataset: core.Dataset,
    options: dict[str, Any],
    out: StrPath | None,
    resume: bool,
    reporter: Reporter,
    module: torch.nn.Module | None = None,
    fetch_weights: Callable[[str], Path] | None = None,
) -> Run:
    custom = None if module is None else core.wrap_module(module)
    # A custom module draws from torch's generator, which the loop reseeds on every step.
    with nullcontext() if module is None else torch.random.fork_rng(range(torch.cuda.device_count())):
        result = core.train(
            dataset,
            options,
            out=out,
            resume=resume,
            write_files=True,
            custom=custom,
            fetch_weights=fetch_weights,
            reporter=reporter,
        )
    return Run(
        result.folder.absolute(), result.metrics, result.history, result.config, result.summary, module
    )
