"""Exported models that take whole pictures, and the examples that run them."""

import json
import shutil
import subprocess
import sys
import threading
import urllib.error
import urllib.request
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import imgnet
import numpy as np
import onnxruntime
import pytest
import torch
from helpers import EXAMPLES, chrome, cli, noisy, run, run_onnx_example, write_colours
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image


@pytest.fixture(scope="module", params=[1, 3])
def exported(request, tmp_path_factory):
    """An untrained net, whose output moves with every pixel."""
    folder = tmp_path_factory.mktemp("exported")
    options = {"model": "mlp", "size": "24x40", "channels": request.param, "lr": 1e-9, "epochs": 1}
    data = write_colours(folder / "data", {"blue": 3, "green": 3, "red": 3})
    model = imgnet.train_cpp(data, out=folder / "run", verbose=False, **options).model
    model.export(folder / "model.onnx", with_resize=True)
    return model, onnxruntime.InferenceSession(folder / "model.onnx")


@given(height=st.integers(5, 300), width=st.integers(5, 300))
def test_the_graph_resizes_as_imgnet_does(exported, height, width):
    model, session = exported
    pixels = np.random.default_rng(0).integers(0, 256, (height, width, 3), np.uint8)
    [probabilities] = session.run(None, {"picture": pixels})
    np.testing.assert_allclose(
        probabilities, list(model.predict(pixels)[0].probabilities.values()), atol=2e-3
    )


def test_int8_is_a_third_of_the_size_and_gives_the_same_labels(trained, photos):
    files = sorted(photos.rglob("1*.*"))
    assert (
        cli("export", trained.path, "--with-resize", "--precision=int8", "--out=small.onnx").returncode == 0
    )
    assert Path("small.onnx").stat().st_size < (trained.path / "model.safetensors").stat().st_size / 3
    for row, found in zip(run_onnx_example("small.onnx", files), trained.model.predict(files), strict=True):
        assert (row["label"], row["confidence"]) == (found.label, pytest.approx(found.confidence, abs=0.01))
    with pytest.raises(imgnet.UsageError, match="fp32 or int8"):
        trained.model.export("other.onnx", precision="bf16")


def test_the_example_follows_the_threshold(trained):
    noisy("blue", 0).save("blue.png")
    model = imgnet.load(trained.path)
    model.threshold = model.predict("blue.png")[0].probabilities["red"] / 2
    model.export("model.onnx", with_resize=True)
    assert run_onnx_example("model.onnx", ["blue.png"])[0]["label"] == "red"


@pytest.mark.skipif(
    not (shutil.which("chromedriver") and shutil.which("npm")), reason="no chromedriver or npm"
)
def test_the_web_page(trained):
    from selenium.webdriver.support.wait import WebDriverWait

    if run("npm", "install", "--prefix=.", "--fetch-retries=0", "onnxruntime-web").returncode != 0:
        pytest.skip("npm cannot fetch onnxruntime-web")
    shutil.copy(EXAMPLES / "web/index.html", ".")
    trained.model.export("model.onnx", with_resize=True)
    noisy("green", 0, (90, 130)).save("a.png")
    with (
        ThreadingHTTPServer(
            ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=Path.cwd())
        ) as server,
        chrome() as browser,
    ):
        threading.Thread(target=server.serve_forever, daemon=True).start()
        browser.get(f"http://127.0.0.1:{server.server_port}/")
        wait, chooser = WebDriverWait(browser, 60), browser.find_element("tag name", "input")
        wait.until(lambda _: chooser.is_enabled())
        chooser.send_keys(str(Path("a.png").absolute()))
        lines = wait.until(lambda _: browser.find_element("tag name", "pre").text).splitlines()
        server.shutdown()
    shown = {name: float(share) for name, share in map(str.split, lines)}
    assert shown == pytest.approx(trained.model.predict("a.png")[0].probabilities, abs=2e-3)


def test_the_web_service(trained, photos):
    def post(body):
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(address, body) as answer:
            return json.load(answer)

    command = [sys.executable, EXAMPLES / "service/serve.py", trained.path, "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as service:
        try:
            address = f"http://127.0.0.1:{service.stdout.readline().split()[-1]}"
            files = sorted(photos.rglob("1*.*"))
            assert [post(file.read_bytes())["label"] for file in files] == [
                file.parent.name for file in files
            ]
            with pytest.raises(urllib.error.HTTPError, match="400"):
                post(b"no image")
        finally:
            service.terminate()


@pytest.mark.parametrize("form", ["JPEG", "PNG", "WEBP", "TIFF"])
def test_a_file_s_bytes_are_read_as_the_file_is(trained, form):
    exif = Image.Exif()
    exif[274] = 6
    noisy("green", 1, (300, 400)).save("image", form, exif=exif)
    content = Path("image").read_bytes()
    assert (
        trained.model.predict(content)
        == trained.model.predict([bytearray(content)])
        == trained.model.predict("image")
    )
    with pytest.raises(imgnet.ImgnetError, match="cannot read the bytes"):
        trained.model.predict(content[:40])


def test_a_folder_stands_for_its_images(trained, photos):
    found = trained.model.predict(photos)
    assert sorted(each.path for each in found) == sorted(photos.rglob("*.*"))
    assert all(each.label == each.path.parent.name for each in found)


@pytest.mark.skipif(torch.cuda.is_available(), reason="there is a GPU")
def test_the_programs_load_no_more_of_torch_than_its_cpu_part(trained, photos):
    from imgnet.launchers import program_path

    loaded = run(program_path("imgnet_predict"), trained.path, photos, env={"LD_DEBUG": "files"}).stderr
    assert "libtorch_cpu.so" in loaded
    assert "libtorch_cuda.so" not in loaded
