"""Writes a valid input for each parser under the given folder."""

import json
import pickle
import sys
from pathlib import Path

import numpy as np
from PIL import Image
from safetensors.numpy import save

exif = Image.Exif()
exif[0x010F], exif[0x0112] = "maker", 6
batch = {"labels": [3], "data": np.zeros((1, 3072), np.uint8)}
coco = {
    "images": [{"id": 1, "file_name": "a.png", "width": 40, "height": 30}],
    "categories": [{"id": 2, "name": "cat"}],
    "annotations": [{"image_id": 1, "category_id": 2, "bbox": [1, 2.5, 9, 9], "iscrowd": 0}],
}
SEEDS = {
    "safetensors": [save({"a": np.ones((2, 3), np.float32), "b": np.ones(0, np.int64)}, {"imgnet": "model"})],
    "exif": [exif.tobytes()[6:], b'<rdf:Description tiff:Orientation="6"/>'],
    "jsonl": [b'{"file_name": "a.png", "labels": ["cat", 2], "size": {"x": 1.5}}\n{"file_name": null}\n'],
    "cells": ["cat dog\n['cat', \"dog\"]\nNA\ncarré|dog;cat\n".encode()],
    "voc": [
        b"<annotation><size><width>40</width><height>30</height></size><object><name>cat</name><bndbox>"
        b"<xmin>1</xmin><ymin>2.5</ymin><xmax>9</xmax><ymax>9</ymax></bndbox></object></annotation>"
    ],
    "yolo": [b"0 0.5 0.5 0.2 0.2\n1 0.1 0.1 0.5 0.1 0.3 0.6\n0 0.5 0.5 0.2 0.2 0.5 0.5 2\n"],
    "yaml": [b"path: ../x\ntrain: [., a.txt]\nval: images/val\nnc: 1\nnames: {0: cat}\nkpt_shape: [1, 3]\n"],
    "coco": [json.dumps(coco).encode()],
    "table": [
        b"file,class,xmin,ymin,xmax,ymax,width,height\na.png,cat,1,2.5,9,9,40,30\n",
        b'id,bbox\na,"[1,2,3,4]"\n',
    ],
    "csv": [b'id;label\r\n"a ""1"".jpg";\'=cat\r\n'],
    "amat": [b"#size: 1 1031\n" + b"0 " * 1023 + b"0.5 2 1 2 3 4 5 6\n"],
    "cifar": [b"\0\3" + bytes(3072), *(b"\xff" + pickle.dumps(batch, protocol) for protocol in (2, 5))],
}
for parser, seeds in SEEDS.items():
    Path(sys.argv[1], parser).mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(seeds):
        Path(sys.argv[1], parser, f"seed-{number}").write_bytes(seed)
