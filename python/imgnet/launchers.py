"""Where the compiled files are. The programs stay in the package, where they can find torch's libraries."""

import os
import sys
from pathlib import Path
from typing import NoReturn

from imgnet import _base


def program_path(name: str) -> Path:
    """Where the compiled file is; it runs without Python."""
    return Path(_base.__file__).with_name(name)


def cmake_dir() -> Path:
    """What `imgnet_DIR` must be for CMake's `find_package(imgnet)`."""
    return program_path("cmake") / "imgnet"


def _launch(name: str) -> NoReturn:
    program = program_path(name)
    os.execv(program, [str(program), *sys.argv[1:]])


def dogscats_train() -> NoReturn:
    _launch("dogscats_train")


def imgnet_predict() -> NoReturn:
    _launch("imgnet_predict")
