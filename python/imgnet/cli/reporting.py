"""How a command's failures reach the terminal."""

import functools
import sys
from collections.abc import Callable
from typing import Any

import typer

from imgnet.text import printable


def print_error(error: BaseException) -> None:
    print("error: " + printable(str(error), "\n").replace("\n", "\n       "), file=sys.stderr)


def reporting_interrupts(command: Callable[..., None]) -> Callable[..., None]:
    """typer would drop the message, which says how to resume."""

    @functools.wraps(command)
    def run(**arguments: Any) -> None:
        try:
            command(**arguments)
        except KeyboardInterrupt as interrupt:
            print(str(interrupt).replace("\n", " ") or "interrupted.", file=sys.stderr)
            raise typer.Exit(130) from None

    return run
