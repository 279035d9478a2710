"""Option values as the JSON that the core reads."""

import json
import math
from collections.abc import Mapping


def to_json(value: object) -> str:
    return json.dumps(_plain(value))


def _plain(value: object) -> object:
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [_plain(item) for item in value]
    if value is None or isinstance(value, int) or (isinstance(value, float) and math.isfinite(value)):
        return value
    # Anything else goes as text, which the core accepts (a torch.device) or refuses by name.
    return str(value).encode(errors="replace").decode()
