"""YOLO text labels, and the file that names their classes."""

from dataclasses import dataclass
from pathlib import Path

import yaml

from imgnet.data.formats.annotation import Annotation, read_bytes, read_lines
from imgnet.errors import ImgnetError

# labelImg's and CVAT's, with a name on each line.
NAME_LISTS = ("classes.txt", "obj.names")
YAML_SUFFIXES = (".yaml", ".yml")


@dataclass
class Description:
    names: dict[int, str]
    splits: dict[Path, str]  # by folder


def may_describe(path: Path) -> bool:
    return path.suffix.lower() in YAML_SUFFIXES or path.name.lower() in NAME_LISTS


def read_description(path: Path) -> Description | None:
    """None for YAML of another kind."""
    if path.name.lower() in NAME_LISTS:
        return Description(dict(enumerate(filter(None, map(str.strip, read_lines(path))))), {})
    try:
        # Every value stays text: the classes "no", "on" and "01" are names.
        content = yaml.load(read_bytes(path), yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        raise ImgnetError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from None
    fields = {key.lower(): value for key, value in content.items()} if isinstance(content, dict) else {}
    if "names" not in fields:
        if path.stem.lower() == "data":
            raise ImgnetError(f"{path} has no names, the list of its classes")
        return None
    listed = fields["names"]
    numbered = dict(enumerate(listed)) if isinstance(listed, list) else listed
    if not isinstance(numbered, dict) or not all(
        str(number).isdecimal() and isinstance(name, str) and name.strip()
        for number, name in numbered.items()
    ):
        raise ImgnetError(f"{path}: names must be a list of class names, or map numbers to them")
    splits = {
        folder: split
        for split in ("test", "val", "train")  # a folder that is named twice is for training
        for place in (fields[split] if isinstance(fields.get(split), list) else [fields.get(split)])
        if isinstance(place, str) and place and (folder := _folder(path.parent, place))
    }
    return Description({int(number): name.strip() for number, name in numbered.items()}, splits)


def _folder(root: Path, place: str) -> Path | None:
    """Such paths are often another machine's, or have a ../ too many: their longest end that exists."""
    parts = [part for part in place.replace("\\", "/").split("/") if part not in ("", "..")]
    return next((found for i in range(len(parts)) if (found := root.joinpath(*parts[i:])).is_dir()), None)


def read(path: Path, names: dict[int, str]) -> Annotation:
    annotation = Annotation()
    for number, line in enumerate(read_lines(path), 1):
        if not line.strip():
            continue
        try:
            label, *values = map(float, line.replace(",", "." if "." not in line else " ").split())
        except ValueError:
            label, values = 0, []
        if len(values) < 4 or not all(-1 <= value <= 2 for value in values):
            raise ImgnetError(
                f"{path}, line {number}: expected a class number, "
                "then centre x, centre y, width and height from 0 to 1"
            )
        if label not in names:
            raise ImgnetError(f"{path}, line {number}: there is no name for class {label:g}")
        if len(values) <= 5:  # a fifth is a confidence
            x, y, width, height = values[:4]
            box = x - width / 2, y - height / 2, x + width / 2, y + height / 2
        elif len(values) % 2 == 0:  # an outline
            box = min(values[::2]), min(values[1::2]), max(values[::2]), max(values[1::2])
        else:
            raise ImgnetError(
                f"{path}, line {number}: {len(values)} numbers are neither a box nor an outline"
            )
        annotation.objects.append((names[int(label)], box))
    return annotation
