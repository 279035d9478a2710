"""Where the compiled files are. The programs stay in the package, where they can find torch's libraries."""

import os
import sys
from contextlib import suppress
from importlib.metadata import distribution
from pathlib import Path
from typing import NoReturn

from imgnet import _base


def _torch_libraries() -> Path:
    return Path(str(distribution("torch").locate_file("torch/lib")))


def program_path(name: str) -> Path:
    """Where the compiled file is; it runs without Python."""
    package = Path(_base.__file__).parent
    # The compiled files look beside the package, and then through this link: for --user, say.
    link, libraries = package / "torch-lib", _torch_libraries().resolve()
    if libraries not in ((package.parent / "torch/lib").resolve(), link.resolve()):
        with suppress(OSError):  # the launchers do without
            if link.is_symlink():
                link.unlink()
            link.symlink_to(libraries)
    return package / name


def cmake_dir() -> Path:
    """What `imgnet_DIR` must be for CMake's `find_package(imgnet)`."""
    return program_path("cmake") / "imgnet"


def _launch(name: str) -> NoReturn:
    program = program_path(name)
    search_path = os.pathsep.join(filter(None, [str(_torch_libraries()), os.environ.get("LD_LIBRARY_PATH")]))
    os.execve(program, [str(program), *sys.argv[1:]], os.environ | {"LD_LIBRARY_PATH": search_path})


def dogscats_train() -> NoReturn:
    _launch("dogscats_train")


def imgnet_predict() -> NoReturn:
    _launch("imgnet_predict")
