"""The options' one declaration, and the recipes. Neither needs torch."""

import difflib
import json
import os
from importlib.resources import files
from pathlib import Path
from typing import Any

from imgnet import _base
from imgnet.errors import UsageError

DECLARATIONS: dict[str, dict[str, Any]] = json.loads(files("imgnet").joinpath("options.json").read_bytes())
READING_OPTIONS = [name for name, rule in DECLARATIONS.items() if "reads_data" in rule]
RECIPES = Path(__file__).with_name("recipes")


def default_text(rule: dict[str, Any]) -> str:
    return json.dumps(rule["default"]).strip('"')


def recipe_names() -> list[str]:
    return sorted(path.stem for path in RECIPES.glob("*.json"))


def recipe_path(recipe: str | Path) -> Path:
    """The file of a named recipe; a file that exists wins over a name."""
    if Path(recipe).is_file():
        return Path(recipe)
    if str(recipe) in recipe_names():
        return RECIPES / f"{recipe}.json"
    close = difflib.get_close_matches(str(recipe), recipe_names(), n=1)
    hint = f' Did you mean "{close[0]}"?' if close else ""
    raise UsageError(
        f'there is no recipe or file "{recipe}".{hint}\nThe recipes are {", ".join(recipe_names())}.'
    )


def option_layers(
    recipe: str | os.PathLike[str] | None, config: str | os.PathLike[str] | None, options: dict[str, Any]
) -> list[dict[str, Any]]:
    """Each overrides those before it."""
    paths = [None if recipe is None else recipe_path(Path(recipe)), config]
    return [*(_base.read_options(path) for path in paths if path is not None), _base.check_options(options)]
