"""Saying how a wrong gradient differs from the right one, without giving the right one away."""

import inspect
import traceback
from collections.abc import Callable
from typing import Any

import numpy as np

from ...engine.tools import PACKAGE, Array, is_library, short_place

HINTS = {
    "missing-upstream": "is only the local derivative. The chain rule multiplies it by g.",
    "sign": "has the wrong sign. Check each minus sign and each subtraction.",
    "factor-2": "has a factor of 2 missing or extra. Check each square and each mean.",
    "batch-mean": "has a factor of 1/N missing or extra. A mean divides by N; a sum does not.",
    "skipped-op": "is only g. The chain rule multiplies it by the local derivative.",
    "transposed": "is transposed. Write out the sum for one element, with indices.",
    "unknown": "does not match finite differences. Check each local derivative, and add a term "
    "for every output that an input changes.",
}


def wrong_shape(given: Array, x: Array) -> str:
    sizes = zip(x.shape[::-1], given.shape[::-1], strict=False)
    if given.T.shape == x.shape:
        return "transposed"
    is_broadcast = given.size > x.size and all(n in (1, m) for n, m in sizes)
    return "unsummed-broadcast" if is_broadcast else "unknown"


def pattern(given: Array, truth: Array) -> str:
    """Which elements are off, and what they have in common."""
    off = ~_close(given, truth)
    if not off.any():
        return "It is off by less than 0.01%."
    places = np.argwhere(off)
    listed = ", ".join(str(place.tolist()) for place in places[:4])
    more = " and more" if len(places) > 4 else ""
    text = f"Off: {len(places)} of {off.size} elements, at {listed}{more}."
    if off.all():
        text = "Every element is off."
    if not np.isfinite(given).all():
        return f"{text} The answer holds NaN or infinity."
    ratio = np.vdot(given[off], truth[off]) / np.vdot(truth[off], truth[off])
    if not given[off].any():
        return f"{text} The answer is 0 there."
    if len(places) > 1 and _close(given[off], ratio * truth[off]).all():
        text += f" Each is {ratio:.4g} times the right value."
    elif given.shape == truth.T.shape and _close(given, truth.T).all():
        text += " The answer is the transpose of the right one."
    for axis in range(off.ndim if off.ndim > 1 and len(places) > 1 else 0):
        name = ("row", "column")[axis] if off.ndim == 2 else f"axis {axis}, index"
        if off.shape[axis] > 1 and len(set(places[:, axis])) == 1:
            text += f" All of them are in {name} {places[0, axis]}."
    for axis in range(off.ndim):
        if _is_level(given, axis) and not _is_level(truth, axis):
            text += f" The answer does not vary along axis {axis}. Check the axis of each sum."
    return text


def line_of(function: Callable[..., Any]) -> str:
    try:
        lines, number = inspect.getsourcelines(function)
        path = inspect.getfile(inspect.unwrap(function))
        return "" if path.startswith(PACKAGE) else _line(path, number, lines[0])
    except (OSError, TypeError):  # it has no source
        return ""


def line_of_error(error: BaseException | None) -> str:
    """The last line that ran in each of the user's files. In a notebook, each cell is a file."""
    frames = traceback.extract_tb(error.__traceback__)[1:] if error else []
    last = {frame.filename: frame for frame in frames}
    return "".join(
        _line(path, frame.lineno or 0, frame.line or "")
        for path, frame in last.items()
        if path == frames[0].filename or not (path.startswith(PACKAGE) or is_library(path))
    )


def _line(path: str, number: int, text: str) -> str:
    return f"\n  {short_place(path, number)}: {text.strip()}"


def _is_level(array: Array, axis: int) -> bool:
    return bool(_close(array, array.mean(axis, keepdims=True)).all())


def _close(a: Array, b: Array) -> Array:
    return np.asarray(np.isclose(a, b, rtol=1e-4, atol=1e-6 * np.abs(b).max(initial=0)))
