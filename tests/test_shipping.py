"""One model's answers through Python, both commands, the C++ library and ONNX Runtime."""

import csv
import io
import json
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import imgnet
import numpy as np
import onnxruntime
import pytest
from helpers import (
    PREDICTORS,
    cli,
    run,
    run_onnx_example,
    settled_timm_model,
    voc_text,
    write_colours,
    write_images,
)
from hypothesis import given
from hypothesis import strategies as st
from imgnet.twins.pretrained import TIMM_NAMES
from safetensors.torch import save_file

MODELS = {
    "convnet": {},
    "mlp": {"local": [8], "batch_norm": True},
    "vgg": {"init": "he", "lr": 1e-5},
    "capsnet": {"filters": 8, "capsules": 2},
    "fastnet": {"views": "shifted"},
    "mobilenetv3": {"size": 64},
    "resnet18": {"size": 64, "head": "linear"},
    "dinov2": {"size": "42x56", "views": "mirrored"},
    "resnet50": {"size": 64},
    "detector": {"size": 128, "crop": 32, "views": "mirrored", "threshold": 0},
    "boxnet": {"size": 176, "threshold": 0},
}


def table_of(predictions):
    return np.array([list(prediction.probabilities.values()) for prediction in predictions])


@pytest.mark.parametrize("name", MODELS)
def test_every_interface_gives_one_answer(name, device):
    data, options = write_colours("data", {"blue": 4, "green": 4, "red": 4}), dict(MODELS[name])
    files = sorted(data.rglob("*.*"))
    if name in ("detector", "boxnet"):
        for file in files:
            file.with_suffix(".xml").write_text(voc_text([(file.parent.name, (8, 8, 40, 40))], 56, 48))
    if timm_name := TIMM_NAMES.get("mobilenetv3" if name == "detector" else name):
        save_file(
            settled_timm_model(timm_name).state_dict(), options.setdefault("weights", "start.safetensors")
        )
    trained = imgnet.train(data, model=name, epochs=1, device=device, **options)
    assert ("Where it looked" in (trained.path / "report.html").read_text()) == (
        trained.model.task == "classify"
    )
    predictions = trained.model.predict(files)
    expected = table_of(predictions)
    np.testing.assert_allclose(
        table_of(trained.model.predict(file)[0] for file in files), expected, atol=1e-3
    )
    exact, on_cpu = (
        table_of(imgnet.load(trained.path, device=where, precision="fp32").predict(files))
        for where in (device, "cpu")
    )
    np.testing.assert_allclose(on_cpu, exact, atol=1e-4)
    np.testing.assert_allclose(expected, exact, atol=0.01)

    for command in PREDICTORS.values():
        rows = [
            json.loads(line)
            for line in run(
                *command, trained.path, data, "--json", "--probabilities", "--precision=fp32"
            ).stdout.splitlines()
        ]
        assert [row["label"] for row in rows] == [prediction.label for prediction in predictions]
        np.testing.assert_allclose([list(row["probabilities"].values()) for row in rows], exact, atol=1e-4)
    if device == "cuda":
        return

    trained.model.export("model.onnx")
    assert sys.prefix.encode() not in Path("model.onnx").read_bytes()
    session = onnxruntime.InferenceSession("model.onnx")
    metadata = session.get_modelmeta().custom_metadata_map
    assert json.loads(metadata["classes"]) == ["blue", "green", "red"]
    assert json.loads(metadata["preprocessing"])["width"] == trained.model.input_shape[2]
    for count in (1, len(files)):
        outputs = session.run(None, {"images": trained.model.preprocess(files[:count])})
        np.testing.assert_allclose(outputs[0], exact[:count], atol=1e-3)
    if trained.model.task == "detect":
        np.testing.assert_allclose(
            outputs[1] * [56, 48, 56, 48], [prediction.box for prediction in predictions], atol=0.05
        )
    if name == "boxnet":
        trained.model.export("whole.onnx", with_resize=True)
        for row, found in zip(run_onnx_example("whole.onnx", files), predictions, strict=True):
            [only] = row["objects"]
            assert (only["label"], only["box"]) == (found.label, pytest.approx(found.box, abs=0.1))


def test_the_export_command(trained):
    assert cli("export", trained.path, "--format", "onnx", "--out", "a.onnx").stdout == "a.onnx\n"
    assert onnxruntime.InferenceSession("a.onnx").get_inputs()[0].shape == ["batch", 3, 55, 55]


def test_threads_share_a_model(trained, photos):
    files = sorted(photos.rglob("*.*"))
    with ThreadPoolExecutor(4) as pool:
        together = [result for [result] in pool.map(trained.model.predict, files)]
    np.testing.assert_allclose(table_of(together), table_of(trained.model.predict(files)), atol=1e-5)


def test_a_source_may_reuse_its_buffer(trained):
    def frames():
        buffer = np.zeros((40, 40, 3), np.uint8)
        for colour in ((200, 60, 60), (60, 60, 200)):
            buffer[:] = colour
            yield buffer

    assert [found.label for found in trained.model.predict(frames())] == ["red", "blue"]


def test_a_cpp_program_finds_and_links_the_library(trained, photos):
    example = Path(__file__).parent.parent / "examples/cpp"
    for arguments in (
        ["-S", example, "-B", "build", f"-Dimgnet_DIR={imgnet.cmake_dir()}"],
        ["--build", "build"],
    ):
        result = run("cmake", *arguments)
        assert result.returncode == 0, result.stdout + result.stderr
    assert "libpython" not in run("ldd", "build/classify").stdout

    files = sorted(photos.rglob("1?.*"))
    frame = np.full((40, 50, 3), 60, np.uint8)
    frame[..., 2] = 120 + 2 * np.arange(40)[:, None] + np.arange(50)
    lines = [line.split() for line in run("build/classify", trained.path, *files).stdout.splitlines()]
    expected = [
        (found.label, pytest.approx(found.confidence, abs=1e-4))
        for found in trained.model.predict([*files, frame])
    ]
    assert [(label, float(confidence)) for label, confidence in lines] == expected
    assert "cannot read missing.jpg" in run("build/classify", trained.path, "missing.jpg").stderr


@pytest.mark.parametrize(
    ("sample", "expected"),
    [
        ("id,label\n10,0.5\n2,0.5\n", lambda found: [found.probabilities["red"]]),
        ("id,label\n10,0\n2,0\n", lambda found: [int(found.label == "red")]),
        ("image;kind\n10.png;blue\n2.png;blue\n", lambda found: [found.label]),
        (
            "id,Red,Blue\n10,0,0\n2,0,0\n",
            lambda found: [found.probabilities["red"], found.probabilities["blue"]],
        ),
    ],
)
def test_results_like_a_sample(trained, sample, expected):
    write_images("test", ["10.png", "3.png"], "red"), write_images("test", ["2.png"], "blue")
    Path("sample.csv").write_text(sample)
    output = run(*PREDICTORS["binary"], trained.path, "test", "--like", "sample.csv").stdout
    ours, theirs = (
        list(csv.reader(io.StringIO(text), delimiter=";" if ";" in sample else ","))
        for text in (output, sample)
    )
    assert (ours[0], [row[0] for row in ours]) == (theirs[0], [row[0] for row in theirs])
    for row, found in zip(ours[1:], trained.model.predict(["test/10.png", "test/2.png"]), strict=True):
        assert [
            type(value)(cell) for cell, value in zip(row[1:], expected(found), strict=True)
        ] == pytest.approx(expected(found), abs=1e-5)


@pytest.mark.parametrize("program", PREDICTORS)
def test_an_id_without_an_image_keeps_its_row(trained, program):
    Path("sample.csv").write_text("id,label\n1,blue\n2,blue\n")
    result = run(
        *PREDICTORS[program], trained.path, write_images("test", ["2.png"], "red"), "--like", "sample.csv"
    )
    assert (result.returncode, result.stdout) == (1, "id,label\n1,\n2,red\n")
    assert "no image has the id 1" in result.stderr


@given(
    classes=st.lists(
        st.text(min_size=1, max_size=4).filter(lambda name: "\0" not in name),
        min_size=2,
        max_size=5,
        unique=True,
    ),
    hidden=st.lists(st.integers(1, 9), max_size=2),
    size=st.tuples(st.integers(1, 9), st.integers(1, 9)),
    channels=st.sampled_from([1, 3]),
)
def test_a_model_file_survives_a_round_trip(classes, hidden, size, channels):
    pixels = np.random.default_rng(0).integers(0, 256, (len(classes), 9, 9, 3), np.uint8)
    options = {"model": "mlp", "hidden": hidden, "size": size, "channels": channels, "epochs": 1}
    trained = imgnet.train((pixels, classes), report=False, verbose=False, **options)
    trained.model.save("copy")
    assert Path("copy").read_bytes() == (trained.path / "model.safetensors").read_bytes()
    assert imgnet.load("copy").classes == sorted(classes)
    assert imgnet.load("copy").predict(pixels) == trained.model.predict(pixels)


def test_a_submission_has_ids_and_classes_as_the_sample_has_them():
    data = write_images(
        write_images("data", [f"-1/{i}.png" for i in range(8)], "red"),
        [f"1/{i}.png" for i in range(8)],
        "blue",
    )
    done = imgnet.train(data, model="mlp", epochs=20, report=False)
    write_images("test", ["-Xk3.png"], "red"), write_images("test", ["=b.png"], "blue")
    for command in PREDICTORS.values():
        Path("sample.csv").write_text("id,label\n-Xk3,0\n'=b,0\n")
        like = [*command, done.path, "test", "--like", "sample.csv"]
        assert run(*like).stdout == "id,label\n-Xk3,-1\n'=b,1\n"
        shares = [
            float(row["label"]) for row in csv.DictReader(io.StringIO(run(*like, "--probabilities").stdout))
        ]
        assert shares == pytest.approx(
            table_of(done.model.predict(["test/-Xk3.png", "test/=b.png"]))[:, 1], abs=1e-5
        )
