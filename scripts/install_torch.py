"""Installs a supported torch, unless there is one. With no NVIDIA GPU it takes the far smaller CPU build."""

import argparse
import ctypes.util
import re
import subprocess
import sys
from collections.abc import Iterator

from pin_torch import SUPPORTED, installed_torch

CPU_INDEX = "https://download.pytorch.org/whl/cpu"
PIP = [sys.executable, "-m", "pip"]


def cpu_builds(*index: str) -> list[str]:
    """The versions on offer, the newest first; none if the index is out of reach."""
    question = [*PIP, "index", "versions", "torch", "--retries=0", "--timeout=10", *index]
    return re.findall(
        r"[\d.]+\+cpu",
        subprocess.run(question, capture_output=True, text=True, check=False).stdout.partition("INSTALLED")[
            0
        ],
    )


def ways(others: list[str]) -> Iterator[list[str]]:
    if ctypes.util.find_library("cuda") is None:
        if cpu_builds("--index-url", CPU_INDEX) != (mirrored := cpu_builds()):
            yield [SUPPORTED, *others, "--index-url", CPU_INDEX]
        if not others:  # a mirror may have torch's CPU build, but seldom the torchvision that goes with it
            yield from ([f"{SUPPORTED},=={version}"] for version in mirrored)
        print("torch's CPU build is out of reach, so its usual build is taken: about 5 GB.", file=sys.stderr)
    yield [SUPPORTED, *others]


def has_torchvision() -> bool:
    return (
        subprocess.run(
            [sys.executable, "-c", "import torchvision"], capture_output=True, check=False
        ).returncode
        == 0
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--torchvision", action="store_true", help="and the torchvision of its build, which timm needs"
    )
    others = ["torchvision"] if parser.parse_args().torchvision else []

    def is_done() -> bool:
        return installed_torch() is not None and (not others or has_torchvision())

    if is_done():
        return
    for way in ways(others):
        subprocess.run([*PIP, "install", "--upgrade", *way], check=False)
        if is_done():
            return
    sys.exit("torch could not be installed.")


if __name__ == "__main__":
    main()
