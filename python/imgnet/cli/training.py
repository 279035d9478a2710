"""`imgnet train`, `imgnet report` and `imgnet sweep`."""

import os
import re
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

import imgnet
from imgnet import _base
from imgnet.cli.declared import with_options
from imgnet.errors import UsageError
from imgnet.options import option_layers, recipe_names

Data = Annotated[
    str, typer.Argument(metavar="DATA", help="A folder, an archive, or a name: cifar10, dogscats or shapes.")
]
Recipe = Annotated[
    str | None, typer.Option(metavar="NAME", help=f"{', '.join(recipe_names())}, or a JSON file.")
]
Config = Annotated[
    Path | None, typer.Option(metavar="FILE", help="A JSON file of options, such as a run's config.json.")
]
Out = Annotated[
    Path | None, typer.Option(metavar="DIR", help="The folder to write; by default one under runs/.")
]


@with_options()
def train(
    data: Data,
    recipe: Recipe = None,
    out: Out = None,
    config: Config = None,
    resume: Annotated[bool, typer.Option("--resume", help="Continue the run in --out, or start it.")] = False,
    write_report: Annotated[bool, typer.Option("--report/--no-report", help="Write report.html.")] = True,
    tensorboard: Annotated[
        bool, typer.Option("--tensorboard", help="Log each epoch for TensorBoard.")
    ] = False,
    **options: Any,
) -> None:
    """Train a model on labelled images."""
    option_layers(recipe, config, options)  # a fault shows before torch is loaded
    run = imgnet.train(
        data,
        recipe=recipe,
        out=out,
        config=config,
        resume=resume,
        report=write_report,
        tensorboard=tensorboard,
        **options,
    )
    if os.environ.get("RANK", "0") == "0":
        print(run.summary)


def report(
    run: Annotated[Path, typer.Argument(metavar="RUN", help="A run folder.")],
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="By default RUN/report.html.")] = None,
) -> None:
    """Write a run's report, as one HTML file."""
    print(imgnet.write_report(run, out=out))


@with_options()
def sweep(
    data: Data,
    vary: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=A,B", help="An option and its values; [100,50] is one value. May be repeated."
        ),
    ] = None,
    repeats: Annotated[int, typer.Option(min=1, help="Seeds for each setting.")] = 1,
    recipe: Recipe = None,
    out: Out = None,
    config: Config = None,
    **options: Any,
) -> None:
    """Compare settings over several seeds. The same command continues after an interruption."""
    varied: dict[str, list[str]] = {}
    for text in vary or []:
        name, _, values = text.partition("=")
        if not values:
            raise UsageError(f'--vary takes an option and its values, such as hidden=128,256, not "{text}".')
        varied.setdefault(name.strip().replace("-", "_"), []).extend(re.split(r",(?![^\[]*\])", values))
    option_layers(recipe, config, options)
    for name, texts in varied.items():
        for value in texts:
            _base.check_options({name: value})
    result = imgnet.sweep(data, varied, repeats=repeats, recipe=recipe, config=config, out=out, **options)
    print(result)
    print(f"wrote sweep.csv and sweep.png in {result.path}", file=sys.stderr)
