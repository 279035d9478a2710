"""The C++ models and loop against their torch.nn twins and torch.optim."""

import copy

import imgnet
import pytest
import torch
from helpers import HAS_BF16, PLAIN, random_arrays
from imgnet import twins
from safetensors.torch import load_file
from torch.nn import functional

NETS = {
    "convnet": ("ConvNet", (3, 64, 64, 2), {}),
    "convnet-odd": ("ConvNet", (1, 39, 83, 7), {}),
    "vgg": ("VGG", (3, 32, 70, 3), {}),
    "capsnet": ("CapsNet", (1, 32, 32, 3), {"filters": 16, "capsules": 4}),
    "capsnet-odd": ("CapsNet", (3, 17, 24, 5), {"filters": 5, "capsules": 3, "routing": 2}),
    "fastnet": ("FastNet", (3, 32, 32, 3), {"widths": [16, 32, 48], "views": "shifted"}),
    "fastnet-deep": (
        "FastNet",
        (1, 37, 50, 2),
        {"widths": [8, 20], "depth": 3, "stride": 2, "views": "turned"},
    ),
    "fastnet-mixed": ("FastNet", (3, 45, 38, 2), {"widths": [20, 7, 16]}),
    "fastnet-shallow": ("FastNet", (1, 70, 64, 2), {"widths": [32, 16, 8], "depth": 1, "stride": 2}),
    "fastnet-odd": ("FastNet", (3, 40, 24, 2), {"widths": [7], "depth": 1, "stride": 4, "views": "mirrored"}),
    "mlp-flat": ("MLP", (3, 5, 7, 4), {"hidden": []}),
    "mlp-local": ("MLP", (3, 16, 8, 4), {"hidden": [20], "local": [6, 10], "batch_norm": True}),
    **{
        f"mlp-{activation}": ("MLP", (3, 9, 6, 3), {"hidden": [100, 50, 7], "activation": activation})
        for activation in ("relu", "leaky_relu", "gelu", "tanh", "sigmoid")
    },
}


@pytest.mark.parametrize("net", NETS)
def test_outputs_and_gradients(net, device):
    kind, shape, options = NETS[net]
    ours = getattr(imgnet.models, kind)(*shape, init="he", **options).to(device)
    # In another layout ATen's convolutions round differently, which can tip a ReLU in so deep a net.
    layout = torch.channels_last if kind == "VGG" else torch.contiguous_format
    twin = getattr(twins, kind)(*shape, **options).to(device, memory_format=layout)
    generator = torch.Generator().manual_seed(0)
    for tensor in ours.state_dict().values():
        if tensor.is_floating_point():  # so that no bias is zero and no matrix the identity
            tensor += torch.randn(tensor.shape, generator=generator).to(device) * 0.002
    twin.load_state_dict(ours.state_dict())
    images = torch.randn(6, *shape[:3], generator=generator).to(device)
    targets = torch.arange(6, device=device) % shape[3]

    outputs = [model(images) for model in (ours, twin)]
    torch.testing.assert_close(*outputs, rtol=1e-4, atol=1e-5)
    reference = twin
    if net == "fastnet-mixed":  # on some CPUs the twin's own fp32 rounding tips a max-pool
        reference = copy.deepcopy(twin).double()
        outputs[1] = reference(images.double())
    for output in outputs:
        functional.cross_entropy(output, targets).backward()
    theirs = dict(reference.named_parameters())
    for name, weight in ours.named_parameters():
        torch.testing.assert_close(weight.grad, theirs[name].grad.float(), rtol=1e-3, atol=2e-5)
    torch.testing.assert_close(ours.state_dict(), dict(twin.state_dict()), rtol=1e-4, atol=1e-5)
    for gradients in (True, False):
        with torch.set_grad_enabled(gradients):
            torch.testing.assert_close(ours.eval()(images), twin.eval()(images), rtol=1e-4, atol=1e-5)


OPTIMIZERS = {
    "sgd": ({"optimizer": "sgd", "l2": 0.01}, lambda p: torch.optim.SGD(p, momentum=0.9, weight_decay=0.01)),
    "sgd-plain": ({"optimizer": "sgd", "momentum": 0}, torch.optim.SGD),
    "adam": ({"optimizer": "adam", "l2": 0.01}, lambda p: torch.optim.Adam(p, weight_decay=0.01)),
    "adamw": ({"weight_decay": 5}, lambda p: torch.optim.AdamW(p, weight_decay=5)),
}


def assert_steps_match(optimizer, device, criterion=functional.cross_entropy, **more):
    """Each epoch is one step over all the images, so their order cannot matter."""
    options, make_optimizer = OPTIMIZERS[optimizer]
    rates = [rate * (50 if optimizer.startswith("sgd") else 1) for rate in (1e-3, 5e-4, 1e-3, 2e-4)]
    pixels, labels = random_arrays(12, 64)
    run = imgnet.train(
        (pixels, labels),
        model="convnet",
        epochs=4,
        lr=rates,
        val_fraction=0,
        seed=3,
        device=device,
        precision="fp32",
        verbose=False,
        **PLAIN,
        **options,
        **more,
    )
    first = imgnet.models.ConvNet(3, 64, 64, seed=3).state_dict()
    twin = twins.ConvNet(3, 64, 64)
    twin.load_state_dict(first)
    reference = make_optimizer(twin.parameters())
    images = torch.from_numpy(run.model.preprocess(pixels))
    for row, rate in zip(run.history[1:], rates, strict=True):
        reference.param_groups[0]["lr"] = rate
        reference.zero_grad()
        value = criterion(twin(images), torch.from_numpy(labels))
        value.backward()
        reference.step()
        assert row["train_loss"] == pytest.approx(value.item(), abs=1e-4)
    for name, ours in load_file(run.path / "model.safetensors").items():
        theirs = twin.state_dict()[name]
        assert (ours - theirs).norm() < 0.005 * (theirs - first[name]).norm(), name


@pytest.mark.parametrize("optimizer", OPTIMIZERS)
def test_weights_after_several_steps(optimizer, device):
    assert_steps_match(optimizer, device)


def test_every_instruction_set_trains_alike(instruction_set):
    assert_steps_match("adamw", "cpu")


def test_every_instruction_set_gives_fastnet_the_same_gradients(instruction_set):
    test_outputs_and_gradients("fastnet", "cpu")


@pytest.mark.skipif(not HAS_BF16, reason="this CPU has no bf16")
def test_a_step_in_bf16_goes_nearly_where_one_in_fp32_does():
    options = {
        "model": "fastnet",
        "optimizer": "sgd",
        "epochs": 1,
        "batch_size": 64,
        "val_fraction": 0,
        "device": "cpu",
    }
    rounded, exact, start = (
        load_file(imgnet.train(random_arrays(64, 32), **options, **more).path / "model.safetensors")
        for more in ({"precision": "bf16"}, {"precision": "fp32"}, {"precision": "fp32", "lr": 1e-12})
    )
    for name in (name for name in exact if ".conv" in name):
        steps = [(weights[name] - start[name]).flatten() for weights in (rounded, exact)]
        assert 0.9 < functional.cosine_similarity(*steps, dim=0) < 0.99999, name


def test_predictions_follow_new_weights():
    net, twin, images = (
        imgnet.models.ConvNet(3, 64, 64).eval(),
        twins.ConvNet(3, 64, 64),
        torch.ones(1, 3, 64, 64),
    )
    with torch.no_grad():
        net(images)
        net.load_state_dict(twin.state_dict())
        torch.testing.assert_close(net(images), twin(images))


def test_label_smoothing(device):
    assert_steps_match(
        "sgd",
        device,
        lambda out, y: functional.cross_entropy(out, y, label_smoothing=0.3),
        label_smoothing=0.3,
    )


def test_squared_error(device):
    def error(out, y):
        return functional.mse_loss(out.exp(), functional.one_hot(y).float())

    assert_steps_match("sgd", device, error, loss="mse")


def test_margin_loss(device):
    def margin(out, y):
        wanted, lengths = functional.one_hot(y).bool(), out.sigmoid()
        return torch.where(wanted, (0.9 - lengths).relu() ** 2, (lengths - 0.1).relu() ** 2 / 2).sum(1).mean()

    assert_steps_match("sgd", device, margin, loss="margin")


def test_muon_turns_filters_towards_the_orthogonalised_gradient(device):
    pixels, labels = random_arrays(12, 64)
    options = {"optimizer": "muon", "muon_lr": 0.01, "schedule": "constant", "precision": "fp32"}
    run = imgnet.train(
        (pixels, labels), model="convnet", epochs=1, val_fraction=0, device=device, **PLAIN, **options
    )
    twin = twins.ConvNet(3, 64, 64)
    twin.load_state_dict(imgnet.models.ConvNet(3, 64, 64).state_dict())
    functional.cross_entropy(
        twin(torch.from_numpy(run.model.preprocess(pixels))), torch.from_numpy(labels)
    ).backward()
    before, gradient = twin.conv2.weight.detach().flatten(1), twin.conv2.weight.grad.flatten(1)
    left, values, right = torch.linalg.svd(gradient / gradient.norm(), full_matrices=False)
    for _ in range(3):
        values = 3.4445 * values - 4.775 * values**3 + 2.0315 * values**5
    expected = before - 0.01 * before.norm() / len(before) ** 0.5 * (left * values) @ right
    expected *= before.norm() / expected.norm()
    actual = load_file(run.path / "model.safetensors")["conv2.weight"].flatten(1)
    assert (actual - expected).norm() < 0.005 * (expected - before).norm()


def test_the_convnet_has_its_published_size():
    net = imgnet.models.ConvNet(3, 64, 64)
    assert net.get_output_shape(3, 64, 64) == 400
    assert sum(weight.numel() for weight in net.parameters()) == 309_322


@pytest.mark.parametrize("size", [(39, 39), (54, 55), (100, 71), (224, 224)])
def test_output_shape_is_that_of_a_zero_image(size):
    assert imgnet.models.ConvNet.get_output_shape(3, *size) == twins.ConvNet(3, *size).fc1.in_features


def test_too_small_a_size_names_the_least():
    with pytest.raises(imgnet.UsageError, match=r"38x64 is too small.*39x39"):
        imgnet.models.ConvNet(3, 38, 64)


def test_dropout_keeps_the_mean_and_acts_only_in_training():
    net = imgnet.models.MLP(1, 2, 2, hidden=[400], dropout=0.5)
    images = torch.ones(2000, 1, 2, 2)
    dropped, whole = net(images), net.eval()(images)
    assert dropped.std(0).min() > 0.05
    assert whole.std(0).max() < 1e-6
    torch.testing.assert_close(dropped.mean(0), whole[0], atol=0.03, rtol=0)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
@pytest.mark.parametrize(
    "net",
    [
        {"model": "convnet"},
        {"model": "convnet", "optimizer": "sgd"},
        {"model": "fastnet"},
        {"model": "vgg"},
        {"model": "capsnet", "filters": 8, "capsules": 2},
        {"model": "mlp", "local": [8], "batch_norm": True},
        *({"model": name, "weights": "none", "lr": 1e-5} for name in ("mobilenetv3", "resnet18")),
    ],
)
def test_a_replayed_step_trains_as_a_launched_one(net):
    options = net | {
        "size": 64,
        "epochs": 2,
        "batch_size": 8,
        "precision": "fp32",
        "val_fraction": 0,
    }
    runs = [imgnet.train(random_arrays(44, 64), cuda_graph=replay, **options) for replay in (True, False)]
    replayed, launched = ([row["train_loss"] for row in run.history] for run in runs)
    assert replayed == pytest.approx(launched, rel=0.02)
