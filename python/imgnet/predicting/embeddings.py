"""A file of images' embeddings."""

import io
import zipfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from imgnet import _base
from imgnet._native import core
from imgnet.errors import ImgnetError
from imgnet.own_files import MARK, check_replaceable
from imgnet.predicting.model import Model, read_for
from imgnet.progress import Reporter


def write_embeddings(model: Model, paths: Sequence[Path], out: Path, reporter: Reporter) -> bool:
    """Writes NumPy's .npz, with `paths` and `embeddings`. Returns whether every image could be read."""
    if not out.parent.is_dir():
        raise ImgnetError(f"cannot write {out}: there is no folder {out.parent}.")
    check_replaceable(out, "a file of embeddings", _is_own)
    files, all_read = core.images_at(paths, reporter)
    names, rows = [], [model.embed([])]
    for start in range(0, len(files), model.engine.chunk_size):
        chunk = files[start : start + model.engine.chunk_size]
        pixels, errors = read_for(model, chunk)
        for error in filter(None, errors):
            reporter.message(f"error: {error}")
        there = [i for i, error in enumerate(errors) if not error]
        names += [str(chunk[i]) for i in there]
        rows.append(model.embed(pixels[i].numpy() for i in there))
    encoded = io.BytesIO()
    np.savez(encoded, paths=np.array(names, str), embeddings=np.concatenate(rows))
    with zipfile.ZipFile(encoded, "a") as archive:
        archive.comment = MARK.encode()
    _base.replace_file(out, encoded.getvalue())
    return all_read and len(names) == len(files)


def _is_own(path: Path) -> bool:
    with zipfile.ZipFile(path) as archive:
        return archive.comment == MARK.encode()
