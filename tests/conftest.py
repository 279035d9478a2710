import functools
import os
from pathlib import Path

import imgnet
import pytest
import torch
from helpers import write_colours
from hypothesis import HealthCheck, settings
from imgnet._native import core
from imgnet.progress import Reporter
from imgnet.training import weights

settings.register_profile(
    "quick",
    max_examples=25,
    deadline=None,
    derandomize=True,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("quick")
torch.backends.cudnn.allow_tf32 = False


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("IMGNET_CACHE", str(tmp_path / "cache"))


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    if request.param == "cuda" and not torch.cuda.is_available():
        pytest.skip("no GPU")
    return request.param


@pytest.fixture(params=core.instruction_sets())
def instruction_set(request):
    core.use_instruction_set(request.param)
    yield request.param
    core.use_instruction_set(core.instruction_sets()[0])


@pytest.fixture(scope="session")
def shared():
    if "IMGNET_TEST_DATA" not in os.environ:
        pytest.skip("IMGNET_TEST_DATA is not set")
    return Path(os.environ["IMGNET_TEST_DATA"])


@pytest.fixture(scope="session")
def hub_weights():
    """Fetches pretrained weights by name, or skips the test where the hub is out of reach."""

    @functools.cache
    def fetch(name):
        try:
            return weights.fetch(name, Reporter())[0]
        except imgnet.ImgnetError:
            pytest.skip(f"{name} is not on the hub")

    return fetch


@pytest.fixture(scope="session")
def photos(tmp_path_factory):
    return write_colours(tmp_path_factory.mktemp("photos"), {"blue": 60, "red": 60})


@pytest.fixture(scope="session")
def trained(photos, tmp_path_factory):
    return imgnet.train_cpp(
        photos, out=tmp_path_factory.mktemp("run"), epochs=4, batch_size=16, verbose=False
    )
