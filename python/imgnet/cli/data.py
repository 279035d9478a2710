"""`imgnet data`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from imgnet.errors import ImgnetError, UsageError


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
    from imgnet.cache import whole_folder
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
