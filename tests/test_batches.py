"""What a model is shown in training."""

import imgnet
import numpy as np
import pytest
import torch
from helpers import PLAIN, Spy, random_arrays
from imgnet._native import core
from PIL import Image, ImageDraw


def shown(pixels, **options):
    count, height, width, channels = pixels.shape
    spy = Spy(pixels[0].size)
    settings = PLAIN | {"normalize": "none", "epochs": 1, "val_fraction": 0, "device": "cpu"} | options
    imgnet.train(
        (pixels, np.arange(count) % 2), model=spy, size=(height, width), channels=channels, **settings
    )
    return spy.batches


def test_each_epoch_shows_every_image_once_in_a_new_order(device):
    pixels = np.arange(21, dtype=np.uint8).repeat(25).reshape(21, 5, 5, 1)
    batches = shown(pixels, epochs=2, batch_size=5, device=device)
    assert [len(batch) for batch in batches] == [5, 5, 5, 6] * 2
    first, second = torch.cat(batches)[:, 0, 0, 0].round().view(2, 21).tolist()
    assert sorted(first) == sorted(second) == list(range(21))
    assert first != second


def test_flips_are_drawn_for_each_image(device):
    pixels = random_arrays(1)[0].repeat(200, axis=0)
    (batch,) = shown(pixels, flip=True, batch_size=200, device=device)
    image = torch.from_numpy(pixels[0]).permute(2, 0, 1).float()
    kept, mirrored = (
        sum(torch.allclose(seen, view, atol=1e-3) for seen in batch) for view in (image, image.flip(2))
    )
    assert kept + mirrored == 200
    assert 70 < mirrored < 130


def test_shifts_are_crops_of_the_reflected_image(device):
    pixels = random_arrays(1, size=10)[0].repeat(300, axis=0)
    padded = np.pad(pixels[0], ((2, 2), (2, 2), (0, 0)), "symmetric").transpose(2, 0, 1)
    crops = {padded[:, y : y + 10, x : x + 10].tobytes() for y in range(5) for x in range(5)}
    (batch,) = shown(pixels, shift=0.2, batch_size=300, device=device)
    assert {image.round().byte().numpy().tobytes() for image in batch} == crops


def test_zoom_and_jitter_stay_within_their_shares():
    ramp = np.tile(np.arange(78, 178, dtype=np.uint8), (300, 5, 1))[..., None]
    for option in ("zoom", "jitter"):
        (batch,) = shown(ramp, batch_size=300, **{option: 0.2})
        slopes = (batch[:, 0, 2, 80] - batch[:, 0, 2, 20]) / 60
        assert 0.78 < slopes.min() < 0.84
        assert 1.16 < slopes.max() < 1.22


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize("augmentation", [{}, {"flip": True, "shift": 0.5, "zoom": 0.5, "jitter": 0.5}])
def test_every_instruction_set_makes_the_batches_that_aten_does(instruction_set, channels, augmentation):
    pixels = random_arrays(9, 37, channels)[0][:, :23]
    ours = shown(pixels, normalize="standard", **augmentation)
    core.use_instruction_set("aten")
    torch.testing.assert_close(ours, shown(pixels, normalize="standard", **augmentation))


def test_normalisation():
    pixels = random_arrays()[0] // np.array([1, 2, 5], np.uint8)
    (standard,), (unit,) = (shown(pixels, normalize=mode) for mode in ("standard", "unit"))
    torch.testing.assert_close(standard.mean((0, 2, 3)), torch.zeros(3), atol=1e-4, rtol=0)
    torch.testing.assert_close(standard.std((0, 2, 3)), torch.ones(3), atol=1e-3, rtol=0)
    assert unit.mean().item() == pytest.approx(pixels.mean() / 255)


def drawn_text(characters, count):
    random = np.random.default_rng(0)
    labels = np.arange(count) % len(characters)
    images = []
    for label in labels:
        image = Image.new("L", (40, 40), int(random.integers(100)))
        place, size = random.integers(12, 29, 2).tolist(), int(random.integers(22, 34))
        ImageDraw.Draw(image).text(place, characters[label], 255, anchor="mm", font_size=size)
        images.append(np.asarray(image))
    return np.stack(images), labels


@pytest.mark.parametrize(
    ("characters", "count", "mirrored"),
    [("<>", 200, False), ("bd", 200, False), ("0123456789", 500, False), ("OX", 200, True)],
)
def test_mirroring_is_left_out_where_it_would_mislead(characters, count, mirrored):
    assert imgnet.train(drawn_text(characters, count), model="mlp", epochs=1).config["flip"] is mirrored


def test_photos_are_mirrored(shared):
    assert imgnet.train(shared / "dogscats", model="convnet", epochs=1).config["flip"] is True


@pytest.mark.parametrize("resident", [True, False])
def test_the_path_of_a_gpu_makes_the_same_batches(device, resident):
    def batches(**options):
        spy = Spy(8 * 8 * 3)
        imgnet.train(
            random_arrays(700),
            model=spy,
            epochs=2,
            batch_size=8,
            turn=True,
            flip=True,
            report=False,
            **options,
        )
        return torch.cat(spy.batches)

    expected = batches(device="cpu")
    core.use_instruction_set("aten")
    try:
        torch.testing.assert_close(batches(device=device, resident=resident), expected)
    finally:
        core.use_instruction_set(core.instruction_sets()[0])


def test_running_out_of_gpu_memory_says_what_to_lower():
    if not torch.cuda.is_available():
        pytest.skip("no GPU")
    torch.cuda.empty_cache()
    torch.cuda.set_per_process_memory_fraction(0.5e9 / torch.cuda.get_device_properties(0).total_memory)
    try:
        with pytest.raises(imgnet.ImgnetError, match="lower batch_size"):
            imgnet.train(random_arrays(400), model="vgg", size=512, batch_size=256, epochs=1, device="cuda")
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
