"""Box labels of any format, as manifests."""

from pathlib import Path

from imgnet.data.formats import box_tables, coco, voc, yolo
from imgnet.data.formats.annotation import Annotation, BoxLabels, Files
from imgnet.data.images import stored_layout
from imgnet.data.manifest import Entry, Label, Manifest
from imgnet.errors import ImgnetError

READERS = (voc.read, yolo.read, coco.read, box_tables.read)
# Two formats' boxes are the same if their sides differ by less, as a share of the image's.
SAME_BOX = 0.03


def read_boxes(root: Path, images: list[str], label_files: list[str], chosen: Path | None) -> list[Manifest]:
    """One for each format that says something of its own. Data sets often come in several that agree."""
    files = Files(root, images, label_files, chosen)
    found, faults = [], []
    for read in READERS:
        try:
            if labels := read(files):
                found.append((labels.suffix, _manifest_of(labels, files)))
        except ImgnetError as fault:
            faults.append(fault)
    if faults and not found:
        raise faults[0]
    distinct: list[Manifest] = []
    for suffix, manifest in sorted(found, key=lambda item: item[1].unexplained):
        manifest.selector += "".join(f" --exclude '*{other}'" for other, _ in found if other != suffix)
        if not any(_repeats(manifest, earlier) for earlier in distinct):
            distinct.append(manifest)
    return distinct


def _repeats(manifest: Manifest, earlier: Manifest) -> bool:
    """Whether nearly all of its images have the same boxes there, whatever their classes are called."""
    known = {entry.path: entry.labels for entry in earlier.entries}

    def is_known(entry: Entry) -> bool:
        others = [label.box for label in known.get(entry.path, [])]
        return all(
            any(max(abs(a - b) for a, b in zip(label.box, box, strict=True)) < SAME_BOX for box in others)
            for label in entry.labels
        )

    return sum(map(is_known, manifest.entries)) >= 0.9 * len(manifest.entries)


def _manifest_of(labels: BoxLabels, files: Files) -> Manifest:
    manifest = Manifest(labels.layout, "--task detect", "detect", notes=labels.notes)
    manifest.skipped = {str(files.root / file): reason for file, reason in labels.orphans.items()}
    unsplit, unlabelled_tests, unsure = [], 0, 0
    for image in files.images:
        split = labels.splits.get(image, files.folder_splits[image] or "train")
        path, annotation = str(files.root / image), labels.annotations.get(image)
        if split is None:
            unsplit.append(image)
        elif image in labels.faults:
            manifest.skipped[path] = labels.faults[image]
        elif annotation is None:
            manifest.skipped[path] = "no label file"
            unlabelled_tests += split == "test"
            manifest.unexplained += split != "test"
        else:
            objects, frame_is_sure = _upright_objects(annotation, Path(path))
            unsure += not frame_is_sure
            if len(objects) < len(annotation.objects):
                manifest.skipped[path] = f"{'a' if objects else 'its'} box is empty, or lies outside it"
            if objects or not annotation.objects:
                manifest.entries.append(Entry(image, objects, split))
    _check_losses(labels, files, manifest)
    background = sum(not entry.labels for entry in manifest.entries)
    if unsplit:
        manifest.notes.append(f"left out {len(unsplit)} images that belong to no split, such as {unsplit[0]}")
    if unlabelled_tests:
        manifest.notes.append(f"left out {unlabelled_tests} test images, which have no labels")
    if background:
        manifest.notes.append(f"{background} images have no object, and count as background")
    if unsure:
        manifest.warnings.append(
            f"{unsure} photos are turned by their EXIF orientation, and their labels' size cannot show "
            "whether the boxes were drawn before or after that; they are taken to be on the upright photos"
        )
    return manifest


def _check_losses(labels: BoxLabels, files: Files, manifest: Manifest) -> None:
    usable, faults = len(manifest.entries), list(labels.faults.values())
    if not usable or len(faults) > max(10, usable / 10):
        cause = f"The first fault: {faults[0]}." if faults else "Every box is empty."
        raise ImgnetError(
            f"only {usable} of the {len(files.images)} images in {files.root} have a usable label.\n{cause}"
        )
    if min(len(labels.orphans), manifest.unexplained) > max(1, usable / 20):
        bare = next(path for path, reason in manifest.skipped.items() if reason == "no label file")
        raise ImgnetError(
            f"{len(labels.orphans)} labels match no image, such as {min(labels.orphans)}, "
            f"while {manifest.unexplained} images have no label, such as {bare}.\n"
            "Give each label file its image's name, or leave those images out with --exclude."
        )


def _upright_objects(annotation: Annotation, image: Path) -> tuple[list[Label], bool]:
    """With ordered corners, as shares of the upright image's sides, clipped to it, and without empty ones."""
    in_pixels = annotation.in_pixels and annotation.objects
    width, height, orientation, sure = _frame(annotation, image) if in_pixels else (1, 1, 1, True)
    objects = []
    for name, (x0, y0, x1, y1), ignored in annotation.objects:
        xs, ys = [x0 / width, x1 / width], [y0 / height, y1 / height]
        if orientation >= 5:
            xs = [1 - x for x in xs] if orientation in (7, 8) else xs
            ys = [1 - y for y in ys] if orientation in (6, 7) else ys
            xs, ys = ys, xs
        left, right, top, bottom = (min(max(side, 0), 1) for side in (*sorted(xs), *sorted(ys)))
        if right > left and bottom > top:
            objects.append(Label(name, (left, top, right, bottom), ignored))
    return objects, sure


def _frame(annotation: Annotation, image: Path) -> tuple[float, float, int, bool]:
    """The size that the corners refer to, the EXIF orientation that they still need, and if that is sure."""
    width, height, orientation = stored_layout(image)

    def declared_as(across: int, down: int) -> bool:
        """Whether the label's size is that, or that resized."""
        return (
            min(annotation.size) > 0
            and abs(annotation.size[0] * down / (annotation.size[1] * across) - 1) < 0.01
        )

    upright = (height, width) if orientation >= 5 else (width, height)
    sure = orientation == 1 or declared_as(*upright) != declared_as(width, height)
    if declared_as(*upright):
        return *annotation.size, 1, sure
    return (*annotation.size, orientation, sure) if declared_as(width, height) else (*upright, 1, sure)
