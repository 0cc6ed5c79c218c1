"""Layers, activations and losses as plain functions. Import it as F."""

from ..ops.activations import sigmoid, tanh
from ..ops.products import linear
from ..ops.softmax import log_softmax, softmax
from .activations import gelu, leaky_relu, relu, softplus
from .losses import (
    binary_cross_entropy,
    binary_cross_entropy_with_logits,
    cross_entropy,
    mse_loss,
    nll_loss,
    one_hot,
)

__all__ = [
    "binary_cross_entropy",
    "binary_cross_entropy_with_logits",
    "cross_entropy",
    "gelu",
    "leaky_relu",
    "linear",
    "log_softmax",
    "mse_loss",
    "nll_loss",
    "one_hot",
    "relu",
    "sigmoid",
    "softmax",
    "softplus",
    "tanh",
]
