"""Build hook: require the torch release that the wheel is compiled against, since the C++ ABI differs."""

from collections.abc import Mapping
from importlib.metadata import version
from typing import Any


def dynamic_metadata(settings: Mapping[str, Any], _project: Mapping[str, Any]) -> dict[str, list[str]]:
    release = version("torch").partition("+")[0]
    return {"dependencies": [f"torch=={release}", *settings["others"]]}


def dynamic_wheel(_settings: Mapping[str, Any]) -> dict[str, bool]:
    return {"dependencies": True}
