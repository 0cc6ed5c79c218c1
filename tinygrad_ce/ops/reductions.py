"""Reductions: sums, means, products, variances, norms and counts.

Each rule broadcasts the gradient back to the input's shape. A count has no gradient.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ..engine import (
    Array,
    DType,
    Op,
    Operand,
    array_of,
    called,
    mode,
    op,
    primitive,
    reads_as,
    reused,
)
from ..engine.marks import refuse
from ..engine.summation import loses_digits, total
from ..engine.types import Tensor
from .arguments import Dims, axes_of, axis_of, numpy_spelling, operand
from .image_layout import laid_out_like
from .shapes import astype

__all__ = [
    "bincount", "count_nonzero", "cumsum", "histc", "histogram", "mean", "norm", "prod", "std",
    "sum", "unique", "var",
]  # fmt: skip

Axes = tuple[int, ...]
BLOCK = 2**16  # elements that a running total holds in float64 at one time
Order = float | str | None  # which norm: a power, inf or "fro"


def reduce(reduction: Op, input: Operand, dim: Dims, keepdim: bool, **options: object) -> Tensor:
    """Call an op that takes NumPy's `axis` and `keepdims` with PyTorch's arguments."""
    x = operand(input)
    return reduction(x, axis=axes_of(dim, x.ndim), keepdims=keepdim, **options)


def _accumulated(input: Operand, dtype: DType | None = None) -> Tensor:
    """The input in the dtype of its sum. NumPy's uint64 would turn `sum - 5` into 1.8e19."""
    x = operand(input)
    if dtype is not None:
        return astype(x, dtype)
    return astype(x, np.int64) if x.dtype.kind == "u" else x


def unreduce(reduced: Array, x: Array, axis: Axes) -> Array:
    """Put the reduced axes back with size 1, so that the result broadcasts against `x`."""
    if reduced.ndim not in (0, x.ndim):
        reduced = np.reshape(reduced, [1 if i in axis else n for i, n in enumerate(x.shape)])
    return laid_out_like(reduced, x)


def count(x: Array, axis: Axes) -> int:
    return math.prod(map(x.shape.__getitem__, axis))


@op(symbol="Σ", reusable=True)
def _sum(x: Array, *, axis: Axes, keepdims: bool) -> Array:
    return total(x, axis, keepdims)


@_sum.rule("x")
def sum_grad(g: Array, out: Array, x: Array, *, axis: Axes, keepdims: bool) -> Array:
    return np.broadcast_to(unreduce(g, x, axis), x.shape)


@numpy_spelling
def sum(
    input: Operand, dim: Dims = None, keepdim: bool = False, *, dtype: DType | None = None
) -> Tensor:
    """The sum over `dim`, or over everything.

    >>> tg.sum([[1.0, 2.0], [3.0, 4.0]], dim=0)
    tensor([4., 6.])
    """
    return reduce(_sum, _accumulated(input, dtype), dim, keepdim)


def sum_divided(x: Array, axis: Axes, keepdims: bool, n: float) -> Array:
    """Σx / n. In float16 the sum alone would overflow at 65,504."""
    if x.dtype != np.float16:
        return total(x, axis, keepdims) / n
    return np.astype(total(np.astype(x, np.float32), axis, keepdims) / n, x.dtype)


@op(reusable=True)
def _mean(x: Array, *, axis: Axes, keepdims: bool) -> Array:
    return sum_divided(x, axis, keepdims, called("n", count(x, axis)))


@_mean.rule("x")
def mean_grad(g: Array, out: Array, x: Array, *, axis: Axes, keepdims: bool) -> Array:
    return np.broadcast_to(unreduce(g, x, axis) / called("n", count(x, axis)), x.shape)


@numpy_spelling
def mean(
    input: Operand, dim: Dims = None, keepdim: bool = False, *, dtype: DType | None = None
) -> Tensor:
    """The mean over `dim`, or over everything.

    >>> tg.mean([[1.0, 2.0], [3.0, 4.0]], dim=1)
    tensor([1.5, 3.5])
    """
    return reduce(_mean, input if dtype is None else astype(input, dtype), dim, keepdim)


@op(symbol="Π")
def _prod(x: Array, *, axis: Axes, keepdims: bool) -> Array:
    return np.prod(x, axis=axis, keepdims=keepdims)


@_prod.rule("x")
def prod_grad(g: Array, out: Array, x: Array, *, axis: Axes, keepdims: bool) -> Array:
    order = (*axis, *(i for i in range(x.ndim) if i not in axis))
    moved = np.transpose(x, order)
    others = _product_of_others(np.reshape(moved, (count(x, axis), *moved.shape[len(axis) :])))
    others = np.transpose(np.reshape(others, moved.shape), np.argsort(order).tolist())
    return unreduce(g, x, axis) * called("Π others", others)


def _product_of_others(x: Array) -> Array:
    """Along axis 0. Dividing the whole product by each element would fail at a zero."""
    n = x.shape[0]
    if n <= 1:
        return np.ones_like(x)
    half = n // 2
    a, b, odd = x[:half], x[half : 2 * half], x[2 * half :]
    outside = _product_of_others(np.concatenate([a * b, odd]))  # for each pair, of all the rest
    return np.concatenate([outside[:half] * b, outside[:half] * a, outside[half:]])


@numpy_spelling
def prod(input: Operand, dim: Dims = None, keepdim: bool = False) -> Tensor:
    """The product over `dim`, or over everything.

    >>> tg.prod([2.0, 3.0, 4.0])
    tensor(24.)
    """
    return reduce(_prod, _accumulated(input), dim, keepdim)


@op(reusable=True, keeps_layout=False)
def _cumsum(x: Array, *, axis: int) -> Array:
    if loses_digits(x.dtype, x.shape[axis]):
        return reads_as(lambda: np.cumsum(x, axis), _cumsum_in_float64(x, axis))
    return np.cumsum(x, axis)


@primitive
def _cumsum_in_float64(x: Array, axis: int) -> Array:
    """np.cumsum with its running total in float64, a block at a time to save memory."""
    result = np.empty_like(x)
    terms, sums = np.moveaxis(x, axis, 0), np.moveaxis(result, axis, 0)
    rows, carried = max(BLOCK * len(terms) // max(x.size, 1), 1), 0.0
    for start in range(0, len(terms), rows):
        block = np.astype(terms[start : start + rows], np.float64)
        block[0] += carried
        sums[start : start + rows] = np.cumsum(block, 0, out=block)
        carried = block[-1]
    return result


@_cumsum.rule("x")
def cumsum_grad(g: Array, out: Array, x: Array, *, axis: int) -> Array:
    backwards = (*[slice(None)] * axis, slice(None, None, -1))
    return _cumsum(g[backwards], axis=axis)[backwards]  # each element is in all the later sums


@numpy_spelling
def cumsum(input: Operand, dim: int) -> Tensor:
    """The running total along `dim`.

    >>> tg.cumsum([1, 2, 3], dim=0)
    tensor([1, 3, 6])
    """
    x = _accumulated(input)
    return _cumsum(x, axis=axis_of(dim, x.ndim)) if x.ndim else sum(x)


def deviations(x: Array, axis: Axes) -> tuple[Array, Array]:
    """x − mean(x), and mean(x). A second pass removes the rounding error of a large mean."""
    n = count(x, axis)
    centre = reads_as(lambda: mean(x, axis, keepdim=True), sum_divided(x, axis, True, n))
    centred = x - centre
    centred -= sum_divided(centred, axis, True, n)
    return reads_as(lambda: x - centre, centred), centre


@reused
def _deviations(x: Array, axis: Axes) -> Array:
    return deviations(x, axis)[0]


def _divisor(x: Array, axis: Axes, correction: float) -> float:
    """The n − 1 that a variance divides by."""
    return max(count(x, axis) - correction, 0)


@op
def _var(x: Array, *, axis: Axes, keepdims: bool, correction: float) -> Array:
    n = _divisor(x, axis, correction)
    return sum_divided(_deviations(x, axis) ** 2, axis, keepdims, n)


@_var.rule("x")
def var_grad(
    g: Array, out: Array, x: Array, *, axis: Axes, keepdims: bool, correction: float
) -> Array:
    g, n, centred = unreduce(g, x, axis), _divisor(x, axis, correction), _deviations(x, axis)
    return reads_as(lambda: g * 2 * centred / n, g * 2 / n * centred)  # one pass over x, not two


@op
def _std(x: Array, *, axis: Axes, keepdims: bool, correction: float) -> Array:
    length = _norm(_deviations(x, axis), axis=axis, keepdims=keepdims, p=2)
    return length / math.sqrt(_divisor(x, axis, correction))


@_std.rule("x")
def std_grad(
    g: Array, out: Array, x: Array, *, axis: Axes, keepdims: bool, correction: float
) -> Array:
    standardised = _divide_by_norm(_deviations(x, axis), unreduce(out, x, axis))
    return unreduce(g, x, axis) * standardised / _divisor(x, axis, correction)


def _with_correction(
    op: Op, x: Operand, dim: Dims, unbiased: bool | None, keepdim: bool, correction: float | None
) -> Tensor:
    if isinstance(dim, bool):  # PyTorch also reads var(x, False) as unbiased=False
        dim, unbiased = None, dim
    if unbiased is not None and correction is not None:
        raise TypeError(f"{op.name} got both unbiased and correction. Give one.")
    if correction is None:
        correction = 1 if unbiased is None else int(unbiased)
    return reduce(op, x, dim, keepdim, correction=correction)


@numpy_spelling
def var(
    input: Operand,
    dim: Dims = None,
    unbiased: bool | None = None,
    keepdim: bool = False,
    *,
    correction: float | None = None,
) -> Tensor:
    """The variance. It divides by n − 1, unless `unbiased=False` or `correction=0`.

    >>> tg.var([1.0, 2.0, 3.0])
    tensor(1.)
    """
    return _with_correction(_var, input, dim, unbiased, keepdim, correction)


@numpy_spelling
def std(
    input: Operand,
    dim: Dims = None,
    unbiased: bool | None = None,
    keepdim: bool = False,
    *,
    correction: float | None = None,
) -> Tensor:
    """The standard deviation, the square root of `var`. Where it is 0, its gradient is 0 too.

    >>> tg.std([1.0, 3.0], correction=0)
    tensor(1.)
    """
    return _with_correction(_std, input, dim, unbiased, keepdim, correction)


def _divide_by_norm(x: Array, length: Array) -> Array:
    """x/length. At length 0 a norm has no derivative, and we use 0, as PyTorch does."""
    return reads_as(lambda: x / length, x / np.where(length == 0, np.inf, length))


@op
def _norm(x: Array, *, axis: Axes, keepdims: bool, p: float) -> Array:
    # Measure in units of the largest element, or the powers could overflow or round to 0.
    unit = np.max(np.abs(x), axis=axis, keepdims=True, initial=0)
    unit = np.where(np.isfinite(unit) & (unit > 0), unit, 1)
    length = unit * total(np.abs(x / unit) ** p, axis, keepdims=True) ** (1 / p)
    return length if keepdims else np.squeeze(length, axis)


@_norm.rule("x")
def norm_grad(g: Array, out: Array, x: Array, *, axis: Axes, keepdims: bool, p: float) -> Array:
    g, ratio = unreduce(g, x, axis), _divide_by_norm(x, unreduce(out, x, axis))
    if p == 2:
        return g * ratio
    return g * np.sign(x) * np.where(x == 0, 1, np.abs(ratio)) ** (p - 1)


@numpy_spelling
def norm(input: Operand, p: Order = "fro", dim: Dims = None, keepdim: bool = False) -> Tensor:
    """(Σ|x|ᵖ)^(1/p). The default is the Euclidean length, and p=inf gives the largest |x|.

    >>> tg.norm([3.0, 4.0])
    tensor(5.)
    """
    x, p = operand(input), 2 if p is None or p == "fro" else p
    if isinstance(p, str):
        raise ValueError(f"norm does not support p={p!r}. Give a number, inf or 'fro'.")
    if math.isinf(p):
        return abs(x).amax(dim, keepdim) if p > 0 else abs(x).amin(dim, keepdim)
    if p in (0, 1):
        return sum(abs(x) if p else (x != 0).to(x), dim, keepdim)
    return reduce(_norm, x, dim, keepdim, p=p)


class Histogram(NamedTuple):
    hist: Tensor
    bin_edges: Tensor


@numpy_spelling
def count_nonzero(input: Operand, dim: Dims = None) -> Tensor:
    """How many elements are not 0.

    >>> tg.count_nonzero([0, 5, 7])
    tensor(2)
    """
    return (operand(input) != 0).sum(dim)


def unique(
    input: Operand,
    sorted: bool = True,
    return_inverse: bool = False,
    return_counts: bool = False,
    dim: int | None = None,
) -> Any:
    """The distinct values, always sorted. It can add each element's index in them, and counts.

    >>> tg.unique([3, 1, 3], return_counts=True)
    (tensor([1, 3]), tensor([1, 2]))
    """
    x = array_of(operand(input))
    axis = None if dim is None else axis_of(dim, x.ndim)
    values, inverse, counts = np.unique(np.asarray(x), False, True, True, axis, equal_nan=False)
    inverse = inverse.reshape(x.shape if dim is None else -1)
    extras = [inverse] * return_inverse + [counts] * return_counts
    return tuple(map(operand, (values, *extras))) if extras else operand(values)


def bincount(input: Operand, weights: Operand | None = None, minlength: int = 0) -> Tensor:
    """How often each of 0, 1, 2, … appears, or the sum of its weights.

    >>> tg.bincount([0, 2, 2])
    tensor([1, 0, 2])
    """
    x = np.asarray(array_of(operand(input)))
    if x.ndim != 1 or x.dtype.kind not in "iu":
        raise ValueError(f"bincount got {x.dtype} of shape {x.shape}. Give a vector of integers.")
    refuse(x < 0, x, "bincount got the value {}. Give integers from 0 up.")
    if weights is None:
        return operand(np.bincount(x, minlength=minlength))
    w = operand(weights)
    if w.requires_grad and mode.grad_enabled:
        raise RuntimeError("bincount has no gradient. Detach the weights, or use index_add.")
    sums = operand(np.bincount(x, array_of(w), minlength))
    return sums.float() if w.dtype == np.float32 else sums.double()


def histogram(
    input: Operand,
    bins: Operand = 100,
    *,
    range: Sequence[float] | None = None,
    weight: Operand | None = None,
    density: bool = False,
) -> Histogram:
    """The count in each bin, and the bins' edges. `bins` is their number, or the edges.

    >>> tg.histogram([1.0, 2.0, 2.5], 2).hist
    tensor([1., 2.])
    """
    x, edges = np.asarray(array_of(operand(input))), np.asarray(array_of(operand(bins)))
    if x.dtype.kind != "f":
        raise TypeError(f"A histogram needs floats, but got {x.dtype}. Convert with .float().")
    if not edges.ndim:  # an element is compared with the edges in its own precision
        limits = None if range is None else (range[0], range[1])
        edges = np.histogram_bin_edges(x.astype(np.float64), int(edges), limits).astype(x.dtype)
    weights = None if weight is None else np.astype(array_of(operand(weight)), np.float64)
    counts, _ = np.histogram(x, edges, weights=weights, density=density)
    return Histogram(operand(counts.astype(x.dtype)), operand(edges))


def histc(input: Operand, bins: int = 100, min: float = 0, max: float = 0) -> Tensor:
    """The counts in equal bins from `min` to `max`. If those are equal, the data set the range.

    >>> tg.histc([1.0, 2.0, 1.0], bins=4, min=0, max=3)
    tensor([0., 2., 1., 0.])
    """
    return histogram(input, bins, range=None if min == max else (min, max)).hist
