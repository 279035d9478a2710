"""What tests/released/0.3.0 was made from.

Large tensor files are kept as NAME.json: the metadata and the tensors' names and shapes as 0.3.0 wrote them.
Their values come from a seed, by NumPy's legacy generator, whose numbers never change.
"""

import json
import shutil
import zlib
from pathlib import Path

import numpy as np
from helpers import voc_text
from PIL import Image
from safetensors.numpy import save_file


def seeded_tensor(name, shape, dtype):
    random = np.random.RandomState(zlib.crc32(name.removeprefix("kept/").removeprefix("model/").encode()))
    if "variance/" in name:
        values = random.uniform(0.01, 0.02, shape)
    elif name.endswith(("running_var", "slope")) or (name.endswith("weight") and len(shape) == 1):
        values = random.uniform(0.8, 1.2, shape)
    elif len(shape) > 1 and "momentum/" not in name:
        values = random.uniform(-2, 2, shape) / np.sqrt(np.prod(shape[1:]))
    else:
        values = random.uniform(-0.1, 0.1, shape) * (0.01 if "momentum/" in name else 1)
    return np.asarray(values, dtype)


def copy_run(source, target):
    shutil.copytree(source, target)
    for outline in Path(target).glob("*.safetensors.json"):
        content = json.loads(outline.read_text())
        tensors = {name: seeded_tensor(name, *form) for name, form in content["seeded"].items()}
        tensors |= {name: np.array(*form) for name, form in content["stored"].items()}
        save_file(tensors, outline.with_suffix(""), content["metadata"])
        outline.unlink()


def write_data(folder, side, boxes):
    """Six people's photos. The test split has copies of training images, which 0.3.0 trained on."""
    files = []
    for number in range(28):
        name = ("cat", "dog", "fox")[number % 24 % 3]
        files.append(Path(folder, "train" if number < 24 else "test", name, f"p{number // 4}_{number}.png"))
        coarse = np.random.RandomState(number % 26).randint(0, 256, (8, 8, 3)).astype(np.uint8)
        files[-1].parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(coarse.repeat(side // 8, 0).repeat(side // 8, 1)).save(files[-1])
        if boxes:
            objects = [(name, (4 + number, 8, side - 8, side - 4)), ("ant", (0, 0, 6, 6))]
            files[-1].with_suffix(".xml").write_text(
                voc_text(objects[: 2 - number % 2] * (number != 5), side, side)
            )
    return files[::7]
