"""Transforms: the steps that a dataset applies to each image."""

# ruff: noqa: F403, F405

from ...compat.unsupported import explain_missing_names
from . import functional, v2
from .augmentation import *
from .resizing import InterpolationMode
from .steps import *
from .steps import Resize

__all__ = [
    "CenterCrop", "ColorJitter", "Compose", "Grayscale", "InterpolationMode", "Lambda", "Normalize",
    "PILToTensor", "Pad", "RandomAffine", "RandomApply", "RandomCrop", "RandomErasing",
    "RandomGrayscale", "RandomHorizontalFlip", "RandomResizedCrop", "RandomRotation",
    "RandomVerticalFlip", "Resize", "ToPILImage", "ToTensor", "functional", "v2",
]  # fmt: skip
explain_missing_names(globals())
