"""The pretrained backbones against timm's models."""

import imgnet
import numpy as np
import pytest
import timm
import torch
from helpers import settled_timm_model
from PIL import Image
from safetensors.torch import load_file
from torch.nn import functional

BACKBONES = {
    "MobileNetV3": "mobilenetv3_large_100.ra_in1k",
    "ResNet18": "resnet18.a1_in1k",
    "ResNet50": "resnet50.a1_in1k",
}


def pair(kind, shape):
    theirs = settled_timm_model(BACKBONES[kind], in_chans=shape[0], num_classes=5)
    ours = getattr(imgnet.models, kind)(*shape, 5)
    ours.load_state_dict(theirs.state_dict())
    return ours, theirs, torch.randn(5, *shape, generator=torch.Generator().manual_seed(0))


@pytest.mark.parametrize("kind", BACKBONES)
@torch.no_grad()
def test_pretrained_outputs_on_photos(kind, hub_weights, shared, device):
    weights = load_file(hub_weights("timm/" + BACKBONES[kind]))
    ours, theirs = getattr(imgnet.models, kind)(3, 224, 224, 1000), timm.create_model(BACKBONES[kind])
    ours.load_state_dict(weights)
    theirs.load_state_dict(weights)
    photos = [
        torch.from_numpy(imgnet.read_image(file)) for file in sorted(shared.glob("dogscats/*.jpg"))[::200]
    ]
    images = torch.cat(
        [functional.interpolate(photo.permute(2, 0, 1)[None] / 58 - 2, 224) for photo in photos]
    )
    actual = ours.to(device).eval()(images.to(device)).cpu()
    torch.testing.assert_close(actual, theirs.eval()(images), rtol=0, atol=1e-4)


@pytest.mark.parametrize("kind", BACKBONES)
@torch.no_grad()
def test_outputs_at_an_odd_size_in_grey(kind, instruction_set):
    ours, theirs, images = pair(kind, (1, 45, 70))
    torch.testing.assert_close(ours.eval()(images), theirs(images), rtol=1e-4, atol=1e-4)
    torch.testing.assert_close(ours(images[3:4]), ours(images)[3:4], rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize("kind", BACKBONES)
@pytest.mark.parametrize("training", [True, False])
def test_gradients(kind, training, device):
    ours, theirs, images = pair(kind, (3, 64, 80))
    for model in (ours, theirs):
        scores = model.to(device).train(training)(images.to(device))
        functional.cross_entropy(scores, torch.arange(5, device=device)).backward()
    expected = {name: weight.grad for name, weight in theirs.named_parameters()}
    assert dict(ours.named_parameters()).keys() == expected.keys()
    # Rounding tips a few ReLUs in so deep a net, so each tensor is compared as a whole.
    for name, weight in ours.named_parameters():
        assert (weight.grad - expected[name]).norm() < 0.03 * expected[name].norm() + 1e-4, name


@torch.no_grad()
def test_changed_weights_are_used_at_once():
    ours, theirs, images = pair("MobileNetV3", (3, 32, 32))
    ours.eval()(images)
    for name in ("conv_stem.weight", "blocks.6.0.bn1.running_var"):
        for model in (ours, theirs):
            model.state_dict()[name].mul_(1.5)
        torch.testing.assert_close(ours(images), theirs(images), rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("name", ["mobilenetv3", "resnet18"])
def test_quick_arithmetic_on_photos(name, hub_weights, shared, instruction_set):
    if instruction_set == "aten":
        pytest.skip("it has only fp32")
    hub_weights("timm/" + {"mobilenetv3": BACKBONES["MobileNetV3"], "resnet18": BACKBONES["ResNet18"]}[name])
    files = sorted(shared.glob("dogscats/*.jpg"))[::50]
    pixels = np.stack([Image.open(file).convert("RGB").resize((96, 96)) for file in files])
    done = imgnet.train((pixels, np.arange(16) // 8), model=name, size=96, device="cpu", report=False)
    exact, int16, int8 = (
        imgnet.load(done.path, device="cpu", precision=each).embed(pixels)
        for each in ("fp32", "int16", "int8")
    )
    assert 0 < np.linalg.norm(int16 - exact, axis=1).max() < 0.02
    assert 0.002 < np.linalg.norm(int8 - exact, axis=1).mean() < 0.3
