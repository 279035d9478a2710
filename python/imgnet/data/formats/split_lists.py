"""Text files that list the images of a split: VOC's ImageSets, Darknet's train.txt, or a data.yaml's."""

from collections.abc import Iterator
from pathlib import Path

from imgnet._native import core
from imgnet.data.formats.annotation import Files, read_lines


def images_in(path: Path, files: Files) -> Iterator[str]:
    for line in filter(None, map(str.strip, read_lines(path))):
        if image := files.image_named(line, path):
            yield image


def read(files: Files) -> dict[str, str | None]:
    """Each image's split, or None for those in no list. Empty where there are no lists."""
    lists = [
        Path(file)
        for file in files.with_suffix(".txt")
        if core.split_in_name(Path(file).stem) and not files.images_for(file)
    ]
    # VOC keeps the lists of its other challenges beside those in Main.
    lists = [path for path in lists if path.parent.name == "Main"] or lists
    splits: dict[str, str | None] = {}
    # trainval.txt holds the validation images too.
    for wanted in ("train", "val", "test"):
        for path in lists:
            if core.split_in_name(path.stem) == wanted:
                listed = set(images_in(files.root / path, files))
                if wanted == "train" or not _all_train(listed, splits):
                    splits |= dict.fromkeys(listed, wanted)
    return dict.fromkeys(files.images) | splits if "train" in splits.values() else splits


def _all_train(listed: set[str], splits: dict[str, str | None]) -> bool:
    """Whether the list only repeats all of the training images, as some exporters write it."""
    return listed == {image for image, split in splits.items() if split == "train"}
