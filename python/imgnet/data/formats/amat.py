"""BabyAI's `.amat` text files: a row holds 32 x 32 pixels from 0 to 1, x major, then seven labels."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from imgnet.errors import ImgnetError

SIDE = 32
PIXELS = SIDE * SIDE
LABELS = ("class", "grey", "x", "y", "angle", "area", "elongation")
COLUMNS = PIXELS + len(LABELS)
FILE_NAMES = {"train": "train.amat", "val": "valid.amat", "test": "test.amat"}


def find_splits(folder: Path) -> dict[str, Path]:
    found: dict[str, Path] = {}
    for path in sorted(folder.glob("[!.]*.[aA][mM][aA][tT]")):
        name = path.name.lower()
        split = next(
            (split for split, end in FILE_NAMES.items() if name.endswith((end, f"{split}.amat"))), None
        )
        if split in found:
            raise ImgnetError(
                f"{folder} has two {split} files, {found[split].name} and {path.name}.\nKeep one there."
            )
        if split:
            found[split] = path
    return found


def read(path: Path) -> tuple[NDArray[np.uint8], NDArray[np.int64]]:
    """N x 32 x 32 images, and N rows of `LABELS`."""
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise ImgnetError(f"{path} is not UTF-8 or ASCII text.\nSave it as UTF-8.") from None
    lines = {
        number: line for number, line in enumerate(text.splitlines(), 1) if line.strip()[:1] not in ("", "#")
    }
    if not lines:
        raise ImgnetError(f"{path} has no rows.")
    table = _parse(list(lines.values()))
    if table is None:
        number = next(number for number, line in lines.items() if _parse([line]) is None)
        raise ImgnetError(
            f"{path}, line {number}, is not {PIXELS} pixels from 0 to 1, a class from 0 to 2"
            f" and six more numbers (it has {len(lines[number].split())} fields parted by spaces)."
        )
    images = np.rint(table[:, :PIXELS] * 255).astype(np.uint8).reshape(-1, SIDE, SIDE).transpose(0, 2, 1)
    return images, table[:, PIXELS:].astype(np.int64)


def read_labelled(path: Path) -> tuple[NDArray[np.uint8], NDArray[np.int64]]:
    images, labels = read(path)
    return images, labels[:, 0]


def write(path: Path, images: NDArray[np.uint8], labels: NDArray[np.int64]) -> None:
    """Pixels are written to two decimals, as in the original files."""
    words = np.array([f"{value / 255:.2f} " for value in range(256)], "S5")
    with path.open("wb") as file:
        file.write(f"#size: {len(images)} {COLUMNS}\n".encode())
        for pixels, row in zip(words[images.transpose(0, 2, 1)], labels.tolist(), strict=True):
            file.write(pixels.tobytes() + " ".join(map(str, row)).encode() + b"\n")


def _parse(lines: list[str]) -> NDArray[np.float64] | None:
    try:
        table = np.loadtxt(lines, ndmin=2)
    except ValueError:
        return None
    if table.shape[1] != COLUMNS or not np.isfinite(table).all():
        return None
    pixels = table[:, :PIXELS]
    return (
        table
        if pixels.min() >= 0 and pixels.max() <= 1 and np.isin(table[:, PIXELS], (0, 1, 2)).all()
        else None
    )
