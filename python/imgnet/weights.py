"""Pretrained weights from the Hugging Face hub."""

from contextlib import suppress
from pathlib import Path

from imgnet.errors import ImgnetError
from imgnet.progress import Reporter

WEIGHTS = "model.safetensors"
PATIENCE = 4  # seconds, for the hub's first answer


def fetch(name: str, reporter: Reporter) -> Path:
    """The weights of a model such as timm/resnet18.a1_in1k. Once cached, they need no network."""
    import huggingface_hub as hub

    try:
        if isinstance(cached := hub.try_to_load_from_cache(name, WEIGHTS), str):
            return Path(cached)
        # A download would go on retrying a hub that is out of reach.
        size = hub.get_hf_file_metadata(hub.hf_hub_url(name, WEIGHTS), timeout=PATIENCE).size or 0
        reporter.message(f"downloading {name} ({size / 1e6:.0f} MB)")
        with suppress(hub.errors.RemoteEntryNotFoundError):  # it says how the model wants its pixels
            hub.hf_hub_download(name, "config.json")
        return Path(hub.hf_hub_download(name, WEIGHTS))
    except Exception as error:  # the hub's client lets its HTTP library's errors through
        cause = str(error).partition("\n")[0] or type(error).__name__
        raise ImgnetError(
            f"the weights {name} are neither a file nor cached, and could not be downloaded ({cause}).\n"
            "Train from scratch with --recipe fast, or give a safetensors file with --weights."
        ) from error
