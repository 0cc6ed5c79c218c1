"""Layer and batch normalisation: x̂ = (x − mean)/√(var + ε), and then x̂·weight + bias.

The two differ only in the axes that the mean and the variance are taken along. The rules change
their own temporary arrays in place, which saves memory traffic.
"""

import functools

import numpy as np

from ..engine import Array, called, op, reads_as, reused
from ..engine.summation import total
from . import fast_normalization as fast
from .reductions import Axes, count, deviations, mean, sum_divided


class Moments:
    """Where `batch_norm` leaves the batch's mean and variance, for the running statistics."""

    mean: Array
    var: Array


@reused
def _standardised(x: Array, axis: Axes, eps: float) -> tuple[Array, Array, Array, Array]:
    """x̂; its divisor σ = √(var + ε); the mean; and the variance."""
    x_hat, centre = deviations(x, axis)
    var = _mean(x_hat * x_hat, axis)
    sigma = _sigma(var, eps)
    x_hat /= sigma
    return called("x̂", x_hat), sigma, centre, var


def _sigma(var: Array, eps: float) -> Array:
    return called("σ", np.sqrt(var + eps))


def _mean(x: Array, axis: Axes) -> Array:
    return sum_divided(x, axis, True, called("n", count(x, axis)))


def _affine(x: Array, weight: Array | None, bias: Array | None) -> Array:
    if weight is None:
        return x if bias is None else x + bias
    result = x * weight
    if bias is not None:
        result += bias
    return result


def _through_statistics(g: Array, x_hat: Array, axis: Axes) -> Array:
    """g − mean(g) − x̂·mean(g·x̂). Each x also acts through the mean and the variance."""
    result = x_hat * -_mean(g * x_hat, axis)
    result += g
    result -= _mean(g, axis)
    return reads_as(lambda: g - mean(g, axis, True) - x_hat * mean(g * x_hat, axis, True), result)


@op(keeps_layout=False)
def layer_norm(x: Array, weight: Array, bias: Array, *, axis: Axes, eps: float) -> Array:
    return _affine(_standardised(x, axis, eps)[0], weight, bias)


@layer_norm.rule("x")
def layer_norm_grad_x(
    g: Array, out: Array, x: Array, weight: Array, bias: Array, *, axis: Axes, eps: float
) -> Array:
    x_hat, sigma, _, _ = _standardised(x, axis, eps)
    result = _through_statistics(_affine(g, weight, None), x_hat, axis)
    result /= sigma
    return result


@layer_norm.rule("weight")
def layer_norm_grad_weight(
    g: Array, out: Array, x: Array, weight: Array, bias: Array, *, axis: Axes, eps: float
) -> Array:
    return g * _standardised(x, axis, eps)[0]


@layer_norm.rule("bias")
def layer_norm_grad_bias(g: Array, out: Array, *inputs: Array, **options: object) -> Array:
    return g


def _by_channel(vector: Array, x: Array) -> Array:
    """One number for each channel, in a shape that broadcasts along dimension 1 of `x`."""
    if vector is None or x.ndim == 2:
        return vector
    return np.reshape(vector, (x.shape[1], *[1] * (x.ndim - 2)))


def _rescale(temporary: Array, weight: Array | None, sigma: Array) -> Array:
    """Multiply each channel by weight/σ, in place."""
    if weight is None:
        temporary /= sigma
    else:
        temporary *= _by_channel(weight, temporary) / sigma
    return temporary


@functools.cache
def batch_axes(ndim: int) -> Axes:
    """All axes but the channels'. It is always the same tuple, which `reused` needs."""
    return 0, *range(2, ndim)


@op(keeps_layout=False)
def batch_norm(x: Array, weight: Array, bias: Array, *, eps: float, moments: Moments) -> Array:
    if fast.is_large_image(x):
        return fast.batch_norm(x, weight, bias, eps, moments)
    x_hat, _, moments.mean, moments.var = _standardised(x, batch_axes(x.ndim), eps)
    return _affine(x_hat, _by_channel(weight, x), _by_channel(bias, x))


@batch_norm.rule("x")
def batch_norm_grad_x(
    g: Array, out: Array, x: Array, weight: Array, bias: Array, *, eps: float, moments: Moments
) -> Array:
    if fast.is_large_image(g) and fast.is_large_image(x):
        return fast.grad_x(g, x, weight, eps)
    x_hat, sigma, _, _ = _standardised(x, batch_axes(x.ndim), eps)
    return _rescale(_through_statistics(g, x_hat, batch_axes(x.ndim)), weight, sigma)


@batch_norm.rule("weight")
def batch_norm_grad_weight(
    g: Array, out: Array, x: Array, weight: Array, bias: Array, *, eps: float, moments: Moments
) -> Array:
    if fast.is_large_image(g) and fast.is_large_image(x):
        return fast.grad_weight(g, x, eps)
    return _channel_sums(g * _standardised(x, batch_axes(x.ndim), eps)[0])


@op(keeps_layout=False)
def batch_norm_eval(
    x: Array, weight: Array, bias: Array, mean: Array, var: Array, *, eps: float
) -> Array:
    """With running statistics, which are constants."""
    # x·scale + shift would save a pass, but it cancels when the mean is large.
    result = _rescale(x - _by_channel(mean, x), weight, _by_channel(_sigma(var, eps), x))
    if bias is not None:
        result += _by_channel(bias, x)
    return result


@batch_norm_eval.rule("x")
def batch_norm_eval_grad_x(g: Array, out: Array, *inputs: Array, eps: float) -> Array:
    x, weight, _, _, var = inputs
    return _affine(g, _by_channel(weight, x), None) / _by_channel(_sigma(var, eps), x)


@batch_norm_eval.rule("weight")
def batch_norm_eval_grad_weight(g: Array, out: Array, *inputs: Array, eps: float) -> Array:
    x, _, _, mean, var = inputs
    centred = x - _by_channel(called("running_mean", mean), x)
    return _channel_sums(g * centred) / _sigma(var, eps)


@batch_norm.rule("bias")
@batch_norm_eval.rule("bias")
def batch_norm_grad_bias(g: Array, out: Array, *inputs: Array, **options: object) -> Array:
    return _channel_sums(g)


def _channel_sums(x: Array) -> Array:
    # With keepdims it is the same call as in the rule of x, so a compiled step makes it once.
    return np.reshape(total(x, batch_axes(x.ndim), keepdims=True), x.shape[1:2])


@op
def running_average(running: Array, new: Array, momentum: Array, *, factor: float) -> Array:
    return running + momentum * (np.reshape(new, running.shape) * factor - running)
