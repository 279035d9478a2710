"""Options, from each place that they can come from."""

import json
from pathlib import Path

import imgnet
import numpy as np
import pytest
from helpers import random_arrays
from hypothesis import given
from hypothesis import strategies as st
from imgnet import _base
from imgnet.options import DECLARATIONS


@pytest.mark.parametrize(
    ("name", "forms", "value"),
    [
        ("size", [64, "64", "64X64", (64, 64), " 64 x 64"], "64x64"),
        ("hidden", [[100, 50], "100,50", "[100, 50]", np.array([100, 50])], [100, 50]),
        ("hidden", [128, "128"], [128]),
        ("lr", [0.001, "1e-3", ".001", np.float64(0.001)], 0.001),
        ("lr", [[0.5], "[0.5]"], [0.5]),
        ("flip", [False, "false", "False"], False),
        ("optimizer", ["sgd", "SGD"], "sgd"),
    ],
)
def test_a_value_can_be_written_several_ways(name, forms, value):
    assert [_base.check_options({name: form}) for form in forms] == [{name: value}] * len(forms)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"epoch": 3}, 'Did you mean "epochs"'),
        ({"batch": 3}, 'Did you mean "batch_size"'),
        ({"learning_rate": 3}, 'Did you mean "lr"'),
        ({"epochs": 0}, "epochs must be 1 or more"),
        ({"epochs": 1.5}, "whole number"),
        ({"epochs": True}, "whole number"),
        ({"lr": float("nan")}, "lr must be"),
        ({"lr": "0,001"}, "lr must be"),
        ({"size": "3x4x5"}, "N or HxW"),
        ({"device": "gpu"}, "one of auto, cpu, cuda"),
        ({"hidden": 5}, "option of model mlp"),
        ({"optimizer": "sgd", "weight_decay": 0.1}, "option of optimizer adamw and muon, not of sgd"),
        ({"model": "mlp", "local": [4, 4], "size": 12}, "does not suit 2 local layers"),
        ({"recipe": "cifar-classic"}, 'Did you mean "cifar10-classic"'),
    ],
)
def test_a_bad_option_is_explained(options, message):
    with pytest.raises(imgnet.UsageError, match=message):
        imgnet.train(random_arrays(), **{"model": "convnet"} | options)


@given(
    name=st.sampled_from(list(DECLARATIONS)), value=st.one_of(st.text(), st.floats(), st.lists(st.integers()))
)
def test_any_value_is_refused_or_survives_a_round_trip(name, value):
    try:
        checked = _base.check_options({name: value})
    except imgnet.UsageError as error:
        checked, message = None, str(error)
    assert message.startswith(name) if checked is None else _base.check_options(checked) == checked


def test_options_override_a_config_which_overrides_a_recipe():
    Path("mine.json").write_text(
        "\ufeff" + json.dumps({"epochs": 5, "hidden": [9]}, indent=1), newline="\r\n"
    )
    config = imgnet.train(random_arrays(), recipe="cifar10-classic", config="mine.json", epochs=1).config
    assert (config["epochs"], config["hidden"], config["activation"]) == (1, [9], "leaky_relu")


def test_another_model_drops_the_recipes_options_for_its_own():
    config = imgnet.train(random_arrays(), recipe="mlp", model="vgg", optimizer="sgd", epochs=1).config
    assert (config["model"], config["local"], config["batch_size"]) == ("vgg", [], 256)


def test_a_broken_config_names_its_line():
    Path("mine.json").write_text('{\n"epochs": 5,\n}')
    with pytest.raises(imgnet.UsageError, match=r"mine\.json.*line 3"):
        imgnet.train(random_arrays(), config="mine.json")


def test_the_manual_lists_every_option():
    manual = (Path(__file__).parents[1] / "docs/options.md").read_text()
    for name, rule in DECLARATIONS.items():
        assert f"| `{name}` | `{json.dumps(rule['default']).strip(chr(34))}` |" in manual
        assert rule["help"] in manual
