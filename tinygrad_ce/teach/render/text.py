"""Numbers and names as people read them."""

import math
import re
import textwrap
import unicodedata
from collections.abc import Callable, Sequence

import numpy as np

from ...engine.tools import Array

Style = Callable[[float], str]  # how a number is written
WIDTH = 88
# Codes that move the cursor, change colours, reverse the text or cannot be written to a file.
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def plain(text: object) -> str:
    r"""`text` on one line, with its control codes written out.

    >>> print(plain("[red]\x1b[2J名"))
    [red]\x1b[2J名
    """
    return _CONTROLS.sub(lambda code: ascii(code[0])[1:-1], str(text))


def wrapped(text: str) -> list[str]:
    return textwrap.wrap(text, WIDTH, break_long_words=False, break_on_hyphens=False)


def decimals(value: float) -> str:
    """Four decimals, or more where three significant digits need them, or an exponent.

    >>> decimals(0.341), decimals(0.000439), decimals(4.25e-18)
    ('0.3410', '0.000439', '4.2500e-18')
    """
    if not math.isfinite(value):
        return str(value).replace("inf", "∞").replace("nan", "NaN")
    if 1e-4 <= abs(value) < 0.01:
        return f"{value:#.3g}"
    return f"{value + 0.0:.4f}" if value == 0 or 1e-4 <= abs(value) < 1e6 else f"{value:.4e}"


def short(value: float) -> str:
    """Like `decimals`, but without trailing zeros."""
    digits, _, exponent = decimals(value).partition("e")
    if exponent:
        return f"{value:.3g}"
    return digits.rstrip("0").rstrip(".")


def rounded(value: float, places: int) -> str:
    """Like `short`, with at most so many decimals.

    >>> rounded(1.0849, 2), rounded(-0.001, 2), rounded(10, 0)
    ('1.08', '0', '10')
    """
    if not abs(value) < 1e6:
        return short(value)
    return np.format_float_positional(round(float(value), places) + 0.0, trim="-")


def grid(array: Array, style: Style = short) -> list[list[str]]:
    """The rows of an array. Its leading dimensions count as one."""
    array = np.asarray(array, np.float64)
    rows = array.reshape(math.prod(array.shape[:-1]), *array.shape[-1:] or (1,))
    return [[style(value) for value in row] for row in rows.tolist()]


def aligned(rows: list[list[str]], left: int = 0) -> list[str]:
    """Align the first `left` columns to the left, and the others to the right."""
    widths = [max(map(_width, column)) for column in zip(*rows, strict=True)]

    def padded(column: int, text: str) -> str:
        gap = " " * (widths[column] - _width(text))
        return text + gap if column < left else gap + text

    return ["  ".join(map(padded, range(len(row)), row)) for row in rows]


def _width(text: str) -> int:
    """An accent, such as the dot of v̇, takes no room of its own."""
    return len(text) if text.isascii() else sum(not unicodedata.combining(sign) for sign in text)


def fits(array: Array, rows: int, columns: int) -> bool:
    shape = np.shape(array)
    return 0 < math.prod(shape[:-1]) <= rows and 0 < math.prod(shape[-1:]) <= columns


def fits_a_box(array: Array) -> bool:
    """Whether a box of a graph has room for all its numbers."""
    return fits(array, rows=8, columns=8) and array.size <= 36


def summary(array: Array, style: Style = short) -> list[str]:
    """The range, the mean and the standard deviation of an array that is too large to print."""
    finite = np.asarray(array, np.float64)[np.isfinite(array)]
    odd = [f"{np.size(array) - finite.size:,} not finite"] if finite.size < np.size(array) else []
    if not finite.size:
        return odd or ["empty"]
    scale = np.abs(finite).max() or 1  # so that sums and squares stay in range
    mean, std = scale * (finite / scale).mean(), scale * (finite / scale).std()
    extent = f"{style(finite.min())} to {style(finite.max())}"
    return [extent, f"mean {style(mean)}", f"std {style(std)}", *odd]


def listed(words: Sequence[str], most: int = 4) -> str:
    """Join words as in "a, b and c"."""
    if len(words) > most:
        words = [*words[: most - 1], f"{len(words) - most + 1:,} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))
