"""Picking elements out and putting them back. Indexing and scatter-add are each other's rule."""

from __future__ import annotations

import math
import operator
from typing import TYPE_CHECKING, Any

import numpy as np

from ..engine import Array, Operand, op, primitive
from ..engine.arrays import snapshot, unwrap
from .arguments import axis_of, numpy_spelling, operand, refuse
from .views import view_of

if TYPE_CHECKING:
    from ..tensor import Tensor

Key = tuple[Any, ...]


def as_key(key: Any) -> Key:
    """An index as a tuple in which every list, array or tensor is an array of our own."""
    parts = []
    for part in key if isinstance(key, tuple) else (key,):
        if isinstance(part, slice):
            bounds = part.start, part.stop, part.step
            part = slice(*(n if n is None else operator.index(n) for n in bounds))
        elif isinstance(part, np.integer):
            part = int(part)
        elif not (part is None or part is Ellipsis or isinstance(part, int)):
            part = snapshot(unwrap(part), np.intp if isinstance(part, list) and not part else None)
        parts.append(part)
    return tuple(parts)


def may_repeat(key: Key) -> bool:
    """Whether the key holds an array of indices or a mask. Without one, it gives a view."""
    return any(getattr(part, "ndim", 0) for part in key)


def positions(shape: tuple[int, ...]) -> Array:
    """Each element's place in the flattened array."""
    return np.arange(math.prod(shape)).reshape(shape)


@op
def _index(x: Array, *, key: Key) -> Array:
    return x[key]


@_index.rule("x")
def _(g: Array, out: Array, x: Array, *, key: Key) -> Array:
    return scatter_add(g, key=key, shape=x.shape)


@op
@primitive
def scatter_add(x: Array, *, key: Key, shape: tuple[int, ...]) -> Array:
    """Zeros of the given shape, with `x` added at `key`. Repeated indices add up."""
    total = np.zeros(shape, x.dtype)
    if may_repeat(key):  # np.add.at is fast only in one dimension
        np.add.at(total.reshape(-1), positions(shape)[key].ravel(), np.ravel(x))
    else:
        total[key] = x
    return total


@scatter_add.rule("x")
def _(g: Array, out: Array, x: Array, *, key: Key, shape: tuple[int, ...]) -> Array:
    return _index(g, key=key)


def index(input: Tensor, key: Any) -> Tensor:
    """`input[key]`, for every kind of key that NumPy takes."""
    key = as_key(key)
    return _index(input, key=key) if may_repeat(key) else view_of(input, _index, key=key)


@op(needs="The new values must broadcast to the part that they replace. Reshape them.")
@primitive
def put(x: Array, values: Array, *, key: Key) -> Array:
    """A copy of `x` with `values` at `key`."""
    changed = np.array(x)
    changed[key] = values
    return changed


@put.rule("x")
def _(g: Array, out: Array, x: Array, values: Array, *, key: Key) -> Array:
    return put(g, 0, key=key)


@put.rule("values")
def _(g: Array, out: Array, x: Array, values: Array, *, key: Key) -> Array:
    picked = _index(g, key=key)
    if not may_repeat(key):
        return picked
    # Of several writes to one place, only the one that stayed gets the gradient.
    writer = positions(picked.shape)
    stayed = _index(put(np.zeros(x.shape, np.intp), writer, key=key), key=key) == writer
    return np.where(stayed, picked, 0)


@numpy_spelling
def gather(input: Operand, dim: int, index: Operand) -> Tensor:
    """Pick along `dim`: for dim=1, `out[i, j] = input[i, index[i, j]]`.

    >>> tg.gather([[1.0, 2.0], [3.0, 4.0]], 1, [[1], [0]])
    tensor([[2.],
            [3.]])
    """
    x = operand(input)
    return _index(x, key=along("gather", x, dim, operand(index)))


def along(name: str, x: Tensor, dim: int, index: Tensor) -> Key:
    """The key that takes `index` along `dim`, and each element's own place along the others."""
    chosen, axis = unwrap(index), axis_of(dim, x.ndim)
    fits = chosen.ndim == x.ndim and all(
        n <= x.shape[i] for i, n in enumerate(chosen.shape) if i != axis
    )
    if not fits or chosen.dtype.kind not in "iu":
        raise ValueError(
            f"{name} got an index of shape {chosen.shape} and dtype {chosen.dtype} for an input "
            f"of shape {x.shape}. Give integers with as many dimensions, and no larger outside dim."
        )
    size = x.shape[axis]
    message = f"{name} got index {{}} for a dimension of size {size}. Use 0 to {size - 1}."
    refuse((chosen < 0) | (chosen >= size), chosen, message)
    grid = np.indices(chosen.shape, sparse=True)
    return (*grid[:axis], chosen, *grid[axis + 1 :])
