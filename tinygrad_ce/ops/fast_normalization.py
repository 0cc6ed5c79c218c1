"""The fast path of BatchNorm on images. It finishes a few channels while they are in the cache."""

import weakref
from collections.abc import Callable
from typing import Any

import numpy as np

from ..engine import Array, reused
from ..engine.marks import fast_path, runs_in_numpy
from .image_layout import batch_first, batch_last_in_memory

LARGE = 2**15  # elements
PIECE = 2**17  # elements
ROW = 384  # elements
_known: dict[tuple[int, int], Array] = {}  # by the ids of g and x, for as long as both live


def is_large_image(x: Array) -> bool:
    return runs_in_numpy(x) and x.ndim == 4 and x.size > LARGE and x.dtype.char in "fd"


def batch_norm(x: Array, weight: Array | None, bias: Array | None, eps: float, batch: Any) -> Array:
    centre, rest, batch.var, inverse = _statistics(x, eps)
    batch.mean, scale = centre + rest, inverse if weight is None else inverse * weight
    return rescaled(x, centre, scale, (0 if bias is None else bias) - rest * scale, None, None)


def grad_x(g: Array, x: Array, weight: Array | None, eps: float) -> Array:
    """(g − mean(g) − x̂·mean(g·x̂))·weight/σ"""
    centre, rest, _, inverse = _statistics(x, eps)
    means = _gradient_means(g, x, eps)
    slope, scale = -means[1] * inverse * inverse, inverse if weight is None else inverse * weight
    return rescaled(x, centre, slope, -means[0] - rest * slope, g, scale)


def grad_weight(g: Array, x: Array, eps: float) -> Array:
    """Σ g·x̂"""
    return _gradient_means(g, x, eps)[1] * _statistics(x, eps)[3] * (x.size // x.shape[1])


def _gradient_means(g: Array, x: Array, eps: float) -> Array:
    """`gradient_moments`, which the rules of `x` and of the weight ask for one after the other."""
    if (key := (id(g), id(x))) not in _known:
        _known[key] = gradient_moments(g, x, *_statistics(x, eps)[:2])
        for array in (g, x):
            weakref.finalize(array, _known.pop, key, None)
    return _known[key]


@reused
def _statistics(x: Array, eps: float) -> tuple[Array, Array, Array, Array]:
    """`channel_moments`, and 1/σ."""
    moments = channel_moments(x)
    return moments[0], moments[1], moments[2], 1 / np.sqrt(moments[2] + eps)


@fast_path
def channel_moments(x: Array) -> Array:
    """For each channel: a centre, the mean less that centre, and the variance.

    The centre is 0, which saves a pass, unless the mean is so large that subtracting would cancel.
    """
    rows = _rows(x)

    def moments(channels: slice) -> list[Array]:
        part = rows[channels]
        mean, square = _mean(part), _mean(part, part)
        centre = np.where(mean**2 < 0.8 * square, 0, mean).astype(x.dtype)
        if centre.any():
            part = _centred(part, centre)
            mean, square = _mean(part), _mean(part, part)
        return [centre, mean, np.maximum(square - mean**2, 0)]

    return np.concatenate(_by_channels(moments, rows), 1, dtype=x.dtype)


@fast_path
def gradient_moments(g: Array, x: Array, centre: Array, rest: Array) -> Array:
    """For each channel: mean(g), and mean(g·(x − centre − rest))."""
    gradients, rows = _rows(g), _rows(x)

    def moments(channels: slice) -> list[Array]:
        mean_g = _mean(gradients[channels])
        product = _mean(gradients[channels], _centred(rows[channels], centre[channels]))
        return [mean_g, product - mean_g * rest[channels]]

    return np.concatenate(_by_channels(moments, rows), 1, dtype=g.dtype)


@fast_path
def rescaled(
    x: Array, centre: Array, scale: Array, shift: Array, g: Array | None, factor: Array | None
) -> Array:
    """(x − centre)·scale + shift, by channel. With `g`, it is (that + g)·factor."""
    rows, gradients = _rows(x), None if g is None else _rows(g)
    result = np.empty(rows.shape, np.result_type(x, scale))

    def rescale(channels: slice) -> None:
        each = channels, None, None
        part = np.multiply(
            _centred(rows[channels], centre[channels]), scale[each], result[channels]
        )
        part += shift[each]
        if gradients is not None and factor is not None:
            part += gradients[channels]
            part *= factor[each]

    _by_channels(rescale, rows)
    return batch_first(result.reshape(*x.shape[1:], len(x)))


def _centred(rows: Array, centre: Array) -> Array:
    return rows - centre[:, None, None] if centre.any() else rows


def _rows(x: Array) -> Array:
    """Each channel as a matrix. NumPy frees the GIL for dot products only if there are many."""
    batch, channels, height, width = x.shape
    pixels = next(n for n in range(max(ROW // batch, 1), 0, -1) if height * width % n == 0)
    return batch_last_in_memory.forward(x).reshape(channels, -1, pixels * batch)


def _by_channels(work: Callable[[slice], object], rows: Array) -> list[Any]:
    """These passes wait for the memory, so a second thread does not make them faster."""
    step = max(PIECE // rows[0].size, 1)
    return [work(slice(start, start + step)) for start in range(0, len(rows), step)]


def _mean(a: Array, b: Array | None = None) -> Array:
    """mean(a·b) for each channel. The rows' sums are added in float64."""
    sums = np.vecdot(a, np.ones(a.shape[-1], a.dtype) if b is None else b)
    return np.add.reduce(sums, 1, np.float64) / a[0].size
