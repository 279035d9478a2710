"""Pascal VOC XML, as labelImg, CVAT and Roboflow write it."""

import math
from pathlib import Path, PureWindowsPath

from lxml import etree

from imgnet.data.formats import split_lists
from imgnet.data.formats.annotation import Annotation, BoxLabels, Files, read_bytes
from imgnet.data.manifest import Box, Label
from imgnet.errors import ImgnetError


def read(files: Files) -> BoxLabels | None:
    labels, unpaired = BoxLabels("VOC boxes", ".xml"), []
    for file in files.with_suffix(".xml") if files.chosen is None else ():
        images = files.images_for(file)
        try:
            annotation = read_file(files.root / file)
        except ImgnetError as error:
            (labels.faults if images else labels.orphans).update(dict.fromkeys(images or [file], str(error)))
            continue
        if annotation is not None and len(images) == 1:
            labels.annotations[images[0]] = annotation
        elif annotation is not None:
            unpaired.append((file, annotation, images))
    for file, annotation, beside in unpaired:
        name = annotation.filename or file
        images = (
            beside
            or files.images_for(f"{Path(file).parent}/{name}".removeprefix("./"))
            or files.images_called(file)
            or files.images_called(name)
        )
        images = [image for image in images if len(images) == 1 or Path(image).name == name]
        if len(images) == 1 and images[0] not in labels.annotations:
            labels.annotations[images[0]] = annotation
        else:
            labels.orphans[file] = "a label file with no image of its own"
    if not labels.annotations and not labels.faults:
        return None
    labels.splits = split_lists.read(files)
    return labels


def read_file(path: Path) -> Annotation | None:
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
    objects = [
        Label(_name(item, path), _box(place, item, path), _text(item, "difficult").lower() in ("1", "true"))
        for item in root.findall("object")
        for place in item.findall("bndbox") or [item]
    ]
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


def _box(place: etree._Element, item: etree._Element, path: Path) -> Box:
    def side(tag: str) -> float:
        if (number := _number(place, tag)) is not None:
            return number
        raise ImgnetError(f"{path}, line {item.sourceline}: an <object> has no number in <bndbox><{tag}>")

    return side("xmin"), side("ymin"), side("xmax"), side("ymax")
