"""Each instruction set's operators against PyTorch, on random shapes."""

import pytest
import torch
from helpers import HAS_BF16
from hypothesis import example, given, settings
from hypothesis import strategies as st
from imgnet._native import core
from torch.nn import functional


def assert_same_function(ours, reference, shapes):
    generator = torch.Generator().manual_seed(0)
    # Small whole numbers make every sum exact, so that ties and zeros fall alike on both sides.
    inputs = [torch.randint(-3, 4, shape, generator=generator).float().requires_grad_() for shape in shapes]
    expected, actual = reference(*inputs), ours(*inputs)
    torch.testing.assert_close(actual, expected, rtol=0, atol=0)
    with torch.no_grad():
        torch.testing.assert_close(ours(*inputs), expected, rtol=0, atol=0)
    upstream = torch.randint(-3, 4, expected.shape, generator=generator).float()
    gradients = [torch.autograd.grad(output, inputs, upstream) for output in (actual, expected)]
    torch.testing.assert_close(*gradients, rtol=0, atol=0)


@given(
    batch=st.integers(1, 5),
    channels=st.integers(1, 20),
    filters=st.integers(1, 70),
    kernel=st.integers(1, 7),
    stride=st.integers(1, 3),
    height=st.integers(1, 5),
    width=st.integers(1, 5),
    spare=st.integers(0, 7),
)
@example(batch=19, channels=50, filters=100, kernel=7, stride=2, height=2, width=2, spare=0)
@example(batch=3, channels=3, filters=50, kernel=5, stride=2, height=13, width=13, spare=9)
def test_conv_pool_relu(instruction_set, batch, channels, filters, kernel, stride, height, width, spare):
    rows, columns = ((2 * side - 1) * stride + kernel + spare for side in (height, width))
    assert_same_function(
        lambda x, w, b: core.conv_pool_relu(x, w, b, stride, height, width),
        lambda x, w, b: functional.max_pool2d(functional.conv2d(x, w, b, stride), 2).relu()[
            ..., :height, :width
        ],
        [(batch, channels, rows, columns), (filters, channels, kernel, kernel), (filters,)],
    )


@given(
    batch=st.integers(1, 150),
    inputs=st.integers(1, 300),
    outputs=st.integers(1, 150),
    slope=st.sampled_from([0, 0.25, 1]),
)
@example(batch=70, inputs=3077, outputs=101, slope=0.25)
@example(batch=5, inputs=1030, outputs=1100, slope=0)
def test_linear(instruction_set, batch, inputs, outputs, slope):
    assert_same_function(
        lambda x, w, b: core.linear(x, w, b, slope),
        lambda x, w, b: functional.leaky_relu(functional.linear(x, w, b), slope),
        [(batch, inputs), (outputs, inputs), (outputs,)],
    )


def pool_clear_winners(outputs, upstream, lead):
    """Rounding may pick either side of a near tie, so those windows get no gradient."""
    best, winners = functional.max_pool2d(outputs, 2, return_indices=True)
    others = outputs.flatten(2).scatter(2, winners.flatten(2), -1e9).view_as(outputs)
    return best, functional.max_pool2d(upstream, 2) * (best - functional.max_pool2d(others, 2) > lead)


CONVOLUTIONS = {
    "3x3": (3, 1, False, False),
    "3x3-pool": (3, 1, False, True),
    "1x1": (1, 1, False, False),
    **{
        f"depthwise-{kernel}-{stride}": (kernel, stride, True, False)
        for kernel in (3, 5)
        for stride in (1, 2)
    },
}


@pytest.mark.parametrize("kind", CONVOLUTIONS)
@settings(max_examples=8)
@given(
    batch=st.integers(1, 5),
    channels=st.sampled_from([3, 4, 8, 16, 24, 48, 80]),
    filters=st.sampled_from([5, 12, 16, 32, 40, 112]),
    height=st.integers(2, 19),
    width=st.integers(2, 19),
)
@example(batch=5, channels=16, filters=80, height=17, width=30)
def test_convolve(instruction_set, kind, batch, channels, filters, height, width):
    kernel, stride, depthwise, pool = CONVOLUTIONS[kind]
    generator = torch.Generator().manual_seed(0)
    images = torch.randn(batch, channels, height, width, generator=generator)
    weight = torch.randn(
        *((channels, 1) if depthwise else (filters, channels)), kernel, kernel, generator=generator
    )
    exact = [tensor.double().requires_grad_() for tensor in (images, weight)]
    expected = functional.conv2d(*exact, None, stride, kernel // 2, groups=channels if depthwise else 1)
    upstream = torch.randn(expected.shape, generator=generator)
    if pool:
        expected, upstream = pool_clear_winners(expected, upstream, 1e-3)
    actual = core.convolve(images.requires_grad_(), weight.requires_grad_(), stride, depthwise, pool)
    ours = [actual, *torch.autograd.grad(actual, [images, weight], upstream)]
    theirs = [expected, *torch.autograd.grad(expected, exact, upstream.double())]
    for result, reference in zip(ours, theirs, strict=True):
        assert (result - reference).abs().max() < 1e-5 * reference.abs().max()


@pytest.mark.skipif(not HAS_BF16, reason="this CPU has no bf16")
@pytest.mark.parametrize("pool", [False, True])
@settings(max_examples=12)
@given(
    batch=st.integers(1, 7),
    channels=st.sampled_from([16, 20, 24, 48, 80]),
    filters=st.sampled_from([16, 48, 112]),
    height=st.integers(2, 19),
    width=st.integers(2, 19),
)
@example(batch=9, channels=16, filters=80, height=20, width=28)
def test_products_in_bf16_stay_near_the_exact_ones(pool, batch, channels, filters, height, width):
    generator = torch.Generator().manual_seed(0)
    images = torch.randn(batch, channels, height, width, generator=generator).requires_grad_(
        channels % 16 == 0
    )
    weight = torch.randn(filters, channels, 3, 3, generator=generator).requires_grad_()
    inputs = [tensor for tensor in (images, weight) if tensor.requires_grad]
    expected = functional.conv2d(images, weight, padding=1)
    upstream = torch.randn(expected.shape, generator=generator)
    if pool:
        expected, upstream = pool_clear_winners(expected, upstream, 0.1 * expected.std())
    actual = core.convolve(images, weight, 1, False, pool, bf16=True)
    ours, theirs = ([output, *torch.autograd.grad(output, inputs, upstream)] for output in (actual, expected))
    for result, reference in zip(ours, theirs, strict=True):
        assert 1e-4 < (result - reference).norm() / reference.norm() < 0.02


def test_nan_weights_reach_the_output(instruction_set):
    nan = torch.full((4, 3, 3, 3), torch.nan)
    assert core.conv_pool_relu(torch.ones(1, 3, 8, 8), nan, torch.zeros(4), 1, 3, 3).isnan().all()
    assert core.linear(torch.ones(2, 27), nan.flatten(1), torch.zeros(4), 0).isnan().all()


def test_an_input_too_small_for_its_outputs_is_refused():
    with pytest.raises(Exception, match="do not give 4 x 4 outputs"):
        core.conv_pool_relu(torch.ones(1, 3, 8, 8), torch.ones(4, 3, 3, 3), torch.zeros(4), 1, 4, 4)


ACTIVATIONS = {"none": lambda x: x, "relu": functional.relu, "hardswish": functional.hardswish}


@settings(max_examples=60)
@given(
    form=st.sampled_from(
        [(1, 1, False), (3, 1, False), (3, 2, False), (7, 2, False), (3, 1, True), (5, 2, True), (5, 1, True)]
    ),
    sizes=st.tuples(
        st.integers(1, 3), st.sampled_from([3, 16, 24, 48]), st.integers(2, 15), st.integers(2, 15)
    ),
    filters=st.sampled_from([4, 16, 40, 96]),
    parts=st.tuples(st.booleans(), st.booleans(), st.booleans()),
    activation=st.sampled_from(list(ACTIVATIONS)),
    pool=st.booleans(),
)
@example(
    form=(1, 1, False),
    sizes=(1, 16, 4, 4),
    filters=16,
    parts=(False, True, False),
    activation="none",
    pool=False,
)
def test_a_packed_convolution_and_its_epilogue(
    instruction_set, form, sizes, filters, parts, activation, pool
):
    kernel, stride, depthwise = form
    pool = pool and form == (3, 1, False) and sizes[1] > 3
    generator = torch.Generator().manual_seed(0)
    channels = filters if depthwise else sizes[1]
    images = torch.randn(sizes[0], channels, *sizes[2:], generator=generator)
    weight = torch.randn(filters, 1 if depthwise else channels, kernel, kernel, generator=generator) / kernel
    expected = functional.conv2d(
        images, weight, None, stride, kernel // 2, groups=filters if depthwise else 1
    )
    expected = functional.max_pool2d(expected, 2) if pool else expected
    scale, bias, residual = (
        torch.randn(shape, generator=generator) if wanted else None
        for shape, wanted in zip([[filters], [filters], expected.shape], parts, strict=True)
    )
    actual = core.packed_conv(
        images, weight, stride, depthwise, pool, scale, bias, residual, getattr(core.Activation, activation)
    )
    assert (actual is None) == (instruction_set == "aten")
    if actual is not None:
        expected = expected * (1 if scale is None else scale.view(-1, 1, 1)) + (
            0 if bias is None else bias.view(-1, 1, 1)
        )
        expected = ACTIVATIONS[activation](expected + (0 if residual is None else residual))
        torch.testing.assert_close(actual, expected, rtol=1e-4, atol=5e-4)


@given(rows=st.integers(1, 70), depth=st.integers(1, 300), columns=st.integers(1, 150))
def test_matrix_product(instruction_set, rows, depth, columns):
    generator = torch.Generator().manual_seed(0)
    left, right = (
        torch.randint(-3, 4, shape, generator=generator).float()
        for shape in ((rows, depth), (depth, columns))
    )
    torch.testing.assert_close(core.matrix_product(left, right), left @ right, rtol=0, atol=0)


@given(
    sizes=st.tuples(st.integers(2, 4), st.sampled_from([3, 8, 16, 40]), st.integers(1, 9), st.integers(1, 9)),
    training=st.booleans(),
    activation=st.sampled_from(list(ACTIVATIONS)),
)
def test_batch_norm(instruction_set, sizes, training, activation):
    generator = torch.Generator().manual_seed(0)
    images = torch.randn(sizes, generator=generator).contiguous(memory_format=torch.channels_last)
    weight, bias, mean, variance = torch.rand(4, sizes[1], generator=generator) + 0.5
    expected = functional.batch_norm(images, mean.clone(), variance.clone(), weight, bias, training)
    actual = core.batch_norm(
        images, weight, bias, mean, variance, training, getattr(core.Activation, activation)
    )
    torch.testing.assert_close(actual, ACTIVATIONS[activation](expected), rtol=1e-3, atol=1e-3)
