"""Rotations and other affine maps, of PIL images."""

from collections.abc import Sequence

import numpy as np
from PIL import Image

from .conversion import require_pil
from .geometry import Fill, fill_color
from .resizing import Interpolation, InterpolationMode, resampling


def rotate(
    img: Image.Image,
    angle: float,
    interpolation: Interpolation = InterpolationMode.NEAREST,
    expand: bool = False,
    center: tuple[float, float] | None = None,
    fill: Fill | None = None,
) -> Image.Image:
    """Rotate anticlockwise by `angle` degrees. With `expand`, the image grows to keep its corners.

    >>> rotate(Image.new("L", (4, 2)), 90, expand=True).size
    (2, 4)
    """
    color = fill_color(require_pil(img), fill or 0)
    return img.rotate(angle, resampling(interpolation), expand, center, fillcolor=color)


def affine(
    img: Image.Image,
    angle: float,
    translate: Sequence[float],
    scale: float,
    shear: float | Sequence[float],
    interpolation: Interpolation = InterpolationMode.NEAREST,
    fill: Fill | None = None,
    center: tuple[float, float] | None = None,
) -> Image.Image:
    """Shear, scale and rotate clockwise around `center`, and then move by (right, down) pixels.

    >>> affine(Image.new("L", (3, 1), 9), 0, translate=(1, 0), scale=1, shear=0).getpixel((0, 0))
    0
    """
    color = fill_color(require_pil(img), fill or 0)
    middle = np.divide(img.size, 2) if center is None else np.array(center)
    x, y = np.tan(np.radians(np.resize(shear, 2) if np.ndim(shear) else np.append(shear, 0)))
    cos, sin = np.cos(np.radians(angle)), np.sin(np.radians(angle))
    forward = scale * np.array([[cos, -sin], [sin, cos]]) @ [[1, 0], [-y, 1]] @ [[1, -x], [0, 1]]
    back = np.linalg.inv(forward)  # Pillow wants the way from a new pixel to the old one
    data = np.column_stack([back, middle - back @ (middle + translate)]).ravel().tolist()
    method = resampling(interpolation)
    return img.transform(img.size, Image.Transform.AFFINE, data, method, fillcolor=color)
