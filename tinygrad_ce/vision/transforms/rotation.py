"""Rotation, of PIL images."""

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
