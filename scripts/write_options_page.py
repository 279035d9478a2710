"""Writes docs/options.md from the options' declaration. `make format` runs it."""

from pathlib import Path
from typing import Any

from imgnet.options import DECLARATIONS, default_text

ROOT = Path(__file__).parents[1]
INTRODUCTION = """\
# Options

An option has one name everywhere: `batch_size=32` in Python, `--batch-size 32` in a shell, and
`"batch_size": 32` in JSON. A switch is `--flip` or `--no-flip`. Options given directly override a
`--config` file, which overrides a `--recipe`. A run's `config.json` is itself a recipe.

An option of another model or optimizer is an error, unless it comes from a recipe whose model or
optimizer you replaced.

This page is generated from `python/imgnet/options.json` by `make format`.

| Option | Default | Values | Meaning |
|---|---|---|---|
"""


def values_of(rule: dict[str, Any]) -> str:
    return ("`auto`, " if rule.get("auto") else "") + fixed_values_of(rule)


def fixed_values_of(rule: dict[str, Any]) -> str:
    if words := {"text": "text", "names": "a list of names", "texts": "a list of texts"}.get(rule["type"]):
        return words
    if "choices" in rule:
        return ", ".join(f"`{choice}`" for choice in rule["choices"])
    return "`true`, `false`" if rule["type"] == "bool" else f"{rule['min']} to {rule['max']}"


def main() -> None:
    rows = [
        f"| `{name}` | `{default_text(rule)}` | {values_of(rule)} | {rule['help']} |\n"
        for name, rule in DECLARATIONS.items()
    ]
    (ROOT / "docs/options.md").write_text(INTRODUCTION + "".join(rows))


if __name__ == "__main__":
    main()
