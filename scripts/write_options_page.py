"""Writes docs/options.md from the options' declaration. `make format` runs it."""

import json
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

## What each recipe takes

`imgnet train` [picks one of these recipes](recipes.md) from the data. `auto` is worked out from the data too.
Options that are not listed here have the same value in all of them: that of the next table.

"""
REFERENCE = """
## All options

The second column holds only where no recipe sets the option, as in `dogscats_train` and sweeps.

| Option | With no recipe | Values | Meaning |
|---|---|---|---|
"""
PICKED = ["transfer", "fast", "detect-many", "detect-one"]


def recipe_rows() -> list[str]:
    recipes = [json.loads((ROOT / f"python/imgnet/recipes/{name}.json").read_bytes()) for name in PICKED]
    table = [["Option", *(f"`{name}`" for name in PICKED)], ["---"] * (1 + len(PICKED))]
    for name, rule in DECLARATIONS.items():
        if any(name in recipe for recipe in recipes):
            values = (rule | {"default": recipe.get(name, rule["default"])} for recipe in recipes)
            cells = [
                f"`{default_text(own)}`" if applies(own, recipe) else ""
                for own, recipe in zip(values, recipes, strict=True)
            ]
            table.append([f"`{name}`", *cells])
    return [f"| {' | '.join(row)} |\n" for row in table]


def applies(rule: dict[str, Any], recipe: dict[str, Any]) -> bool:
    chosen = {name: recipe.get(name, own["default"]) for name, own in DECLARATIONS.items()}
    chosen["model"] = chosen["model"].replace("auto", "dinov2")  # the top of the ladder
    return all(chosen[name] in choices for name, choices in rule.get("only", {}).items())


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
    (ROOT / "docs/options.md").write_text("".join([INTRODUCTION, *recipe_rows(), REFERENCE, *rows]))


if __name__ == "__main__":
    main()
