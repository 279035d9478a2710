"""Pretrained weights from the Hugging Face hub."""

import json
from pathlib import Path
from typing import Any

from imgnet._native import core
from imgnet.errors import ImgnetError
from imgnet.progress import Reporter

WEIGHTS, CONFIG = "model.safetensors", "config.json"
PATIENCE = 4  # seconds, for the hub's first answer


def fetch(name: str, reporter: Reporter) -> tuple[Path, dict[str, Any] | None]:
    """The weights of a model such as timm/resnet18.a1_in1k, and its config. The cache needs no network."""
    try:
        weights = _fetch_file(name, WEIGHTS, reporter)
    except Exception as error:  # the hub's client lets its HTTP library's errors through
        raise ImgnetError(
            f"the weights {name} are neither a file nor cached, "
            f"and could not be downloaded ({_cause(error)}).\n"
            "Train from scratch with --recipe fast, or give a safetensors file with --weights."
        ) from error
    return weights, None if name in core.usual_weights() else _config(name)


def _config(name: str) -> dict[str, Any] | None:
    """Which net the weights are for, and how it wants its pixels. timm does not cache this, but knows it."""
    import huggingface_hub as hub

    try:
        config = json.loads(_fetch_file(name, CONFIG, Reporter()).read_bytes())
        return config if "pretrained_cfg" in config else None
    except hub.errors.RemoteEntryNotFoundError:
        return None
    except Exception as error:
        if config := _config_from_timm(name):
            return config
        raise ImgnetError(
            f"the {CONFIG} of {name}, which says how it wants its pixels, "
            f"could not be downloaded ({_cause(error)}).\n"
            "Try again with a network, or install timm, which knows its own models."
        ) from error


def _config_from_timm(name: str) -> dict[str, Any] | None:
    try:
        import timm

        known = timm.models.get_pretrained_cfg(name.removeprefix("timm/"), allow_unregistered=False)
    except (ImportError, RuntimeError):
        return None
    if known is None:
        return None
    return {
        "architecture": known.architecture,
        "pretrained_cfg": {"mean": known.mean, "std": known.std},
    }


def _fetch_file(name: str, file: str, reporter: Reporter) -> Path:
    import huggingface_hub as hub

    if isinstance(cached := hub.try_to_load_from_cache(name, file), str):
        return Path(cached)
    # A download would go on retrying a hub that is out of reach.
    size = hub.get_hf_file_metadata(hub.hf_hub_url(name, file), timeout=PATIENCE).size or 0
    reporter.message(f"downloading {name} ({size / 1e6:.0f} MB)")
    return Path(hub.hf_hub_download(name, file))


def _cause(error: Exception) -> str:
    return str(error).partition("\n")[0] or type(error).__name__
