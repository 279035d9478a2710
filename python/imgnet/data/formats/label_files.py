"""Finds the box labels in a folder, and pairs them with its images."""

import os
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from imgnet._native import core
from imgnet.data.formats import voc, yolo
from imgnet.data.formats.annotation import Annotation
from imgnet.errors import ImgnetError

# Images and labels that differ only by these folders belong together.
KIND_FOLDERS = {
    "images",
    "image",
    "imgs",
    "img",
    "jpegimages",
    "annotations",
    "annotation",
    "labels",
    "label",
    "xml",
    "xmls",
}
Key = tuple[tuple[str, ...], str]


@dataclass
class Labels:
    """All paths begin with the folder's."""

    images: list[Path]
    annotations: dict[Path, Annotation] = field(default_factory=dict)  # by image
    faults: dict[Path, str] = field(default_factory=dict)  # by image, or by label file if it has no image
    description: yolo.Description | None = None


def find(folder: Path, chosen: Path | None = None) -> Labels | None:
    """None where there are no box labels. `chosen` is a data.yaml that the user named."""
    files = _other_files(folder)
    xml = [file for file in files if file.suffix.lower() == ".xml"]
    texts = [file for file in files if file.suffix.lower() == ".txt" and not yolo.may_describe(file)]
    if not xml and not (texts and any(map(yolo.may_describe, files))):
        return None
    labels = Labels([folder / file for file in core.find_images(folder)])
    by_key: dict[Key, list[Path]] = defaultdict(list)
    for image in labels.images:
        by_key[_key(image, image.stem)].append(image)
    if chosen is None:
        _pair_voc(labels, xml, by_key)
    if not labels.annotations and any(_key(file, file.stem) in by_key for file in texts):
        candidates = [chosen] if chosen else filter(yolo.may_describe, files)
        if description := next(filter(None, map(yolo.read_description, candidates)), None):
            labels = Labels(labels.images, description=description)
            _pair_yolo(labels, texts, by_key, description.names)
    return labels if labels.annotations or not labels.faults.keys().isdisjoint(labels.images) else None


def _other_files(folder: Path) -> list[Path]:
    """Those that could hold labels, the shallowest first."""
    found, visited = [], set()
    for parent, folders, names in os.walk(folder, followlinks=True):
        if (place := os.path.realpath(parent)) in visited:
            folders.clear()
            continue
        visited.add(place)
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__MACOSX")))
        wanted = (".xml", ".txt", ".names", *yolo.YAML_SUFFIXES)
        found += [Path(parent, name) for name in names if name.lower().endswith(wanted) and name[0] != "."]
    return sorted(found, key=lambda file: (len(file.parts), file.stem != "data", file))


def _key(file: Path, stem: str) -> Key:
    return tuple(
        part for part in map(str.casefold, file.parent.parts) if part not in KIND_FOLDERS
    ), stem.casefold()


def _pair_voc(labels: Labels, files: list[Path], by_key: dict[Key, list[Path]]) -> None:
    unpaired = []
    for file in files:
        images = by_key.get(_key(file, file.stem), [])
        try:
            annotation = voc.read(file)
        except ImgnetError as error:
            labels.faults |= dict.fromkeys(images or [file], str(error))
            continue
        if annotation is not None and len(images) == 1:
            labels.annotations[images[0]] = annotation
        elif annotation is not None:
            unpaired.append((file, annotation, images))
    by_name: dict[str, list[Path]] = defaultdict(list)
    for image in labels.images:
        by_name[image.stem.casefold()].append(image)
    for file, annotation, beside in unpaired:
        named = Path(annotation.filename or file.name)
        images = (
            beside
            or by_key.get(_key(file, named.stem))
            or by_name.get(file.stem.casefold())
            or by_name[named.stem.casefold()]
        )
        images = [image for image in images if len(images) == 1 or image.name == named.name]
        if len(images) == 1 and images[0] not in labels.annotations:
            labels.annotations[images[0]] = annotation
        else:
            labels.faults[file] = "a label file with no image of its own"


def _pair_yolo(
    labels: Labels, files: list[Path], by_key: dict[Key, list[Path]], names: dict[int, str]
) -> None:
    label_folders = {file.parent for file in files if _key(file, file.stem) in by_key}
    for file in files:
        images = by_key.get(_key(file, file.stem), [])
        if len(images) != 1:
            if file.parent in label_folders and not file.name.lower().startswith("readme"):
                labels.faults |= dict.fromkeys([file, *images], "a label file with no image of its own")
            continue
        try:
            labels.annotations[images[0]] = yolo.read(file, names)
        except ImgnetError as error:
            labels.faults[images[0]] = str(error)
    # In this format a background image needs no file, where its neighbours have them.
    labelled_folders = {image.parent for image in labels.annotations}
    for image in labels.images:
        if image.parent in labelled_folders and image not in labels.faults:
            labels.annotations.setdefault(image, Annotation())
