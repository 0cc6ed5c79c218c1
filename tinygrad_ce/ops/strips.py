"""The fast path of convolution: small matrix products on strips that stay in the cache.

Copying out every window ("im2col") repeats a pixel height × width times. We repeat it only along
the width, in strips. The strips that one row of the result needs then lie one after another in
memory, so they are a matrix already. We make them for a few columns at a time, and keep none.
"""

import numpy as np
from numpy.lib.stride_tricks import as_strided

from ..engine import Array, Shape, primitive
from . import pieces
from .image_layout import batch_first, batch_last_in_memory
from .windows import Window

SMALL_RESULT = 1200  # elements. a @ b.T is a small product only if its result is no larger.
MIN_BLOCK = 24  # rows
MIN_ROW = 128  # columns
MIN_ROW_PER_FILTER = 4  # columns
_LINE = 64  # bytes in a line of the cache


def has_long_rows(result: Shape, groups: int) -> bool:
    """Whether a row of the result is long enough to repay a product of its own."""
    batch, filters, _, width = result
    return batch * width >= max(MIN_ROW, MIN_ROW_PER_FILTER * filters // groups, 1)


@primitive
def convolved(x: Array, weight: Array, bias: Array | None, window: Window, groups: int) -> Array:
    """The images `x` after the filters `weight`, plus the bias."""
    filters, channels = weight.shape[:2]
    pixels, dtype = batch_last_in_memory.forward(x), np.result_type(x, weight)
    result = np.empty((filters, *window.grid(x.shape), len(x)), dtype)
    matrix = weight.reshape(filters, channels, window.down.size, window.across.size).swapaxes(1, 2)
    matrix = matrix.reshape(groups, 1, filters // groups, channels * window.area)

    def multiply(columns: slice) -> None:
        np.matmul(matrix, _windows(pixels, window, groups, columns), _rows(result, groups, columns))

    pieces.in_pieces(multiply, result.shape[2], _columns_at_once(x, weight.shape, window, groups))
    if bias is not None:
        result += bias[:, None, None, None]
    return batch_first(result)


@primitive
def correlated(x: Array, y: Array, window: Window, groups: int, shape: Shape) -> Array:
    """Filters of this shape: the sum of the windows of `x`, each scaled by its element of `y`."""
    pixels, scales = batch_last_in_memory.forward(x), batch_last_in_memory.forward(y)

    size, filters = shape[1] * window.area, shape[0] // groups
    heights = range(min(size, SMALL_RESULT // max(filters, 1)), MIN_BLOCK - 1, -1)
    height = next((n for n in heights if size % n == 0), size)

    def multiply(columns: slice) -> Array:
        windows, rows = _windows(pixels, window, groups, columns), _rows(scales, groups, columns)
        blocks = windows.reshape(*windows.shape[:2], -1, height, windows.shape[-1])
        return (blocks @ rows[:, :, None].mT).sum(1).reshape(groups, size, filters)

    parts = pieces.in_pieces(multiply, y.shape[3], _columns_at_once(x, shape, window, groups))
    sums = np.sum(parts, 0, np.float64).mT
    sums = sums.reshape(shape[0], window.down.size, shape[1], window.across.size).swapaxes(1, 2)
    return sums.astype(parts[0].dtype, "C").reshape(shape)


def _columns_at_once(x: Array, weight: Shape, window: Window, groups: int) -> int:
    """As many columns as keep each product small, or else enough for BLAS's own threads."""
    batch, (channels, height) = max(len(x), 1), x.shape[1:3]
    fitting = pieces.PIECE // max(batch * channels * height * window.across.size, 1)
    small = pieces.SMALL_PRODUCT // max(batch * weight[0] // groups * weight[1] * window.area, 1)
    if small * batch < MIN_ROW // 2:
        return max(8 * fitting, MIN_ROW_PER_FILTER * weight[0] // batch + 1)
    return min(small, max(fitting, -(-3 * MIN_ROW // batch)))


def _rows(images: Array, groups: int, columns: slice) -> Array:
    """A view of batch-last images, with a matrix for each row: (group, row, channel, column·N)."""
    channels, height, _, batch = images.shape
    size = (columns.stop - columns.start) * batch
    return images[:, :, columns].reshape(groups, channels // groups, height, size).swapaxes(1, 2)


def _windows(pixels: Array, window: Window, groups: int, columns: slice) -> Array:
    """For each group and each row of the result, a matrix with one window in each column."""
    (channels, height, width, batch), (down, across) = pixels.shape, window
    count, channels = columns.stop - columns.start, channels // groups
    pixels = pixels.reshape(groups, channels, height, width, batch).swapaxes(1, 2)
    shape: Shape = groups, height + sum(down.padding), channels, across.size, count * batch
    strips = _aligned_zeros(shape, pixels.dtype)
    inside = strips[:, down.padding[0] : down.padding[0] + height]
    inside = inside.reshape(*inside.shape[:-1], count, batch)
    for element, (stops, taps) in enumerate(across.only(columns, width).overlaps(width)):
        inside[:, :, :, element, stops] = pixels[:, :, :, taps]
    group, row, *rest = strips.strides
    shape = groups, down.stops(height), down.size, *shape[2:]
    bands = as_strided(strips, shape, (group, row * down.stride, row * down.dilation, *rest))
    return bands.reshape(*shape[:2], channels * window.area, count * batch)


def _aligned_zeros(shape: Shape, dtype: np.dtype) -> Array:
    """Each row starts a line of the cache. An odd number of lines spreads rows over its sets."""
    lines = -(-shape[-1] * dtype.itemsize // _LINE) | 1
    memory = np.zeros((np.prod(shape[:-1]) * lines + 1) * _LINE, np.uint8)
    start = -memory.ctypes.data % _LINE
    rows = memory[start : start - _LINE].view(dtype).reshape(*shape[:-1], -1)
    return rows[..., : shape[-1]]
