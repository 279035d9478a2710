"""The multi-label recipe of fastai's vision tutorial, as a whole command, on the split of an imgnet run."""

import argparse
import json
import tempfile
from pathlib import Path

import pandas as pd
from fastai.vision import all as fastai


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("split", type=Path, help="the split.csv of a run with a test split")
    parser.add_argument("--weights", default="resnet50.a1_in1k")
    arguments = parser.parse_args()

    fastai.set_seed(0)
    rows = pd.read_csv(arguments.split, keep_default_na=False)
    rows["is_test"] = rows["split"] == "test"
    loaders = fastai.ImageDataLoaders.from_df(
        rows,
        Path("/"),  # its paths are absolute
        fn_col="path",
        label_col="label",
        label_delim=";",
        valid_col="is_test",
        item_tfms=fastai.Resize(460),
        batch_tfms=fastai.aug_transforms(size=224),
    )
    with tempfile.TemporaryDirectory() as out:
        metrics = [fastai.APScoreMulti(), fastai.F1ScoreMulti()]
        learner = fastai.vision_learner(loaders, arguments.weights, metrics=metrics, path=out)
        with learner.no_bar():
            learner.fine_tune(2, 3e-2)
        scores = dict(zip(("map", "f1"), learner.recorder.values[-1][-2:], strict=True))
        learner.export()
    print(json.dumps({"test": scores}))


if __name__ == "__main__":
    main()
