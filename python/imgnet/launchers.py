"""Puts the compiled programs on the PATH. They stay in the package, where they can find torch's libraries."""

import os
import sys
from importlib.util import find_spec
from pathlib import Path


def program_path(name: str) -> Path:
    """Where the compiled file is; it runs without Python."""
    extension = find_spec("imgnet._core")
    if extension is None or extension.origin is None:
        raise ImportError("imgnet's compiled files are missing: install it with pip.")
    return Path(extension.origin).with_name(name)


def dogscats_train() -> None:
    program = program_path("dogscats_train")
    os.execv(program, [str(program), *sys.argv[1:]])
