"""A finished run."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import torch

from imgnet.predicting.model import Model, load


@dataclass
class Run:
    """`history`, `metrics` and `config` are the files of those names. A notebook shows its curves."""

    path: Path
    metrics: dict[str, Any]
    history: list[dict[str, Any]] = field(repr=False)
    config: dict[str, Any] = field(repr=False)
    summary: str = field(repr=False)
    _module: torch.nn.Module | None = field(default=None, repr=False)
    _was_finished: bool = field(default=False, repr=False, compare=False)

    @cached_property
    def model(self) -> Model:
        return load(self.path, model=self._module, device=self.config["device"])

    def _repr_html_(self) -> str:
        from imgnet.report import notebook_view

        return notebook_view(self.summary, self.history, self.metrics["epoch"])
