"""Modules: layers, activations and losses, with PyTorch's names, arguments and defaults."""

from . import functional
from .activations import GELU, LeakyReLU, ReLU, Sigmoid, Softplus, Tanh
from .containers import Sequential
from .criteria import BCELoss, BCEWithLogitsLoss, CrossEntropyLoss, MSELoss, NLLLoss
from .linear import Linear
from .module import Module, Parameter

__all__ = [
    "GELU",
    "BCELoss",
    "BCEWithLogitsLoss",
    "CrossEntropyLoss",
    "LeakyReLU",
    "Linear",
    "MSELoss",
    "Module",
    "NLLLoss",
    "Parameter",
    "ReLU",
    "Sequential",
    "Sigmoid",
    "Softplus",
    "Tanh",
    "functional",
]
