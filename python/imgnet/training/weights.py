"""Pretrained weights from the Hugging Face hub."""

import json
import os
from pathlib import Path
from typing import Any

from imgnet._native import core
from imgnet.errors import ImgnetError
from imgnet.progress import Reporter

WEIGHTS, CONFIG = "model.safetensors", "config.json"
PATIENCE = 4  # seconds, for the hub's first answer, unless HF_HUB_ETAG_TIMEOUT is set


def fetch(name: str, reporter: Reporter) -> tuple[Path, dict[str, Any] | None]:
    """The weights of a model such as timm/resnet18.a1_in1k, or NAME@REVISION, and its config.

    The cache needs no network.
    """
    try:
        weights = _fetch_file(name, WEIGHTS, reporter)
    except Exception as error:  # the hub's client lets its HTTP library's errors through
        raise ImgnetError(_why_not(name, error)) from error
    return weights, None if name in core.usual_weights() else _config(name)


def _why_not(name: str, error: Exception) -> str:
    from huggingface_hub import errors

    model, _, revision = name.partition("@")
    if isinstance(error, errors.GatedRepoError):
        return f"{model} is gated.\nAccept its terms on its page on the hub, then run `hf auth login`."
    if isinstance(error, errors.RevisionNotFoundError):
        return f'{model} has no revision "{revision}".\nGive a branch, a tag or a commit after the @.'
    if isinstance(error, errors.RepositoryNotFoundError):
        return f"the hub has no model {model}, or it is private.\nCheck the name, or run `hf auth login`."
    if isinstance(error, errors.RemoteEntryNotFoundError):
        return f"{name} has no {WEIGHTS}.\nUse weights such as {core.usual_weights()[0]}."
    return (
        f"the weights {name} are neither a file nor cached, and could not be downloaded ({_cause(error)}).\n"
        "Train from scratch with --recipe fast, or give a safetensors file with --weights."
    )


def _config(name: str) -> dict[str, Any] | None:
    """Which net the weights are for, and how it wants its pixels. timm does not cache this, but knows it."""
    import huggingface_hub as hub

    try:
        config = json.loads(_fetch_file(name, CONFIG, Reporter()).read_bytes())
        return config if "pretrained_cfg" in config else None
    except hub.errors.RemoteEntryNotFoundError:
        return None
    except Exception as error:
        if config := _config_from_timm(name.partition("@")[0]):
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

    model, revision = name.partition("@")[0], name.partition("@")[2] or None
    if isinstance(cached := hub.try_to_load_from_cache(model, file, revision=revision), str):
        return Path(cached)
    # A download would go on retrying a hub that is out of reach.
    patience = hub.constants.HF_HUB_ETAG_TIMEOUT if "HF_HUB_ETAG_TIMEOUT" in os.environ else PATIENCE
    patience = min(patience, 86_400)  # a socket refuses a time-out of years
    size = (
        hub.get_hf_file_metadata(hub.hf_hub_url(model, file, revision=revision), timeout=patience).size or 0
    )
    reporter.message(f"downloading {name} ({size / 1e6:.0f} MB)")
    return Path(hub.hf_hub_download(model, file, revision=revision))


def _cause(error: Exception) -> str:
    return str(error).partition("\n")[0] or type(error).__name__
