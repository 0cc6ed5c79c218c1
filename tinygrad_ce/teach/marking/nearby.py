"""Inputs near the given ones, of the same kind and in the same range."""

import numpy as np

from ...engine.tools import Array

# Each number is multiplied by a factor in one of these ranges. Small inputs saturate nothing.
FACTORS = ((0.999, 1), (0.5, 1), (0.5, 1), (0.1, 1), (0.1, 1), (0.05, 0.25))
UNSATURATED = 4  # no number in the last trial is larger
CURVED = 0.9  # in one trial, the largest number is at least this large


def is_label(x: Array) -> bool:
    return set(np.unique(x)) in ({0, 1}, {-1, 1})


def near(x: Array, trial: int, random: np.random.Generator, *, keep_sign: bool) -> Array:
    """Zeros move too, since many functions have a corner there."""
    is_probability = bool(x.any() and np.all((x >= 0) & (x <= 1)))
    sign = 1 if keep_sign or is_probability else random.choice([-1, 1], x.shape)
    moved = np.where(x, x, sign * (np.abs(x).mean() if x.any() else 0.1))
    low, high = FACTORS[trial]
    moved = moved * random.uniform(low, high, x.shape)
    if trial == 2:  # near 0, a wrong rule can be right to many digits, as 1 − x² is for tanh
        moved = moved / min(1, np.abs(moved).max(initial=0) / CURVED or 1)
    if trial == len(FACTORS) - 1:
        moved = moved / max(1, np.abs(moved).max() / UNSATURATED)
    if trial > 2 and (x < 0).any() and (x > 0).any():
        moved = moved * sign
    for axis in reversed(range(x.ndim)):
        if is_probability and x.shape[axis] > 1 and np.allclose(x.sum(axis), 1):
            return np.asarray(moved / moved.sum(axis, keepdims=True))
    return np.asarray(moved)


def room(x: Array) -> Array:
    """The scale on which each element can move, and stay in its range."""
    if np.all((x > 0) & (x < 1)):
        return np.asarray(np.minimum(x, np.maximum(1 - x, 1e-4)))
    return np.where(x, np.abs(x), 1)
