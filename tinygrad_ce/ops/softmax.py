"""Softmax and its logarithms, at full precision however confident the model is."""

import functools
import math

import numpy as np

from ..engine import Array, op, reads_as, reused
from ..engine.marks import fast_path, runs_in_numpy
from ..engine.summation import FEW, total
from .comparison import mul_or_zero, zero_unless
from .reductions import Axes, unreduce

LARGE = 2048  # elements. From here on, the passes over an array cost more than the calls.
SHORT_ROW = 32  # elements. Such rows are compared faster as the columns of a transposed copy.
MAX_COPY = 2**17  # elements. A larger copy would not stay in the cache.
_maxima = functools.partial(np.maximum.reduce, keepdims=True, initial=-np.inf)


@reused
def _exponentials(z: Array, axis: Axes) -> tuple[Array, Array, Array, Array]:
    """max z; z − max z; its exponential; and the sum of that without the top class's 1."""
    z = z if z.dtype.kind == "f" else np.astype(z, np.float64)
    peak = peaks(z, axis) if runs_in_numpy(z) and z.size > FEW else _maxima(z, axis)
    shifted = z - peak  # so that no exponential overflows
    exponentials = np.exp(shifted)
    tops = np.astype(shifted == 0, z.dtype)  # 1 for the top class and any that tie with it
    rest = total(exponentials - tops, axis, keepdims=True) + (total(tops, axis, keepdims=True) - 1)
    return peak, shifted, exponentials, rest


@fast_path
def peaks(z: Array, axis: Axes) -> Array:
    """z.max(axis, keepdims=True), which is slow in NumPy if there are many short rows."""
    if axis != (z.ndim - 1,) or not z.flags.c_contiguous:
        return _maxima(z, axis)
    length = z.shape[-1]
    if length <= SHORT_ROW and z.size <= MAX_COPY:
        maxima = np.maximum.reduce(z.reshape(-1, length).T.copy())
    else:
        maxima = np.maximum.reduceat(z.ravel(), np.arange(0, z.size, length))
    return maxima.reshape(*z.shape[:-1], 1)


def only_where(mask: Array, x: Array) -> Array:
    """`x` where the mask is true and 0 elsewhere, in the faster way for its size."""
    return zero_unless(x, mask) if math.prod(mask.shape) >= LARGE else np.where(mask, x, 0)


def exact_top_class(gradient: Array, p: Array, axis: Axes) -> Array:
    """A gradient of logits sums to 0, because adding one number to them all changes nothing."""
    # The top class's p − 1 would round to 0, so make it minus the sum of the others.
    excess = only_where(p > 0.5, total(gradient, axis, keepdims=True))
    return reads_as(lambda: gradient, gradient - excess)


@op(keeps_layout=False)
def softmax(z: Array, *, axis: Axes) -> Array:
    _, _, exponentials, rest = _exponentials(z, axis)
    return exponentials / (1 + rest)


@softmax.rule("z")
def softmax_grad(g: Array, out: Array, z: Array, *, axis: Axes) -> Array:
    weighted = mul_or_zero(g, out)
    gradient = weighted - mul_or_zero(total(weighted, axis, keepdims=True), out)
    return exact_top_class(gradient, out, axis)


@op(keeps_layout=False)
def log_softmax(z: Array, *, axis: Axes) -> Array:
    _, shifted, _, rest = _exponentials(z, axis)
    return shifted - np.log1p(rest)  # log(1 + rest) would round to 0 for a tiny rest


@log_softmax.rule("z")
def log_softmax_grad(g: Array, out: Array, z: Array, *, axis: Axes) -> Array:
    p = softmax(z, axis=axis)
    return exact_top_class(g - mul_or_zero(total(g, axis, keepdims=True), p), p, axis)


@op
def logsumexp(z: Array, *, axis: Axes, keepdims: bool) -> Array:
    peak, _, _, rest = _exponentials(z, axis)
    result = np.where(np.isinf(peak), peak, peak + np.log1p(rest))
    return result if keepdims else np.squeeze(result, axis)


@logsumexp.rule("z")
def logsumexp_grad(g: Array, out: Array, z: Array, *, axis: Axes, keepdims: bool) -> Array:
    return mul_or_zero(unreduce(g, z, axis), softmax(z, axis=axis))
