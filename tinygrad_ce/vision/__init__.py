"""The part of torchvision that a first course uses: datasets of images, and their transforms."""

from ..compat.unsupported import explain_missing_names
from . import datasets, models, transforms, utils

__all__ = ["datasets", "models", "transforms", "utils"]
__version__ = "0.29.1+tinygrad.ce"  # scripts check it, so it names the torchvision that we follow
explain_missing_names(globals())
