"""fastai's usual recipe, as a whole command: ResNet-18 at 224 pixels, fine-tuned, then saved."""

import argparse
import json
import tempfile
from pathlib import Path

from fastai.vision import all as fastai


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with train and val, and perhaps test")
    parser.add_argument("epochs", type=int)
    arguments = parser.parse_args()

    fastai.set_seed(0)
    # fastai drops a last short batch, so a training set under one batch would never be seen.
    batch_size = 64 if len(fastai.get_image_files(arguments.data / "train")) >= 128 else 8
    loaders = fastai.ImageDataLoaders.from_folder(
        arguments.data, valid="val", item_tfms=fastai.Resize(224), bs=batch_size
    )
    with tempfile.TemporaryDirectory() as out:
        learner = fastai.vision_learner(loaders, "resnet18.tv_in1k", metrics=fastai.accuracy, path=out)
        with learner.no_bar():
            learner.fine_tune(arguments.epochs)
            scores = {"val": {"accuracy": learner.recorder.values[-1][-1]}}
            learner.export()
            if test_files := fastai.get_image_files(arguments.data / "test"):
                _, accuracy = learner.validate(dl=loaders.test_dl(test_files, with_labels=True))
                scores["test"] = {"accuracy": accuracy}
    print(json.dumps(scores))


if __name__ == "__main__":
    main()
