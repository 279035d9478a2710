"""`imgnet data`, `imgnet check` and `imgnet cache`."""

import json
from datetime import date
from pathlib import Path
from typing import Annotated, Any

import typer

import imgnet
from imgnet import _base
from imgnet.cli.declared import with_options
from imgnet.cli.training import Data
from imgnet.errors import ImgnetError, UsageError
from imgnet.options import READING_OPTIONS
from imgnet.text import printable


def write_data(
    name: Annotated[str, typer.Argument(metavar="NAME", help="cifar10, dogscats or shapes.")],
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="A new folder; by default ./NAME.")] = None,
    count: Annotated[int | None, typer.Option(min=1, help="shapes: how many.  [default: 20000]")] = None,
    seed: Annotated[int | None, typer.Option(min=0, help="shapes: which ones.  [default: 0]")] = None,
    form: Annotated[
        str | None,
        typer.Option("--format", metavar="folders|amat", help="shapes: the files.  [default: folders]"),
    ] = None,
) -> None:
    """Download or draw a named data set, and write it as folders of images."""
    from imgnet import tasks
    from imgnet.data.cache import whole_folder
    from imgnet.progress import make_reporter

    if name not in tasks.NAMES:
        raise UsageError(f'there is no data set "{name}". The names are {", ".join(tasks.NAMES)}.')
    settings: dict[str, Any] = {"count": count, "seed": seed, "form": form}
    settings = {key: value for key, value in settings.items() if value is not None}
    if settings and name != "shapes":
        raise UsageError("--count, --seed and --format are for shapes alone.")
    target = (out or Path(name)).resolve()
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise ImgnetError(f"{target} exists, and is never overwritten.\nChoose a new or empty --out.")
    with whole_folder(target) as folder:
        tasks.named(name).write(folder, make_reporter(), **settings)
    print(target)


@with_options(*READING_OPTIONS, "threads")
def check(
    data: Data,
    as_json: Annotated[bool, typer.Option("--json", help="Print a JSON object, with every file.")] = False,
    **options: Any,
) -> None:
    """Report on data without training: how it is read, counts, unreadable files, copies and conflicts."""
    from imgnet.data.checking import describe

    report = imgnet.check(data, **options)
    print(json.dumps(report) if as_json else "\n".join(map(printable, describe(report))))
    if report["stop"]:
        raise ImgnetError(report["stop"])


def show_cache(
    action: Annotated[str | None, typer.Argument(metavar="[clear]", show_default=False)] = None,
    clear: Annotated[bool, typer.Option("--clear", help="Remove it all; the same as `clear`.")] = False,
) -> None:
    """Show or clear the decoded images, downloads and unpacked archives that are kept."""
    from imgnet.data import cache

    if action not in (None, "clear", "show"):
        raise UsageError(f'the cache can be shown or cleared, and "{action}" is neither.')
    folder, entries = _base.cache_folder(), cache.entries()
    kept = cache.clear() if (clear := clear or action == "clear") else []
    total = f"{sum(size for path, size, _ in entries if path not in kept) / 1e6:,.1f} MB"
    if clear:
        print(
            f"removed {total} from {folder}" + (f"; {len(kept)} entries are in use, and stay" if kept else "")
        )
        return
    for path, size, changed in entries:
        print(f"{size / 1e6:12,.1f} MB  {date.fromtimestamp(changed)}  {path.relative_to(folder)}")
    print(f"{total} in {folder}; decoded images may take {_base.cache_limit() / 1e9:g} GB (IMGNET_CACHE_GB)")
