"""Images have PyTorch's shape, (N, C, H, W), but in memory we keep the batch last.

Then every copy moves long runs of numbers, and a whole batch is convolved at once.
"""

import numpy as np

from ..engine import Array, op, primitive, reads_as

CLASH = 1024  # bytes. Images that lie a multiple of this apart compete for a few sets of the cache,
IMAGES = 8  # so only this many are copied at once.


def batch_last(x: Array) -> Array:
    return np.transpose(x, (*range(1, x.ndim), 0))


def batch_first(x: Array) -> Array:
    return np.transpose(x, (x.ndim - 1, *range(x.ndim - 1)))


@op
@primitive
def batch_last_in_memory(x: Array) -> Array:
    """`batch_last(x)` as a contiguous array."""
    turned = batch_last(x)
    if turned.flags.c_contiguous or x.strides[0] % CLASH:
        return np.ascontiguousarray(turned)
    result = np.empty(turned.shape, x.dtype)
    for start in range(0, len(x), IMAGES):
        result[..., start : start + IMAGES] = turned[..., start : start + IMAGES]
    return result


@batch_last_in_memory.rule("x")
def batch_last_grad(g: Array, out: Array, x: Array) -> Array:
    return batch_first(g)


def laid_out_like(g: Array, x: Array) -> Array:
    """`g`, with the batch last in memory if that of `x` is. Mixing the two orders is slow."""
    if x.ndim != 4 or g.ndim != 4 or not (isinstance(x, np.ndarray) and isinstance(g, np.ndarray)):
        return g
    strides = getattr(x, "example_strides", None) or x.strides  # a tracer has only an example's
    if strides[0] >= strides[1] or len(x) == 1:
        return g
    return reads_as(lambda: g, batch_first(batch_last_in_memory.run(g)))
