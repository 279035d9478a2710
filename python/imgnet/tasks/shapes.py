"""BabyAI Shapes, drawn anew by the rules of the LISA lab's `shapeset2_1cspo_2_3`."""

from pathlib import Path

from imgnet.cache import place_for, whole_folder
from imgnet.errors import UsageError
from imgnet.formats import amat, folders
from imgnet.progress import Reporter
from imgnet.tasks.shape_drawing import CLASSES, generate

__all__ = ["CLASSES", "fetch", "generate", "write"]

CLASSIC_COUNT = 20_000


def fetch(reporter: Reporter) -> Path:
    folder = place_for("drawn", "shapes-1", reporter)  # the number changes when the drawing does
    if not folder.is_dir():
        with whole_folder(folder) as partial:
            write(partial, reporter, form="amat")
    return folder


def write(
    folder: Path, reporter: Reporter, count: int = CLASSIC_COUNT, seed: int = 0, form: str = "folders"
) -> None:
    """Half are for training, and a quarter each for validation and test."""
    if form not in ("folders", "amat"):
        raise UsageError(f'the format must be folders or amat, not "{form}".')
    reporter.message(f"drawing {count} shapes")
    images, labels = generate(count, seed)
    held = count // 4
    parts = {
        "train": slice(count - 2 * held),
        "val": slice(count - 2 * held, count - held),
        "test": slice(count - held, count),
    }
    for split, part in parts.items():
        if form == "folders":
            folders.write(folder, {split: (images[part], labels[part, 0])}, CLASSES)
        elif len(images[part]):
            amat.write(folder / amat.FILE_NAMES[split], images[part], labels[part])
