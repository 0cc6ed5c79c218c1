"""Resizing. Pillow does it for its images. For a tensor, it is one matrix product for each axis."""

from enum import Enum
from typing import Any

import numpy as np
from PIL import Image

from ...engine.tools import Array
from ...ops.arguments import operand
from ...tensor import Tensor
from .geometry import Lengths, Picture, crop, lengths, size_of


class InterpolationMode(Enum):
    """How a new pixel is computed from the old pixels near it."""

    NEAREST = "nearest"
    BILINEAR = "bilinear"
    BICUBIC = "bicubic"
    LANCZOS = "lanczos"


Interpolation = InterpolationMode | int


def resize(
    img: Picture,
    size: Lengths,
    interpolation: Interpolation = InterpolationMode.BILINEAR,
    max_size: int | None = None,
    antialias: bool | None = True,
) -> Picture:
    """Resize to (height, width). One number is the new shorter side, and keeps the proportions.

    >>> resize(tg.ones(1, 2, 4), 3).shape
    (1, 3, 6)
    """
    height, width = new_size(img, size, max_size)
    method = resampling(interpolation)
    if isinstance(img, Image.Image):
        return img.resize((width, height), method)
    rows, columns = size_of(img)
    if method == Image.Resampling.NEAREST:
        return img[..., _nearest(rows, height)[:, None], _nearest(columns, width)].contiguous()
    if method != Image.Resampling.BILINEAR:
        raise ValueError(f"Cannot resize a tensor with {method.name}. Put Resize before ToTensor.")
    pixels = img if img.is_floating_point() else img.float()
    down = bilinear_weights(rows, height, antialias).astype(pixels.dtype)
    across = bilinear_weights(columns, width, antialias).astype(pixels.dtype)
    resized = operand(down) @ (pixels @ across.T)
    return resized if img.is_floating_point() else resized.round().to(img.dtype)


def resized_crop(
    img: Picture, top: int, left: int, height: int, width: int, *args: Any, **options: Any
) -> Picture:
    """`crop`, and then `resize` with the other arguments.

    >>> resized_crop(tg.ones(1, 9, 9), 0, 0, 2, 4, size=3).shape
    (1, 3, 6)
    """
    return resize(crop(img, top, left, height, width), *args, **options)


def resampling(interpolation: Interpolation) -> Image.Resampling:
    """Pillow's constant for the method. Older courses pass that constant itself."""
    if isinstance(interpolation, InterpolationMode):
        return Image.Resampling[interpolation.name]
    return Image.Resampling(interpolation)


def new_size(img: Image.Image | Tensor, size: Lengths, max_size: int | None) -> tuple[int, int]:
    if max_size is not None:
        raise ValueError("Resize does not support max_size. Give the size as (height, width).")
    height, width = lengths("size", size, 2, least=1)
    if np.size(size) == 2:
        return height, width
    rows, columns = size_of(img)
    return height * rows // min(rows, columns), width * columns // min(rows, columns)


def _nearest(old: int, new: int) -> Array:
    """The old index of each new pixel. PyTorch rounds it in float32."""
    positions = np.arange(new, dtype=np.float32) * np.float32(old / new)
    return np.minimum(positions.astype(np.intp), old - 1)


def bilinear_weights(old: int, new: int, antialias: bool | None) -> Array:
    """Row i weighs the old pixels by how near they are to the center of new pixel i."""
    radius = max(old / new, 1) if antialias else 1  # when shrinking, every old pixel then counts
    distances = np.arange(old) + 0.5 - (np.arange(new)[:, None] + 0.5) * (old / new)
    weights = np.maximum(1 - np.abs(distances) / radius, 0)
    return np.asarray(weights / weights.sum(1, keepdims=True))
