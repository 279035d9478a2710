"""The errors that imgnet raises on purpose. Their first line gives the cause; a second, the way out."""


class ImgnetError(Exception):
    """Bad data or a failed run."""


class UsageError(ImgnetError, ValueError):
    """A bad option or argument."""
