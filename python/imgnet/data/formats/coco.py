"""COCO's JSON: one file with the images, the categories and the boxes of a split."""

import json
import math
from pathlib import Path
from typing import Any

from imgnet._native import core
from imgnet.data.formats.annotation import Annotation, BoxLabels, Files, read_bytes
from imgnet.data.manifest import Label
from imgnet.errors import ImgnetError

MAX_BYTES = 1 << 30


def read(files: Files) -> BoxLabels | None:
    labels = BoxLabels("COCO boxes", ".json")
    # Key points and captions come in files of their own, for the same images.
    for path in sorted(files.sources(".json"), key=lambda path: "instances" not in path.name):
        split = core.split_of_file_name(path)
        for annotation in read_file(path):
            image = files.image_named(annotation.filename, path)
            if image is None:
                labels.orphans[annotation.filename] = f"in {path}, but there is no such image"
            elif labels.annotations.setdefault(image, annotation) is annotation and split:
                labels.splits[image] = split
    return labels if labels.annotations else None


def read_file(path: Path) -> list[Annotation]:
    """Empty for JSON of another kind, and for a split whose boxes are kept secret."""
    content = read_bytes(path, MAX_BYTES)
    if not all(
        word.encode() in content.replace(b"\0", b"") for word in ('"annotations"', '"images"', '"bbox"')
    ):
        return []
    try:
        return _annotations_in(json.loads(content))
    except (ValueError, RecursionError, OverflowError) as error:
        raise ImgnetError(f"{path} is not valid COCO JSON: {error}") from None
    except (LookupError, TypeError, AttributeError) as error:
        raise ImgnetError(
            f"{path} is not valid COCO JSON: it lacks a part, or refers to one that it lacks ({error})"
        ) from None


def _annotations_in(coco: Any) -> list[Annotation]:
    names = {str(category["id"]): _text(category["name"]) for category in coco["categories"]}
    images = {
        str(image["id"]): Annotation(
            [],
            True,
            (_number(image.get("width") or 0), _number(image.get("height") or 0)),
            _text(image["file_name"]),
        )
        for image in coco["images"]
    }
    if len(images) < len(coco["images"]):
        raise ValueError("two images have one id")
    for item in coco["annotations"]:
        x, y, width, height = map(_number, item["bbox"])
        crowd = item.get("iscrowd") in (1, "1")
        images[str(item["image_id"])].objects.append(
            Label(names[str(item["category_id"])], (x, y, x + width, y + height), crowd)
        )
    return list(images.values())


def _text(value: object) -> str:
    if not isinstance(value, str | int) or not str(value).strip():
        raise ValueError(f"{value!r} is no name")
    return str(value).strip().encode().decode()


def _number(value: Any) -> float:
    if not math.isfinite(number := float(value)):
        raise ValueError(f"{value} is no size")
    return number
