"""The transforms as functions."""

from ...compat.unsupported import explain_missing_names
from .color import (
    adjust_brightness,
    adjust_contrast,
    adjust_hue,
    adjust_saturation,
    rgb_to_grayscale,
)
from .conversion import normalize, pil_to_tensor, to_pil_image, to_tensor
from .geometry import center_crop, crop, hflip, pad, vflip
from .resizing import InterpolationMode, resize, resized_crop
from .warping import affine, rotate

__all__ = [
    "InterpolationMode", "adjust_brightness", "adjust_contrast", "adjust_hue", "adjust_saturation",
    "affine", "center_crop", "crop", "hflip", "normalize", "pad", "pil_to_tensor", "resize",
    "resized_crop", "rgb_to_grayscale", "rotate", "to_pil_image", "to_tensor", "vflip",
]  # fmt: skip
explain_missing_names(globals())
