"""The code against docs/architecture.md."""

import ast
import graphlib
import json
import re
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_each_folder_uses_only_those_listed_above_it():
    rows = re.findall(r"^\| (`\w+/`[^|]*)\|", (ROOT / "docs/architecture.md").read_text(), re.MULTILINE)
    levels = {folder: level for level, row in enumerate(rows) for folder in re.findall(r"\w+", row)}
    for folder in (ROOT / "csrc").iterdir():
        for file in [*folder.rglob("*.h"), *folder.rglob("*.cpp")]:
            for used in set(re.findall(r'#include "(\w+)/', file.read_text())) - {folder.name}:
                assert levels[used] < levels[folder.name], f"{file} uses {used}/"


def test_the_package_has_no_import_circle():
    package = ROOT / "python"
    files = {
        ".".join(file.relative_to(package).with_suffix("").parts).removesuffix(".__init__"): file
        for file in package.rglob("*.py")
    }
    uses = {name: set() for name in files}
    for name, file in files.items():
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.ImportFrom):
                # What a package's own file holds is used only where no module of that name is meant.
                uses[name] |= {
                    whole if (whole := f"{node.module}.{each.name}") in files else node.module
                    for each in node.names
                }
    # The top of the package only hands its modules on, lazily.
    order = graphlib.TopologicalSorter(
        {name: used - {"imgnet"} for name, used in uses.items()}
    ).static_order()
    assert set(files) <= set(order)


def test_only_the_registry_and_the_tasks_know_models_and_tasks_by_name():
    options = json.loads((ROOT / "python/imgnet/options.json").read_text())
    names = "|".join(
        name for option in ("model", "task") for name in options[option]["choices"] if name != "auto"
    )
    tests = re.compile(rf'[=!]= "({names})"|dynamic_(pointer_)?cast<\w+[&*>]')
    for file in [*(ROOT / "csrc").rglob("*.cpp"), *(ROOT / "python").rglob("*.py")]:
        assert file.name == "model_file.cpp" or not tests.search(file.read_text()), file
