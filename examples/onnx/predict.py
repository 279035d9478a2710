"""Runs a model from `imgnet export --with-resize`, with only onnxruntime and Pillow.

python predict.py model.onnx IMAGE...
"""

import json
import sys
from typing import Any

import numpy as np
import onnxruntime
from PIL import Image, ImageOps


class Model:
    def __init__(self, path: str) -> None:
        self.session = onnxruntime.InferenceSession(path)
        metadata = self.session.get_modelmeta().custom_metadata_map
        self.task, self.classes, self.threshold, self.class_thresholds = (
            json.loads(metadata[key]) for key in ("task", "classes", "threshold", "class_thresholds")
        )

    def predict(self, file: str) -> dict[str, Any]:
        with Image.open(file) as image:
            upright = ImageOps.exif_transpose(image).convert("RGBA")
        on_white = Image.alpha_composite(Image.new("RGBA", upright.size, "white"), upright)
        outputs = [
            output.tolist()
            for output in self.session.run(None, {"picture": np.asarray(on_white.convert("RGB"))})
        ]
        answer = {"classify": self.label, "tag": self.tags, "detect": self.objects}[self.task]
        return answer(outputs)

    def objects(self, outputs: list[Any]) -> dict[str, Any]:
        rows = zip(*outputs, strict=True)
        return {
            "objects": [
                {"label": self.classes[label], "confidence": score, "box": box} for box, score, label in rows
            ]
        }

    def tags(self, outputs: list[Any]) -> dict[str, Any]:
        surest_first = sorted(zip(outputs[0], self.classes, strict=True), reverse=True)
        return {
            "tags": [
                tag for share, tag in surest_first if share > self.class_thresholds.get(tag, self.threshold)
            ]
        }

    def label(self, outputs: list[Any]) -> dict[str, Any]:
        shares = dict(zip(self.classes, outputs[0], strict=True))
        favoured = [name for name, threshold in self.class_thresholds.items() if shares[name] > threshold]
        if len(shares) == 2:
            favoured = [self.classes[shares[self.classes[1]] > self.threshold]]
        label = favoured[0] if favoured else max(shares, key=lambda name: shares[name])
        return {"label": label, "confidence": shares[label]}


if __name__ == "__main__":
    model = Model(sys.argv[1])
    for file in sys.argv[2:]:
        print(json.dumps({"path": file} | model.predict(file)))
