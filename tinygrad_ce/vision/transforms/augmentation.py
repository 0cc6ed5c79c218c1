"""Data augmentation: transforms that draw new random numbers for each image."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from PIL import Image

from ...ops.random import sample
from ...tensor import Tensor
from .color import (
    adjust_brightness,
    adjust_contrast,
    adjust_hue,
    adjust_saturation,
    rgb_to_grayscale,
)
from .conversion import require_pil
from .geometry import Fill, Lengths, Picture, crop, hflip, lengths, pad, size_of, vflip
from .resizing import Interpolation, InterpolationMode, resize
from .steps import Compose
from .warping import affine, rotate

__all__ = [
    "ColorJitter", "RandomAffine", "RandomApply", "RandomCrop", "RandomErasing", "RandomGrayscale",
    "RandomHorizontalFlip", "RandomResizedCrop", "RandomRotation", "RandomVerticalFlip",
]  # fmt: skip
Range = float | Sequence[float]


def _uniform(low: float, high: float) -> float:
    return low + (high - low) * float(sample(None, "random"))


def _corner(*spare: int) -> list[int]:
    """The top and the left of a rectangle that has so many rows and columns to spare."""
    return [int(sample(None, "integers", count + 1)) for count in spare]


def _rectangles(
    pixels: int, scale: Sequence[float], ratio: Sequence[float]
) -> Iterator[tuple[int, int]]:
    """Ten pairs of sides. `scale` is their part of the pixels, and `ratio` is first / second."""
    if not all(isinstance(x, Sequence) and len(x) == 2 for x in (scale, ratio)):
        raise TypeError(f"Got scale={scale} and ratio={ratio}. Give each as (low, high).")
    for _ in range(10):
        area = pixels * _uniform(*scale)
        shape = math.exp(_uniform(*map(math.log, ratio)))  # so 3/4 is as likely as 4/3
        yield round(math.sqrt(area * shape)), round(math.sqrt(area / shape))


def _range(
    name: str, given: Range, center: float = 0, least: float = -math.inf, most: float = math.inf
) -> tuple[float, float]:
    """(low, high). One number is the greatest distance from `center`."""
    ends = given if isinstance(given, Sequence) else (max(center - given, least), center + given)
    if len(ends) != 2 or not least <= ends[0] <= ends[1] <= most:
        raise ValueError(
            f"Got {name}={given}. Give (low, high) from {least} to {most}, or one number of 0 or "
            f"more, which is the greatest distance from {center}."
        )
    return ends[0], ends[1]


@dataclass(eq=False)
class RandomCrop:
    """Pad the image, and keep a rectangle at a random place."""

    size: Lengths
    padding: Lengths | None = None
    pad_if_needed: bool = False
    fill: Fill = 0
    padding_mode: str = "constant"

    def __call__(self, img: Picture) -> Picture:
        height, width = lengths("size", self.size, 2, least=1)
        if self.padding is not None:
            img = pad(img, self.padding, self.fill, self.padding_mode)
        if self.pad_if_needed:
            rows, columns = size_of(img)
            needed = max(width - columns, 0), max(height - rows, 0)
            img = pad(img, needed, self.fill, self.padding_mode)
        rows, columns = size_of(img)
        if height > rows or width > columns:
            raise ValueError(
                f"RandomCrop cannot take {height} × {width} pixels from {rows} × {columns}. "
                "Use a smaller size, or pad_if_needed=True."
            )
        top, left = _corner(rows - height, columns - width)
        return crop(img, top, left, height, width)


@dataclass(eq=False)
class RandomHorizontalFlip:
    """Swap left and right, with probability `p`."""

    p: float = 0.5

    def __call__(self, img: Picture) -> Picture:
        return hflip(img) if sample(None, "random") < self.p else img


@dataclass(eq=False)
class RandomVerticalFlip:
    """Swap top and bottom, with probability `p`."""

    p: float = 0.5

    def __call__(self, img: Picture) -> Picture:
        return vflip(img) if sample(None, "random") < self.p else img


@dataclass(eq=False)
class RandomGrayscale:
    """Remove the colours with probability `p`. The number of channels stays."""

    p: float = 0.1

    def __call__(self, img: Image.Image) -> Image.Image:
        channels = len(require_pil(img).getbands())
        return rgb_to_grayscale(img, channels) if sample(None, "random") < self.p else img


@dataclass(eq=False)
class RandomApply:
    """Apply all the transforms with probability `p`, and otherwise none."""

    transforms: Sequence[Callable[[Any], Any]]
    p: float = 0.5

    def __call__(self, img: object) -> Any:
        return Compose(self.transforms)(img) if sample(None, "random") < self.p else img


@dataclass(eq=False)
class RandomResizedCrop:
    """Resize a random rectangle. `scale` is its part of the area, and `ratio` is width / height.

    >>> RandomResizedCrop(8)(Image.new("RGB", (40, 30))).size
    (8, 8)
    """

    size: Lengths
    scale: Sequence[float] = (0.08, 1.0)
    ratio: Sequence[float] = (3 / 4, 4 / 3)
    interpolation: Interpolation = InterpolationMode.BILINEAR
    antialias: bool | None = True

    @staticmethod
    def get_params(
        img: Image.Image | Tensor, scale: Sequence[float], ratio: Sequence[float]
    ) -> tuple[int, int, int, int]:
        """Draw (top, left, height, width). If ten rectangles do not fit, take the middle."""
        rows, columns = size_of(img)
        for width, height in _rectangles(rows * columns, scale, ratio):
            if 0 < height <= rows and 0 < width <= columns:
                top, left = _corner(rows - height, columns - width)
                return top, left, height, width
        height = min(rows, round(columns / min(ratio)))
        width = min(columns, round(rows * max(ratio)))
        return (rows - height) // 2, (columns - width) // 2, height, width

    def __call__(self, img: Picture) -> Picture:
        part = crop(img, *self.get_params(img, self.scale, self.ratio))
        size = lengths("size", self.size, 2, least=1)
        return resize(part, size, self.interpolation, antialias=self.antialias)


@dataclass(eq=False)
class RandomRotation:
    """Rotate by an angle from −`degrees` to `degrees`, or in a range (low, high)."""

    degrees: Range
    interpolation: Interpolation = InterpolationMode.NEAREST
    expand: bool = False
    center: tuple[float, float] | None = None
    fill: Fill = 0

    def __call__(self, img: Image.Image) -> Image.Image:
        angle = _uniform(*_range("degrees", self.degrees))
        return rotate(img, angle, self.interpolation, self.expand, self.center, self.fill)


@dataclass(eq=False)
class RandomAffine:
    """Rotate, move, scale and shear. `translate` is the greatest part of (width, height)."""

    degrees: Range
    translate: Sequence[float] | None = None
    scale: Sequence[float] | None = None
    shear: Range | None = None
    interpolation: Interpolation = InterpolationMode.NEAREST
    fill: Fill = 0
    center: tuple[float, float] | None = None

    def __call__(self, img: Image.Image) -> Image.Image:
        angle = _uniform(*_range("degrees", self.degrees))
        limits = zip(self.translate or (0, 0), require_pil(img).size, strict=True)
        move = [round(_uniform(-part, part) * length) for part, length in limits]
        scale = _uniform(*_range("scale", self.scale or 0, center=1, least=0))
        both = self.shear or 0
        shears = (both[:2], both[2:] or 0) if isinstance(both, Sequence) else (both, 0)
        shear = [_uniform(*_range("shear", given)) for given in shears]
        return affine(img, angle, move, scale, shear, self.interpolation, self.fill, self.center)


@dataclass(eq=False)
class RandomErasing:
    """With probability `p`, fill a rectangle of a tensor with `value`, or with "random" numbers."""

    p: float = 0.5
    scale: Sequence[float] = (0.02, 0.33)
    ratio: Sequence[float] = (0.3, 3.3)
    value: float | Sequence[float] | str = 0
    inplace: bool = False

    def __call__(self, img: Tensor) -> Tensor:
        if not isinstance(img, Tensor):
            raise TypeError("RandomErasing takes a tensor. Put it after ToTensor.")
        channels, rows, columns = img.shape[-3:]
        if sample(None, "random") < self.p:
            for height, width in _rectangles(rows * columns, self.scale, self.ratio):
                if height < rows and width < columns:
                    top, left = _corner(rows - height, columns - width)
                    img = img if self.inplace else img.clone()
                    img[..., top : top + height, left : left + width] = (
                        sample(None, "standard_normal", (channels, height, width))
                        if self.value == "random"
                        else np.reshape(self.value, (-1, 1, 1))
                    )
                    break
        return img


@dataclass(eq=False)
class ColorJitter:
    """Change each property by a random amount, in a random order. 0.2 means factors of 0.8 to 1.2.

    `hue` is a part of the colour circle, up to 0.5. Each may also be a range (low, high).
    """

    brightness: Range = 0
    contrast: Range = 0
    saturation: Range = 0
    hue: Range = 0

    def __call__(self, img: Image.Image) -> Image.Image:
        changes = [
            (adjust_brightness, _range("brightness", self.brightness or 0, 1, least=0), 1),
            (adjust_contrast, _range("contrast", self.contrast or 0, 1, least=0), 1),
            (adjust_saturation, _range("saturation", self.saturation or 0, 1, least=0), 1),
            (adjust_hue, _range("hue", self.hue or 0, least=-0.5, most=0.5), 0),
        ]
        for i in sample(None, "permutation", len(changes)):
            adjust, ends, unchanged = changes[i]
            if ends != (unchanged, unchanged):
                img = adjust(img, _uniform(*ends))
        return img
