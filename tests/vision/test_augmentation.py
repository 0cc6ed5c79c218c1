import colorsys

import numpy as np
import pytest
from PIL import Image

import tinygrad_ce as tg
from tinygrad_ce.vision import transforms as T
from tinygrad_ce.vision.transforms import functional as F

PIXELS = np.random.default_rng(0).integers(0, 256, (11, 14, 3), np.uint8)
PICTURE = Image.fromarray(PIXELS)
LUMA = PIXELS @ [[0.299], [0.587], [0.114]]
DRAWS = 1000


@pytest.fixture(autouse=True)
def _seeded():
    tg.manual_seed(0)


@pytest.fixture
def reference():
    transforms = pytest.importorskip("torchvision").transforms
    pytest.importorskip("torch").manual_seed(0)
    return transforms


def assert_same_distribution(a, b):
    """Kolmogorov and Smirnov's test of each column, at a level of 0.001."""
    for x, y in zip(np.sort(a, axis=0).T, np.sort(b, axis=0).T, strict=True):
        points = np.concatenate([x, y])
        gap = np.searchsorted(x, points, "right") - np.searchsorted(y, points, "right")
        assert np.abs(gap).max() / DRAWS < 1.95 * np.sqrt(2 / DRAWS)


@pytest.mark.parametrize(
    ("name", "origin"), [("brightness", 0), ("contrast", LUMA.mean()), ("saturation", LUMA)]
)
@pytest.mark.parametrize("factor", [0, 0.6, 1.5])
def test_a_factor_multiplies_the_distance_from_an_origin(name, origin, factor):
    result = T.ColorJitter(**{name: (factor, factor)})(PICTURE)
    expected = np.clip(origin + factor * (PIXELS - origin), 0, 255)
    np.testing.assert_allclose(result, expected, atol=1.5)  # Pillow rounds twice


def test_hue_turns_the_colour_circle():
    result = T.ColorJitter(hue=(-0.2, -0.2))(Image.new("RGB", (1, 1), (255, 0, 0)))
    expected = np.multiply(colorsys.hsv_to_rgb(0.8, 1, 1), 255)
    np.testing.assert_allclose(result.getpixel((0, 0)), expected, atol=6.01)  # 1 of 255 hues


@pytest.mark.parametrize(
    ("transform", "expected"),
    [
        (T.RandomRotation((90, 90), expand=True), np.rot90(PIXELS)),
        (T.RandomRotation((180, 180), center=(0, 0), fill=9), np.full_like(PIXELS, 9)),
        (T.RandomVerticalFlip(1), PIXELS[::-1]),
        (T.RandomApply([F.vflip, F.hflip], p=1), PIXELS[::-1, ::-1]),
        (T.RandomApply([F.vflip], p=0), PIXELS),
        (T.ColorJitter(), PIXELS),
        (T.RandomGrayscale(0), PIXELS),
        (T.RandomGrayscale(1), LUMA.round().repeat(3, axis=2)),
        (T.Grayscale(3), LUMA.round().repeat(3, axis=2)),
        (T.RandomResizedCrop(11, scale=(2, 2), ratio=(1, 1)), PIXELS[:, 1:12]),
    ],
)
def test_a_transform_with_no_choice_gives_the_known_image(transform, expected):
    np.testing.assert_array_equal(transform(PICTURE), expected)


def test_a_crop_is_uniform_in_area_in_the_log_of_its_ratio_and_in_place():
    image = Image.new("1", (3000, 2000))
    draws = [T.RandomResizedCrop.get_params(image, (0.1, 0.2), (1 / 3, 3)) for _ in range(DRAWS)]
    top, left, height, width = np.transpose(draws)
    area, shape = height * width / 6e5 - 1, np.log(3 * width / height) / np.log(9)
    found = np.column_stack([area, shape, top / (2000 - height), left / (3000 - width)])
    assert_same_distribution(found, np.linspace([0] * 4, 1, DRAWS))


def test_a_tensor_gets_the_crop_that_an_image_gets():
    image = T.RandomResizedCrop((5, 6))(PICTURE)
    tg.manual_seed(0)
    tensor = T.v2.RandomResizedCrop((5, 6))(T.ToTensor()(PICTURE))
    np.testing.assert_allclose(tensor, T.ToTensor()(image), atol=1 / 255)


def test_angles_and_factors_are_uniform(monkeypatch):
    grey = Image.new("L", (1, 1), 100)
    factors = [T.ColorJitter(1.5)(grey).getpixel((0, 0)) / 100 for _ in range(DRAWS)]
    monkeypatch.setattr(Image.Image, "rotate", lambda self, angle, *args, **options: angle)
    angles = [T.RandomRotation(30)(grey) for _ in range(DRAWS)]
    expected = np.linspace([0, -30], [2.5, 30], DRAWS)
    assert_same_distribution(np.column_stack([factors, angles]), expected)


def test_colours_change_in_a_random_order():
    # Brightness clips the red, so it matters whether the colour was removed before.
    jitter, red = T.ColorJitter((2, 2), saturation=(0, 0)), Image.new("RGB", (1, 1), "red")
    assert {jitter(red).getpixel((0, 0))[0] for _ in range(40)} == {76, 152}


@pytest.mark.parametrize("mode", ["RGB", "L", "RGBA"])
@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        *[(f"adjust_{x}", [f]) for x in ("brightness", "contrast", "saturation") for f in (0.3, 2)],
        *[("adjust_hue", [turn]) for turn in (-0.5, -0.13, 0, 0.31)],
        ("rotate", [17.5]),
        ("rotate", [-40, Image.Resampling.BILINEAR, True, None, 77]),
        ("rotate", [200, Image.Resampling.BICUBIC, False, (3, 4)]),
        ("affine", [21.5, (2, -1), 1.13, (9, -17)]),
        ("affine", [0, (0, 0), 0.83, 10, Image.Resampling.NEAREST, 77, (3, 4)]),
        ("resized_crop", [1, 2, 7, 9, (5, 16)]),
        ("rgb_to_grayscale", [3]),
    ],
)
def test_the_same_parameters_give_torchvisions_pixels(reference, name, arguments, mode):
    ours, theirs = (
        getattr(f, name)(PICTURE.convert(mode), *arguments) for f in (F, reference.functional)
    )
    np.testing.assert_array_equal(np.array(ours), np.array(theirs), strict=True)


@pytest.mark.parametrize("size", [(50, 40), (200, 9), (9, 200)])
def test_crops_have_torchvisions_distribution(reference, size):
    arguments = Image.new("1", size), (0.08, 1), (3 / 4, 4 / 3)
    draws = [
        [t.RandomResizedCrop.get_params(*arguments) for _ in range(DRAWS)] for t in (T, reference)
    ]
    assert_same_distribution(*draws)


def test_augmented_pixels_have_torchvisions_distribution(reference):
    def draws(t):
        steps = [t.RandomResizedCrop(6), t.RandomRotation(40), t.ColorJitter(0.4, 0.4, 0.4, 0.2)]
        return [np.array(t.Compose(steps)(PICTURE))[0, :3].ravel() for _ in range(DRAWS)]

    assert_same_distribution(draws(T), draws(reference))


@pytest.mark.parametrize(
    ("transform", "image", "message"),
    [
        (T.RandomRotation(10), tg.ones(3, 2, 2), "before ToTensor"),
        (T.ColorJitter(hue=0.1), tg.ones(3, 2, 2), "before ToTensor"),
        (T.RandomRotation(-10), PICTURE, "degrees=-10"),
        (T.ColorJitter(hue=0.6), PICTURE, "hue=0.6"),
        (T.ColorJitter((2, 1)), PICTURE, "brightness="),
        (T.RandomResizedCrop(4, 4), PICTURE, "scale=4"),
        (T.Grayscale(2), PICTURE, "1 or 3"),
    ],
)
def test_bad_input_names_the_fix(transform, image, message):
    with pytest.raises((TypeError, ValueError), match=message):
        transform(image)


def test_an_affine_map_turns_clockwise_and_then_moves():
    image = Image.fromarray(np.arange(1, 10, dtype=np.uint8).reshape(3, 3))
    assert np.array(F.affine(image, 90, (1, 0), 1, 0)).tolist() == [[0, 7, 4], [0, 8, 5], [0, 9, 6]]
    assert np.array_equal(T.RandomAffine((90, 90))(image), np.rot90(image, -1))


def test_erasing_fills_one_rectangle_of_a_copy():
    image = tg.ones(2, 10, 10)
    erased = T.RandomErasing(1, (0.16, 0.16), (4, 4), value=(5, 7))(image)
    rows, columns = np.nonzero(erased[0].numpy() == 5)
    assert (np.ptp(rows) + 1, np.ptp(columns) + 1, len(rows)) == (8, 2, 16)
    assert erased[1].sum() == 84 + 7 * 16
    assert image.sum() == 200


def test_affine_maps_and_erasing_have_torchvisions_distribution(reference):
    def draws(t):
        warp = t.RandomAffine(20, (0.1, 0.3), (0.7, 1.2), (-9, 20, 0, 15))
        steps = t.Compose([warp, t.ToTensor(), t.RandomErasing(0.7, value=1)])
        return [np.array(steps(PICTURE)[0, ::3].mean(1).tolist()) for _ in range(DRAWS)]

    assert_same_distribution(draws(T), draws(reference))
