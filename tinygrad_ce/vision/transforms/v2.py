"""torchvision's second version of the transforms. Here, each takes one image."""

# ruff: noqa: F403, F405

from dataclasses import dataclass

import numpy as np
from PIL import Image

from ...compat.unsupported import explain_missing_names
from ...engine.tools import Array, DType, array_of
from ...ops.arguments import operand
from ...tensor import Tensor
from . import steps
from .augmentation import *
from .conversion import pil_to_tensor
from .geometry import Picture
from .resizing import InterpolationMode, bilinear_weights, new_size, resampling
from .steps import *

__all__ = [
    "CenterCrop", "ColorJitter", "Compose", "Grayscale", "InterpolationMode", "Lambda", "Normalize",
    "PILToTensor", "Pad", "RandomAffine", "RandomApply", "RandomCrop", "RandomErasing",
    "RandomGrayscale", "RandomHorizontalFlip", "RandomResizedCrop", "RandomRotation",
    "RandomVerticalFlip", "Resize", "ToDtype", "ToImage", "ToPILImage", "ToTensor",
]  # fmt: skip


@dataclass(eq=False)
class ToImage:
    """From a PIL image or an array to a tensor of shape (channels, height, width), not scaled."""

    def __call__(self, pic: Image.Image | Array | Tensor) -> Tensor:
        if isinstance(pic, Tensor):
            return pic[None] if pic.ndim == 2 else pic
        return pil_to_tensor(pic)


@dataclass(eq=False)
class ToDtype:
    """Convert a tensor. With `scale`, bytes from 0 to 255 correspond to floats from 0 to 1.

    >>> ToDtype(tg.float32, scale=True)(tg.tensor([255], dtype=tg.uint8)).item()
    1.0
    """

    dtype: DType
    scale: bool = False

    def __call__(self, img: Picture) -> Picture:
        if not isinstance(img, Tensor):
            return img
        old, new = img.dtype, np.dtype(self.dtype)
        if not self.scale or old == new or old.kind == new.kind == "f":
            return img.to(new)
        if old == np.uint8 and new.kind == "f":
            return img.to(new) * (1 / 255)
        if old.kind == "f" and new == np.uint8:
            return (img * 255.999).to(new)  # so that each byte gets an equal part of the range
        raise TypeError(f"ToDtype scales only between uint8 and floats, but got {old} and {new}.")


class Resize(steps.Resize):
    """Resize to (height, width). Unlike the first version, it computes bytes with integers."""

    def __call__(self, img: Picture) -> Picture:
        is_bilinear = resampling(self.interpolation) == Image.Resampling.BILINEAR
        if not (isinstance(img, Tensor) and img.dtype == np.uint8 and is_bilinear):
            return super().__call__(img)
        pixels = array_of(img)
        for length in reversed(new_size(img, self.size, self.max_size)):
            weights = bilinear_weights(pixels.shape[-1], length, self.antialias)
            unit = 2.0 ** np.floor(np.log2((2**15 - 0.5) / weights.max()))  # weights fit in int16
            weights = np.floor(weights * unit + 0.5) / unit
            pixels = np.floor(pixels @ weights.T + 0.5).clip(0, 255).swapaxes(-1, -2)
        return operand(pixels.astype(np.uint8, order="C"))


explain_missing_names(globals())
