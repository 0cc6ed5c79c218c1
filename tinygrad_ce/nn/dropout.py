"""Dropout (Srivastava et al., 2014)."""

import numpy as np

from ..creation import get_default_dtype
from ..engine import Operand, Shape, Value, array_of, mode
from ..ops import random, writes
from ..ops.arguments import operand
from ..ops.image_layout import laid_out_like
from ..tensor import Tensor
from .module import Module

__all__ = ["Dropout", "Dropout2d"]


def dropout(input: Operand, p: float = 0.5, training: bool = True, inplace: bool = False) -> Tensor:
    """Zero each element with probability `p`, and scale the rest so that the mean stays.

    >>> set(F.dropout(tg.ones(100), 0.5).tolist())
    {0.0, 2.0}
    """
    x = operand(input)
    return _drop(x, x.shape, p, training, inplace)


def dropout2d(
    input: Operand, p: float = 0.5, training: bool = True, inplace: bool = False
) -> Tensor:
    """`dropout` of whole channels, which lie along dimension 1.

    >>> sorted(set(F.dropout2d(tg.ones(1, 100, 2, 2)).sum((2, 3))[0].tolist()))
    [0.0, 8.0]
    """
    x = operand(input)
    if x.ndim < 2:
        raise ValueError(f"dropout2d got shape {x.shape}, which has no channels. Use dropout.")
    return _drop(x, x.shape[:2] + (1,) * (x.ndim - 2), p, training, inplace)


def _drop(x: Tensor, mask_shape: Shape, p: float, training: bool, inplace: bool) -> Tensor:
    _check(p)
    if not training or p == 0:
        return x
    mode.notify("training_forward", "dropout")
    p = p.item() if isinstance(p, Tensor) else p
    dtype = x.dtype if x.is_floating_point() else get_default_dtype()
    factors = np.astype(random.sample(None, random.survivors, p, mask_shape), dtype)
    factors *= 1 / (1 - p) if p < 1 else 0
    mask = Value.wrap(laid_out_like(factors, array_of(x)))
    mask.name = "mask"
    return writes.write(x, mask.mul) if inplace else x * mask


def _check(p: float) -> None:
    if not 0 <= p <= 1:
        raise ValueError(f"dropout got p={p}. Use a probability from 0 to 1.")


class _Dropout(Module):
    def __init__(self, p: float = 0.5, inplace: bool = False) -> None:
        _check(p)
        self.p, self.inplace = p, inplace


class Dropout(_Dropout):
    """`dropout` as a module. After `eval()` it changes nothing.

    >>> nn.Dropout(0.5).eval()([1.0, 2.0])
    tensor([1., 2.])
    """

    def forward(self, input: Operand) -> Tensor:
        return dropout(input, self.p, self.training, self.inplace)


class Dropout2d(_Dropout):
    """`dropout2d` as a module.

    >>> nn.Dropout2d(1.0)([[1.0]])
    tensor([[0.]])
    """

    def forward(self, input: Operand) -> Tensor:
        return dropout2d(input, self.p, self.training, self.inplace)
