"""The code against docs/architecture.md."""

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
