"""DINOv2 against timm's model, and its kernels against PyTorch."""

import imgnet
import numpy as np
import pytest
import timm
import torch
from helpers import HAS_BF16, write_colours
from hypothesis import given
from hypothesis import strategies as st
from imgnet._native import core
from safetensors.torch import load_file
from torch.nn import functional

NAME = "vit_small_patch14_dinov2"
ANY_SIZE = {"dynamic_img_size": True, "dynamic_img_pad": True}
# As shares of the whole result's norm.
TOLERANCES = {"fp32": 2e-6, "int16": 1e-3} | ({"bf16": 1e-2} if HAS_BF16 else {})


def error_of(actual, expected):
    return (actual - expected).norm() / expected.norm()


@pytest.mark.parametrize("precision", TOLERANCES)
@given(
    rows=st.integers(1, 150), inputs=st.integers(1, 400), outputs=st.integers(1, 40), seed=st.integers(0, 99)
)
def test_dense_and_its_gradients(precision, instruction_set, rows, inputs, outputs, seed):
    random = torch.Generator().manual_seed(seed)
    shapes = (2, rows, inputs), (4 * outputs, inputs), (4 * outputs,)
    tensors = [torch.randn(shape, generator=random).requires_grad_() for shape in shapes]
    gradient = torch.randn(2, rows, 4 * outputs, generator=random)
    ours, theirs = core.dense(*tensors, precision), functional.linear(*tensors)
    results = [[output, *torch.autograd.grad(output, tensors, gradient)] for output in (ours, theirs)]
    for actual, expected in zip(*results, strict=True):
        # A few sums may happen to cancel.
        assert error_of(actual, expected) < TOLERANCES[precision] * (1 if expected.numel() > 16 else 5)


@given(rows=st.integers(1, 50), inputs=st.integers(80, 400), outputs=st.integers(4, 40))
def test_int8_products(instruction_set, rows, inputs, outputs):
    random = torch.Generator().manual_seed(0)
    tensors = [
        torch.randn(shape, generator=random) + 0.5
        for shape in [(rows, inputs), (4 * outputs, inputs), (4 * outputs,)]
    ]
    error = error_of(core.dense(*tensors, "int8"), functional.linear(*tensors))
    assert error < 0.02
    assert error > 1e-3 or instruction_set == "aten"


@pytest.mark.parametrize("scale", [1e-12, 1, 1e12])
def test_int16_cannot_overflow(scale, instruction_set):
    rows = (
        torch.cat([torch.ones(1, 4096), -torch.ones(1, 4096), torch.eye(4096)[:13], torch.zeros(1, 4096)])
        * scale
    )
    actual = core.dense(rows, rows / scale, torch.zeros(16), "int16")
    torch.testing.assert_close(actual / scale, rows @ rows.T / scale**2, rtol=2e-3, atol=1e-6)


@pytest.mark.parametrize("precision", TOLERANCES)
@given(tokens=st.integers(1, 300), heads=st.integers(1, 3), sharpness=st.sampled_from([0.1, 1, 2]))
def test_attention(precision, instruction_set, tokens, heads, sharpness):
    qkv = torch.randn(2, tokens, 3, heads, 64, generator=torch.Generator().manual_seed(0)) * sharpness
    qkv.requires_grad_()
    expected = functional.scaled_dot_product_attention(*qkv.permute(2, 0, 3, 1, 4)).transpose(1, 2).flatten(2)
    actual = core.attention(qkv.flatten(2), heads, precision)
    assert error_of(actual, expected) < 2 * TOLERANCES[precision]
    gradient = torch.randn(expected.shape, generator=torch.Generator().manual_seed(1))
    gradients = [torch.autograd.grad(output, qkv, gradient)[0] for output in (actual, expected)]
    assert error_of(*gradients) < 3 * TOLERANCES[precision]


@pytest.fixture(scope="module")
def pair(hub_weights):
    """The head passes the class token on as it is."""
    weights = load_file(hub_weights(f"timm/{NAME}.lvd142m")) | {
        "head.weight": torch.eye(384),
        "head.bias": torch.zeros(384),
    }
    ours, theirs = (
        imgnet.models.DinoV2(3, 224, 224, 384),
        timm.create_model(NAME, num_classes=384, **ANY_SIZE),
    )
    for model in (ours, theirs):
        model.load_state_dict(weights)
    return ours, theirs


@pytest.mark.parametrize("size", [(224, 224), (100, 171), (9, 9)], ids=str)
@torch.no_grad()
def test_pretrained_features_of_photos(pair, size, shared, device, instruction_set):
    photos = [
        torch.from_numpy(imgnet.read_image(file)) for file in sorted(shared.glob("dogscats/*.jpg"))[::400]
    ]
    images = torch.cat(
        [functional.interpolate(photo.permute(2, 0, 1)[None] / 58 - 2, size) for photo in photos]
    )
    ours, theirs = pair
    actual = ours.to(device).eval()(images.to(device)).cpu()
    torch.testing.assert_close(actual, theirs.cpu().eval()(images), rtol=0, atol=1e-4)


def test_gradients(pair, device):
    images = torch.randn(3, 3, 42, 61, generator=torch.Generator().manual_seed(0)).to(device)
    for model in pair:
        functional.cross_entropy(model.to(device).train()(images), torch.arange(3, device=device)).backward()
    expected = {name: weight.grad for name, weight in pair[1].named_parameters()}
    assert dict(pair[0].named_parameters()).keys() == expected.keys()
    for name, weight in pair[0].named_parameters():
        assert error_of(weight.grad, expected[name]) < 1e-3, name


@pytest.mark.parametrize("precision", ["int16", "bf16"])
def test_quick_arithmetic_changes_no_label(precision, hub_weights):
    """The threshold is put where the first image's call is as close as can be."""
    hub_weights(f"timm/{NAME}.lvd142m")
    done = imgnet.train(
        write_colours("data", {"a": 8, "blue": 8}),
        model="dinov2",
        size=28,
        device="cpu",
        report=False,
    )
    files = sorted(write_colours("new", {"c": 48, "blue": 4}).rglob("*.*"))
    models = [imgnet.load(done.path, device="cpu", precision=name) for name in ("fp32", precision)]
    models[0].threshold = models[1].threshold = models[0].predict(files[0])[0].probabilities["blue"] * 0.9999
    exact, quick = (model.predict(files) for model in models)
    assert [found.label for found in quick] == [found.label for found in exact]
    moved = np.abs(np.subtract(*([found.confidence for found in each] for each in (exact, quick))))
    assert 0 < moved.max() < (0.005 if precision == "int16" else 0.05)
    assert moved[0] < 1e-5
