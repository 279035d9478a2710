"""Build hook: compile against the user's torch, and require that release, since the C++ ABI differs.

Run as a program, it prints that torch's folder and release for CMake.
"""

import os
import subprocess
import sys
from collections.abc import Mapping
from typing import Any

OLDEST, TOO_NEW = (2, 11), (2, 17)
SUPPORTED = "torch>={}.{},<{}.{}".format(*OLDEST, *TOO_NEW)
QUESTION = """
from importlib.metadata import distribution
print(distribution("torch").locate_file("torch"), distribution("torch").version, sep="\\n")
"""


def installed_torch() -> tuple[str, str] | None:
    """The folder and release of a supported torch, in the build's environment or the user's."""
    # pip hides the user's packages by these variables.
    outside = {
        name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "PYTHONNOUSERSITE")
    }
    for environment in (dict(os.environ), outside):
        answer = subprocess.run(
            [sys.executable, "-P", "-c", QUESTION],
            env=environment,
            capture_output=True,
            text=True,
            check=False,
        )
        if answer.returncode == 0:
            folder, version = answer.stdout.splitlines()[-2:]
            if OLDEST <= tuple(map(int, version.split(".")[:2])) < TOO_NEW:
                return folder, version.partition("+")[0]
    return None


def needed_torch() -> tuple[str, str]:
    return installed_torch() or sys.exit(f"imgnet needs {SUPPORTED}. Run `python scripts/install_torch.py`.")


def get_requires_for_dynamic_metadata(_settings: Mapping[str, Any]) -> list[str]:
    return [] if installed_torch() else [SUPPORTED]


def dynamic_metadata(settings: Mapping[str, Any], _project: Mapping[str, Any]) -> dict[str, list[str]]:
    return {"dependencies": [f"torch=={needed_torch()[1]}", *settings["others"]]}


def dynamic_wheel(_settings: Mapping[str, Any]) -> dict[str, bool]:
    return {"dependencies": True}


if __name__ == "__main__":
    print(*needed_torch(), sep=";")
