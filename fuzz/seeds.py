"""Writes a valid input for each parser under the given folder."""

import pickle
import sys
from pathlib import Path

import numpy as np
from PIL import Image
from safetensors.numpy import save

exif = Image.Exif()
exif[0x010F], exif[0x0112] = "maker", 6
batch = {"labels": [3], "data": np.zeros((1, 3072), np.uint8)}
SEEDS = {
    "safetensors": [save({"a": np.ones((2, 3), np.float32), "b": np.ones(0, np.int64)}, {"imgnet": "model"})],
    "exif": [exif.tobytes()[6:]],
    "csv": [b'id;label\r\n"a ""1"".jpg";\'=cat\r\n'],
    "amat": [b"#size: 1 1031\n" + b"0 " * 1023 + b"0.5 2 1 2 3 4 5 6\n"],
    "cifar": [b"\0\3" + bytes(3072), *(b"\xff" + pickle.dumps(batch, protocol) for protocol in (2, 5))],
}
for parser, seeds in SEEDS.items():
    Path(sys.argv[1], parser).mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(seeds):
        Path(sys.argv[1], parser, f"seed-{number}").write_bytes(seed)
