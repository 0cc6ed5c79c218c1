"""Cropping, padding and flipping, of PIL images and of tensors."""

import operator
from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np
from PIL import Image, ImageOps

from ...ops.comparison import where
from ...tensor import Tensor
from .conversion import pil_to_tensor, to_pil_image

Picture = TypeVar("Picture", Image.Image, Tensor)
Lengths = int | Sequence[int]
Fill = float | tuple[int, ...]
PADDING_MODES = ("constant", "edge", "reflect", "symmetric")


def size_of(img: Image.Image | Tensor) -> tuple[int, int]:
    """The height and the width."""
    if isinstance(img, Image.Image):
        return img.height, img.width
    if not isinstance(img, Tensor) or img.ndim < 2:
        raise TypeError(
            f"Expected a PIL image or a tensor with a height and a width, but got "
            f"{type(img).__name__} of shape {np.shape(img)}. Convert it with ToPILImage()."
        )
    return img.shape[-2], img.shape[-1]


def lengths(name: str, given: Lengths, count: int, least: int) -> list[int]:
    """`count` numbers of pixels. As in torchvision, fewer numbers are repeated."""
    numbers = np.ravel(given)
    if numbers.dtype.kind not in "iu" or count % len(numbers) or numbers.min() < least:
        raise ValueError(f"Got {name}={given}. Give 1 or {count} integers of {least} or more.")
    return list(numbers.tolist() * (count // len(numbers)))


def hflip(img: Picture) -> Picture:
    """The mirror image, with left and right swapped.

    >>> hflip(tg.tensor([[1, 2]]))
    tensor([[2, 1]])
    """
    size_of(img)
    return ImageOps.mirror(img) if isinstance(img, Image.Image) else img.flip(-1)


def vflip(img: Picture) -> Picture:
    """The image with top and bottom swapped.

    >>> vflip(tg.tensor([[1], [2]])).tolist()
    [[2], [1]]
    """
    size_of(img)
    return ImageOps.flip(img) if isinstance(img, Image.Image) else img.flip(-2)


def fill_color(img: Image.Image, fill: Fill) -> Any:
    """`fill` as Pillow takes it: it would read one number as a shade of red."""
    if isinstance(fill, Sequence):
        return tuple(map(int, fill))
    return fill if img.mode == "F" else (int(fill),) * len(img.getbands())


def pad(
    img: Picture,
    padding: Lengths,
    fill: Fill = 0,
    padding_mode: str = "constant",
) -> Picture:
    """Add a border: one width for all sides, (sides, top and bottom) or (left, top, right, bottom).

    >>> pad(tg.tensor([[1, 2]]), (1, 0))
    tensor([[0, 1, 2, 0]])
    """
    height, width = size_of(img)
    left, top, right, bottom = lengths("padding", padding, 4, least=0)
    if padding_mode not in PADDING_MODES:
        raise ValueError(f"Got padding_mode={padding_mode!r}. Use one of {PADDING_MODES}.")
    if isinstance(img, Image.Image):
        if padding_mode != "constant":
            return to_pil_image(pad(pil_to_tensor(img), padding, fill, padding_mode), img.mode)
        return ImageOps.expand(img, (left, top, right, bottom), fill_color(img, fill))
    if isinstance(fill, tuple):
        raise TypeError(f"Got fill={fill} for a tensor. Give one number.")
    mode: Any = padding_mode
    rows = np.pad(np.arange(height), (top, bottom), mode)
    columns = np.pad(np.arange(width), (left, right), mode)
    padded = img[..., rows[:, None], columns].contiguous()
    if padding_mode != "constant":
        return padded
    inside = np.pad(np.ones((height, width), bool), ((top, bottom), (left, right)))
    return where(inside, padded, np.array(fill).astype(img.dtype))


def crop(img: Picture, top: int, left: int, height: int, width: int) -> Picture:
    """A rectangle of the image. Any part of it that is outside the image is 0.

    >>> crop(tg.tensor([[1, 2], [3, 4]]), top=1, left=1, height=1, width=2)
    tensor([[4, 0]])
    """
    rows, columns = size_of(img)
    if isinstance(img, Image.Image):
        return img.crop((left, top, left + width, top + height))
    outside = [max(n, 0) for n in (-left, -top, left + width - columns, top + height - rows)]
    whole, top, left = pad(img, outside) if any(outside) else img, max(top, 0), max(left, 0)
    return whole[..., top : top + height, left : left + width]


def center_crop(img: Picture, output_size: Lengths) -> Picture:
    """The middle of the image, with a size of one number or (height, width).

    >>> center_crop(tg.tensor([[1, 2, 3]]), 1)
    tensor([[2]])
    """
    height, width = lengths("size", output_size, 2, least=1)
    spare = map(operator.sub, size_of(img), (height, width))
    top, left = (round(n / 2) if n > 0 else int(n / 2) for n in spare)  # as torchvision rounds
    return crop(img, top, left, height, width)
