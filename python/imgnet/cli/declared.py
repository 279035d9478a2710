"""Command-line flags made from the options' declaration."""

import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any

import typer

from imgnet import _base
from imgnet.options import DECLARATIONS, default_text

Command = Callable[..., None]


def with_options(*names: str) -> Callable[[Command], Command]:
    """Give a command that takes **options a flag for each named option, or for all of them.

    It receives only those that were typed, checked before torch is loaded.
    """

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def run(**arguments: Any) -> None:
            typed = {name: arguments.pop(name) for name in names or DECLARATIONS}
            command(
                **arguments,
                **_base.check_options({name: value for name, value in typed.items() if value is not None}),
            )

        own = [
            item for item in inspect.signature(command).parameters.values() if item.kind != item.VAR_KEYWORD
        ]
        parameters = [*own, *map(_parameter, names or DECLARATIONS)]
        run.__dict__["__signature__"] = inspect.Signature(parameters)
        run.__annotations__ = {item.name: item.annotation for item in parameters}
        return run

    return decorate


def _parameter(name: str) -> inspect.Parameter:
    rule = DECLARATIONS[name]
    text = f"{rule['help']}  [default: {default_text(rule)}]"
    if rule["type"] == "bool":
        annotation: Any = Annotated[bool | None, typer.Option(help=text, show_default=False)]
    else:
        values = "|".join(map(str, rule.get("choices", []))) or rule["type"].upper()
        flag = "--" + name.replace("_", "-")
        kind: Any = list[str] | None if rule["type"] == "texts" else str | None
        annotation = Annotated[kind, typer.Option(flag, help=text, metavar=values, show_default=False)]
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
