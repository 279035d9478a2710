"""Pascal VOC XML, as labelImg, CVAT and Roboflow write it."""

import math
from pathlib import Path, PureWindowsPath

from lxml import etree

from imgnet.data.formats.annotation import Annotation, Box, read_bytes
from imgnet.errors import ImgnetError


def read(path: Path) -> Annotation | None:
    """None for XML of another kind."""
    parser = etree.XMLParser(resolve_entities=False, no_network=True, remove_comments=True)
    try:
        root = etree.fromstring(read_bytes(path).lstrip(), parser)
    except etree.XMLSyntaxError as error:
        raise ImgnetError(f"{path} is not valid XML: {error.msg}") from None
    for element in root.iter(etree.Element):
        element.tag = element.tag.rpartition("}")[2].lower()
    if root.tag != "annotation":
        return None
    objects = [(_name(item, path), _box(item, path)) for item in root.findall("object")]
    size = _number(root, "size/width") or 0, _number(root, "size/height") or 0
    return Annotation(objects, True, size, PureWindowsPath(_text(root, "filename")).name)


def _text(parent: etree._Element, tag: str) -> str:
    return (parent.findtext(tag) or "").strip()


def _number(parent: etree._Element, tag: str) -> float | None:
    try:
        number = float(_text(parent, tag).replace(",", "."))
    except ValueError:
        return None
    return number if math.isfinite(number) else None


def _name(item: etree._Element, path: Path) -> str:
    if name := _text(item, "name"):
        return name
    raise ImgnetError(f"{path}, line {item.sourceline}: an <object> has no <name>")


def _box(item: etree._Element, path: Path) -> Box:
    def side(tag: str) -> float:
        if (number := _number(item, f"bndbox/{tag}")) is not None:
            return number
        raise ImgnetError(f"{path}, line {item.sourceline}: an <object> has no number in <bndbox><{tag}>")

    return side("xmin"), side("ymin"), side("xmax"), side("ymax")
