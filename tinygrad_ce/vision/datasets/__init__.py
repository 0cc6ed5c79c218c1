"""Datasets whose examples are pairs of a PIL image and a class."""

from ...compat.unsupported import explain_missing_names
from .cifar import CIFAR10
from .folder import ImageFolder
from .mnist import MNIST, FashionMNIST

__all__ = ["CIFAR10", "MNIST", "FashionMNIST", "ImageFolder"]
explain_missing_names(globals())
