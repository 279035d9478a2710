"""Users' text, on its way to a terminal."""

import os

from imgnet import _base


def printable(text: str, kept: str = "") -> str:
    """With control characters spelt out, but for those in `kept`."""
    return _base.printable(os.fsencode(text), kept).decode(errors="replace")
