"""Convolution as a matrix product: each filter is a row, and each window of the images a column.

Convolution, its transpose and correlation are each other's gradients. On a batch of images, each
takes the fast path in strips.py.
"""

import math
from typing import Any

import numpy as np

from ..engine import Array, Shape, op, primitive, reads_as, reused
from ..engine.summation import total
from .image_layout import batch_first, batch_last
from .strips import convolved, correlated, has_long_rows
from .windows import Window, overlap_add, windows


@reused
def _columns(x: Array, window: Window, groups: int) -> Array:
    """For each group, a matrix with one window in each column."""
    patches = windows(x, window=window, fill=0)
    return _matrices(np.reshape(patches, (x.shape[1] * window.area, *patches.shape[2:])), groups)


def _matrices(x: Array, groups: int) -> Array:
    """A matrix for each group, with one row for each of its filters or channels."""
    return np.reshape(x, (groups, x.shape[0] // groups, math.prod(x.shape[1:])))


@op
def conv2d(x: Array, weight: Array, bias: Array, *, window: Window, groups: int) -> Array:
    shape = x.shape[0], weight.shape[0], *window.grid(x.shape)
    if has_long_rows(shape, groups):
        return convolved(x, weight, bias, window, groups)
    product = _matrices(weight, groups) @ _columns(x, window, groups)
    images = batch_first(np.reshape(product, (*shape[1:], shape[0])))
    images = images if bias is None else images + bias[:, None, None]
    return reads_as(lambda: convolved(x, weight, bias, window, groups), images)


@conv2d.rule("x")
def conv2d_grad_x(g: Array, out: Array, x: Array, weight: Array, bias: Array, **how: Any) -> Array:
    return conv_transpose(g, weight, shape=x.shape, **how)


@conv2d.rule("weight")
def conv2d_grad_weight(
    g: Array, out: Array, x: Array, weight: Array, bias: Array, **how: Any
) -> Array:
    return correlate(x, g, shape=weight.shape, **how)


@conv2d.rule("bias")
def conv2d_grad_bias(
    g: Array, out: Array, x: Array, weight: Array, bias: Array, **how: Any
) -> Array:
    return total(g, axis=(0, 2, 3))


@op
@primitive
def conv_transpose(y: Array, weight: Array, *, window: Window, groups: int, shape: Shape) -> Array:
    """Images of the given shape, to which each element of `y` adds a scaled filter."""
    if has_long_rows(shape, groups) and (back := window.reversed()):
        # With a stride of 1, this is a convolution with the flipped filters.
        filters = weight.reshape(groups, len(weight) // groups, weight.shape[1], window.area)
        flipped = filters[..., ::-1].swapaxes(1, 2).reshape(shape[1], -1, window.area)
        return convolved(y, flipped, None, back, groups)
    patches = _matrices(weight, groups).mT @ _matrices(batch_last(y), groups)
    return overlap_add.forward(patches, window=window, shape=shape)


@conv_transpose.rule("y")
def conv_transpose_grad_y(
    g: Array, out: Array, y: Array, weight: Array, *, shape: Shape, **how: Any
) -> Array:
    return conv2d(g, weight, None, **how)


@conv_transpose.rule("weight")
def conv_transpose_grad_weight(
    g: Array, out: Array, y: Array, weight: Array, *, shape: Shape, **how: Any
) -> Array:
    return correlate(g, y, shape=weight.shape, **how)


@op
def correlate(x: Array, y: Array, *, window: Window, groups: int, shape: Shape) -> Array:
    """Filters that are the sum of the windows of `x`, each scaled by its element of `y`."""
    if has_long_rows(y.shape, groups):
        return correlated(x, y, window, groups, shape)
    return np.reshape(_matrices(batch_last(y), groups) @ _columns(x, window, groups).mT, shape)


@correlate.rule("x")
def correlate_grad_x(
    g: Array, out: Array, x: Array, y: Array, *, shape: Shape, **how: Any
) -> Array:
    return conv_transpose(y, g, shape=x.shape, **how)


@correlate.rule("y")
def correlate_grad_y(
    g: Array, out: Array, x: Array, y: Array, *, shape: Shape, **how: Any
) -> Array:
    return conv2d(x, g, None, **how)
