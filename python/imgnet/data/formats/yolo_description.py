"""Ultralytics' data.yaml, and the plain lists of class names that other tools write."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from imgnet.data.formats.annotation import read_bytes, read_lines
from imgnet.errors import ImgnetError

YAML_SUFFIXES = (".yaml", ".yml")
# labelImg's, Roboflow's and others', with a name on each line. Darknet's end in .names.
NAME_LISTS = ("classes.txt", "_darknet.labels", "_classes.txt", "class_names.txt")
MAX_CLASSES = 1_000_000


@dataclass
class Description:
    path: Path
    names: dict[int, str]
    places: dict[str, list[Path]] = field(default_factory=dict)  # by split: folders, and lists of images
    has_points: bool = False  # a row's box is followed by key points


def may_describe(file: str) -> bool:
    name = Path(file).name.lower()
    return name in NAME_LISTS or name.endswith((".names", *YAML_SUFFIXES))


def read(path: Path) -> Description | None:
    """None for YAML of another kind."""
    if path.suffix.lower() not in YAML_SUFFIXES:
        # A class's number is that of its line, so a blank one counts.
        return Description(
            path, {number: line.strip() for number, line in enumerate(read_lines(path)) if line.strip()}
        )
    try:
        # Every value stays text: the classes "no", "on" and "01" are names.
        content = yaml.load(read_bytes(path), yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        raise ImgnetError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from None
    fields = {key.lower(): value for key, value in content.items()} if isinstance(content, dict) else {}
    # A net's own YAML has nc too, but no images.
    if "names" not in fields and not fields.keys() >= {"nc", "train"}:
        if path.stem.lower() == "data":
            raise ImgnetError(f"{path} has no names, the list of its classes")
        return None
    base = fields["path"] if isinstance(fields.get("path"), str) else ""
    places = {}
    for split, keys in {"train": ["train"], "val": ["val", "valid", "validation"], "test": ["test"]}.items():
        given: object = next(
            (fields[key] for key in keys if fields.get(key) not in (None, "", "null", "~")), []
        )
        named = [place for place in (given if isinstance(given, list) else [given]) if isinstance(place, str)]
        if named:
            places[split] = [found for place in named if (found := _locate(path.parent, base, place))]
    return Description(path, _names(fields, path), places, "kpt_shape" in fields)


def data_folder(path: Path) -> Path:
    """The folder that holds all that a data.yaml names, and the labels beside its images."""
    description = read(path)
    places = [place for some in (description.places.values() if description else ()) for place in some]
    folders = [place.parent if place.is_file() else place for place in places]
    folders = [
        Path(*folder.parts[: len(folder.parts) - 1 - folder.parts[::-1].index("images")])
        if "images" in folder.parts
        else folder
        for folder in folders
    ]
    own = path.parent.resolve()
    return (
        path.parent
        if all(place.is_relative_to(own) for place in places)
        else Path(os.path.commonpath(folders))
    )


def _names(fields: dict[str, Any], path: Path) -> dict[int, str]:
    listed, count = fields.get("names"), str(fields.get("nc"))
    if "names" not in fields and count.isdecimal() and len(count) < 8 and int(count) <= MAX_CLASSES:
        listed = [f"class_{number}" for number in range(int(count))]
    numbered = dict(enumerate(listed)) if isinstance(listed, list) else listed
    if not isinstance(numbered, dict) or not all(
        str(number).isdecimal() and len(str(number)) < 8 and isinstance(name, str) and name.strip()
        for number, name in numbered.items()
    ):
        raise ImgnetError(f"{path}: names must be a list of class names, or map numbers to them")
    return {int(number): name.strip() for number, name in numbered.items()}


def _locate(folder: Path, base: str, place: str) -> Path | None:
    """Such paths are often another machine's, or have a ../ too many, so nearer places are tried too."""
    base, place = base.replace("\\", "/"), place.replace("\\", "/")
    whole = [part for part in f"{base}/{place}".split("/") if part not in ("", ".", "..")]
    ends = [folder.joinpath(*whole[i:]) for i in range(len(whole))]
    as_written = folder / base / place
    tries = [*ends, as_written] if not base or Path(base).is_absolute() else [as_written, *ends]
    # Unlike Path.exists, this takes a name that is too long, or a folder that is shut, as not there.
    found = next(filter(os.path.exists, tries), None)
    return found and Path(os.path.normpath(folder.resolve() / os.path.relpath(found, folder)))
