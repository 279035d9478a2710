"""YOLO text labels: a file for each image, and a row for each object."""

import posixpath
from pathlib import Path

from imgnet.data.formats import split_lists, yolo_description
from imgnet.data.formats.annotation import Annotation, BoxLabels, Files, read_lines
from imgnet.data.formats.yolo_description import YAML_SUFFIXES, Description
from imgnet.data.manifest import Box, Label
from imgnet.errors import ImgnetError


def read(files: Files) -> BoxLabels | None:
    if files.chosen is not None and files.chosen.suffix.lower() not in YAML_SUFFIXES:
        return None
    texts = {
        file: files.images_for(file)
        for file in files.with_suffix(".txt")
        if not yolo_description.may_describe(file)
    }
    paired = {file: images for file, images in texts.items() if images}
    if not paired:
        return None
    descriptions = _Descriptions(files)
    labels = BoxLabels("YOLO boxes", ".txt")
    for file, images in paired.items():
        if len(images) > 1:
            labels.faults |= dict.fromkeys(
                images, f"{files.root / file} could be the label of {images[0]} or {images[1]}"
            )
            continue
        description = descriptions.nearest(file, images[0])
        try:
            labels.annotations[images[0]] = read_file(files.root / file, description)
        except ImgnetError as error:
            labels.faults[images[0]] = str(error)
    if not descriptions.all:
        if sum(bool(each.objects) for each in labels.annotations.values()) <= len(labels.faults):
            return None  # captions, or other text
        labels.notes.append("there is no data.yaml or classes.txt, so the classes are named by their numbers")
    yaml = next((each for each in descriptions.all if each.places), None)
    labels.splits = _splits_of(yaml, files) if yaml else split_lists.read(files)
    label_folders = set(map(posixpath.dirname, paired))
    for file in texts.keys() - paired.keys():
        if posixpath.dirname(file) in label_folders and _holds_rows(files.root / file):
            labels.orphans[file] = "a label file with no image of its own"
    _add_backgrounds(labels, files, paired)
    return labels


def _holds_rows(path: Path) -> bool:
    try:
        return bool(read_file(path, None).objects)
    except ImgnetError:
        return False


def _add_backgrounds(labels: BoxLabels, files: Files, paired: dict[str, list[str]]) -> None:
    """A background image needs no file where its neighbours have them, unless a stray label may be its."""
    doubtful = set(map(posixpath.dirname, labels.orphans))
    folders = {(posixpath.dirname(images[0]), posixpath.dirname(file)) for file, images in paired.items()}
    complete = {folder for folder, _ in folders} - {
        folder for folder, beside in folders if beside in doubtful
    }
    for image in files.images:
        if posixpath.dirname(image) in complete and image not in labels.faults:
            labels.annotations.setdefault(image, Annotation())


class _Descriptions:
    def __init__(self, files: Files) -> None:
        found = sorted(
            filter(yolo_description.may_describe, files.labels),
            key=lambda file: (file.count("/"), not file.endswith(YAML_SUFFIXES), Path(file).stem != "data"),
        )
        paths = [
            files.root / file
            for file in found
            if files.chosen is None or not file.lower().endswith(YAML_SUFFIXES)
        ]
        self._root = files.root
        self.all = list(
            filter(
                None,
                map(yolo_description.read, [*([files.chosen.resolve()] if files.chosen else []), *paths]),
            )
        )
        self._by_folder = {each.path.parent: each for each in reversed(self.all)}
        self._chosen = files.chosen is not None

    def nearest(self, *files: str) -> Description | None:
        folders = [folder for file in files for folder in (self._root / file).parents]
        own = max(
            (folder for folder in folders if folder in self._by_folder),
            key=lambda folder: len(folder.parts),
            default=None,
        )
        if own is not None:
            return self._by_folder[own]
        if not self._chosen and (
            other := next((each for each in self.all if each.names != self.all[0].names), None)
        ):
            raise ImgnetError(
                f"{self.all[0].path} and {other.path} list different classes, "
                f"and neither lies above {files[0]}.\nLeave one out with --exclude."
            )
        return self.all[0] if self.all else None


def _splits_of(description: Description, files: Files) -> dict[str, str | None]:
    """An image that is named twice is for training, or else for validation."""
    splits: dict[str, str | None] = {}
    for split in reversed(description.places):
        for place in description.places[split]:
            prefix = f"{place}/".removeprefix(f"{files.root}/")
            inside = (image for image in files.images if image.startswith(prefix))
            splits |= dict.fromkeys(split_lists.images_in(place, files) if place.is_file() else inside, split)
    # A folder that is named for a split serves where the file names none that is there.
    found = set(splits.values())
    for image, own in files.folder_splits.items():
        if image not in splits and (own or "train") in found:
            splits[image] = None
    return splits


def read_file(path: Path, description: Description | None) -> Annotation:
    annotation = Annotation()
    for number, line in enumerate(read_lines(path), 1):
        if not line.strip():
            continue
        try:
            label, *values = map(float, line.replace(",", "." if "." not in line else " ").split())
        except ValueError:
            label, values = 0, []
        if _has_points(values) or (description and description.has_points):
            values = values[:4]
        if (
            len(values) < 4
            or not all(-1 <= value <= 2 for value in values)
            or not (label.is_integer() and label >= 0)
        ):
            raise ImgnetError(
                f"{path}, line {number}: expected a class number, "
                "then centre x, centre y, width and height from 0 to 1"
            )
        if description and label not in description.names:
            raise ImgnetError(
                f"{path}, line {number}: there is no name for class {label:g} in {description.path.name}"
            )
        if len(values) > 5 and len(values) % 2:
            raise ImgnetError(
                f"{path}, line {number}: {len(values)} numbers are neither a box nor an outline"
            )
        annotation.objects.append(
            Label(description.names[int(label)] if description else f"{label:g}", _box_of(values))
        )
    return annotation


def _has_points(values: list[float]) -> bool:
    """Each point is followed by 0, 1 or 2, for how well it is seen."""
    return len(values) % 3 == 1 and 2 in values[6::3] and set(values[6::3]) <= {0, 1, 2}


def _box_of(values: list[float]) -> Box:
    if len(values) > 5:  # an outline; a fifth number alone is a confidence
        return min(values[::2]), min(values[1::2]), max(values[::2]), max(values[1::2])
    x, y, width, height = values[:4]
    return x - width / 2, y - height / 2, x + width / 2, y + height / 2
