"""The fast path of BatchNorm on images. It finishes a few channels while they are in the cache."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..engine import Array, reused
from ..engine.marks import fast_path, runs_in_numpy
from . import pieces
from .image_layout import batch_first, batch_last_in_memory

LARGE = 2**15  # elements


def is_large_image(x: Array) -> bool:
    return runs_in_numpy(x) and x.ndim == 4 and x.size > LARGE and x.dtype.char in "fd"


def batch_norm(x: Array, weight: Array | None, bias: Array | None, eps: float, batch: Any) -> Array:
    batch.mean, rest, batch.var, inverse = _statistics(x, eps)
    scale = inverse if weight is None else inverse * weight
    shift = (0 if bias is None else bias) - rest * scale
    return rescaled(x, batch.mean, scale, shift, None, None)


def grad_x(g: Array, x: Array, weight: Array | None, eps: float) -> Array:
    """(g − mean(g) − x̂·mean(g·x̂))·weight/σ"""
    centre, rest, _, inverse = _statistics(x, eps)
    means = gradient_moments(g, x, centre, rest)
    slope = -means[1] * inverse * inverse
    scale = inverse if weight is None else inverse * weight
    return rescaled(x, centre, slope, -means[0] - rest * slope, g, scale)


def grad_weight(g: Array, x: Array, eps: float) -> Array:
    """Σ g·x̂"""
    centre, rest, _, inverse = _statistics(x, eps)
    return gradient_moments(g, x, centre, rest)[1] * inverse * (x.size // x.shape[1])


@reused
def _statistics(x: Array, eps: float) -> tuple[Array, Array, Array, Array]:
    """`channel_moments`, and 1/σ."""
    moments = channel_moments(x)
    return moments[0], moments[1], moments[2], 1 / np.sqrt(moments[2] + eps)


@fast_path
def channel_moments(x: Array) -> Array:
    """For each channel: the mean, what rounding left out of it, and the variance."""
    rows = _rows(x)

    def moments(channels: slice) -> list[Array]:
        centre = _mean(rows[channels]).astype(x.dtype)
        centred = rows[channels] - centre[:, None, None]
        rest = _mean(centred)
        return [centre, rest, np.maximum(_mean(centred, centred) - rest**2, 0)]

    return np.concatenate(_by_channels(moments, rows), 1, dtype=x.dtype)


@fast_path
def gradient_moments(g: Array, x: Array, centre: Array, rest: Array) -> Array:
    """For each channel: mean(g), and mean(g·(x − centre − rest))."""
    gradients, rows = _rows(g), _rows(x)

    def moments(channels: slice) -> list[Array]:
        mean_g = _mean(gradients[channels])
        product = _mean(gradients[channels], rows[channels] - centre[channels, None, None])
        return [mean_g, product - mean_g * rest[channels]]

    return np.concatenate(_by_channels(moments, rows), 1, dtype=g.dtype)


@fast_path
def rescaled(
    x: Array, centre: Array, scale: Array, shift: Array, g: Array | None, factor: Array | None
) -> Array:
    """(x − centre)·scale + shift, with one of each for each channel. With `g`: (that + g)·factor."""
    rows, gradients = _rows(x), None if g is None else _rows(g)
    result = np.empty(rows.shape, np.result_type(x, scale))

    def rescale(channels: slice) -> None:
        each = channels, None, None
        part = np.subtract(rows[channels], centre[each], out=result[channels])
        part *= scale[each]
        part += shift[each]
        if gradients is not None and factor is not None:
            part += gradients[channels]
            part *= factor[each]

    _by_channels(rescale, rows)
    return batch_first(result.reshape(*x.shape[1:], len(x)))


def _rows(x: Array) -> Array:
    """The images as (channel, row, column and N)."""
    return batch_last_in_memory.forward(x).reshape(*x.shape[1:3], -1)


def _by_channels(work: Callable[[slice], object], rows: Array) -> list[Any]:
    return pieces.in_pieces(work, len(rows), pieces.PIECE // 2 // rows[0].size)


def _mean(a: Array, b: Array | None = None) -> Array:
    """mean(a·b) for each channel. The rows' sums are added in float64."""
    sums = np.vecdot(a, np.ones(a.shape[-1], a.dtype) if b is None else b)
    return np.add.reduce(sums, 1, np.float64) / a[0].size
