"""Splitting, scattering, repeating and rearranging. All are made of other ops, with no rules."""

import itertools
import math
import operator
from collections.abc import Iterable, Sequence
from typing import Literal

import numpy as np

from ..engine import Array, Operand
from ..engine.conversion import frozen
from ..engine.storage import Key
from ..engine.types import Tensor
from . import indexing
from .arguments import Dims, Sizes, axes_of, axis_of, numpy_spelling, operand, sizes
from .comparison import zero_unless
from .indexing import along, index, put, view_at
from .shapes import (
    astype,
    cat,
    contiguous,
    expand,
    flatten,
    permute,
    reshape,
    transpose,
    unsqueeze,
    view,
)

__all__ = [
    "chunk", "diag", "flip", "hstack", "index_add", "index_select", "meshgrid", "movedim",
    "narrow", "ravel", "repeat_interleave", "roll", "scatter", "scatter_add", "split", "swapaxes",
    "tile", "tril", "triu", "unbind", "unflatten", "vstack",
]  # fmt: skip


def take_along(x: Tensor, dim: int, key: object) -> Tensor:
    return index(x, (*[slice(None)] * axis_of(dim, x.ndim), key))


def _pieces(x: Tensor, dim: int, keys: Iterable[int | slice]) -> tuple[Tensor, ...]:
    before = (slice(None),) * axis_of(dim, x.ndim)
    return tuple([view_at(x, (*before, key)) for key in keys])


@numpy_spelling
def split(
    tensor: Operand, split_size_or_sections: int | Sequence[int], dim: int = 0
) -> tuple[Tensor, ...]:
    """Pieces of one length, with a shorter last one, or of the listed lengths.

    >>> tg.arange(3).split(2)
    (tensor([0, 1]), tensor([2]))
    """
    x, lengths = operand(tensor), split_size_or_sections
    size = x.size(dim)
    if not isinstance(lengths, Sequence) and lengths > 0:
        lengths = [min(lengths, size - start) for start in range(0, size or 1, lengths)]
    if not isinstance(lengths, Sequence) or sum(lengths) != size or min(lengths) < 0:
        raise ValueError(
            f"split cannot cut a dimension of size {size} into {split_size_or_sections}. "
            f"Give one length above 0, or lengths that add up to {size}."
        )
    edges = itertools.pairwise(itertools.accumulate(map(operator.index, lengths), initial=0))
    return _pieces(x, dim, itertools.starmap(slice, edges))


@numpy_spelling
def chunk(input: Operand, chunks: int, dim: int = 0) -> tuple[Tensor, ...]:
    """At most `chunks` pieces of equal length. The last one may be shorter.

    >>> tg.arange(4).chunk(2)
    (tensor([0, 1]), tensor([2, 3]))
    """
    size = operand(input).size(dim)
    return split(input, math.ceil(size / chunks) if size else [0] * chunks, dim)


@numpy_spelling
def unbind(input: Operand, dim: int = 0) -> tuple[Tensor, ...]:
    """Each slice along `dim`: the opposite of `stack`.

    >>> tg.unbind([[1, 2], [3, 4]], dim=1)
    (tensor([1, 3]), tensor([2, 4]))
    """
    x = operand(input)
    return _pieces(x, dim, range(x.size(dim)))


def narrow(input: Operand, dim: int, start: int, length: int) -> Tensor:
    """A view of `length` slices along `dim`, from `start` on.

    >>> tg.narrow([1, 2, 3, 4], 0, 1, 2)
    tensor([2, 3])
    """
    x = operand(input)
    size = x.size(dim)
    first = start + size if start < 0 else start
    if not 0 <= first <= first + length <= size:
        raise ValueError(f"narrow got start={start} and length={length}. Stay within size {size}.")
    return take_along(x, dim, slice(first, first + length))


@numpy_spelling
def index_select(input: Operand, dim: int, index: Operand) -> Tensor:
    """The slices along `dim` that `index` lists.

    >>> tg.index_select([10, 20, 30], 0, [2, 0])
    tensor([30, 10])
    """
    return take_along(operand(input), dim, reshape(index, -1))


@numpy_spelling
def scatter(
    input: Operand,
    dim: int,
    index: Operand,
    src: Operand | None = None,
    *,
    value: Operand | None = None,
) -> Tensor:
    """The opposite of `gather`: for dim=1, `out[i, index[i, j]] = src[i, j]`.

    >>> tg.zeros(3).scatter(0, [1], value=1).tolist()
    [0.0, 1.0, 0.0]
    """
    x, given = operand(input), src if value is None else value
    if given is None:
        raise TypeError("scatter got no values to write. Give src or value.")
    new, key = _scattered(x, dim, operand(index), given)
    return put(x, new, key=key)


def _scattered(x: Tensor, dim: int, index: Tensor, src: Operand) -> tuple[Tensor, Key]:
    """One value for each index, and the key to their places in `x`."""
    index, new = index if index.ndim else reshape(index, 1), astype(src, x.dtype)
    key = along("scatter", x, dim, index)
    return new[tuple(map(slice, index.shape))] if new.ndim else new, key


@numpy_spelling
def scatter_add(input: Operand, dim: int, index: Operand, src: Operand) -> Tensor:
    """`scatter` that adds to the old values. Repeated indices add up.

    >>> tg.scatter_add([0, 0], 0, [1, 1], [3, 4])
    tensor([0, 7])
    """
    x, chosen = operand(input), operand(index)
    new, key = _scattered(x, dim, chosen, src)
    return x + indexing.scatter_add(expand(new, chosen.shape or 1), key=key, shape=x.shape)


@numpy_spelling
def index_add(
    input: Operand, dim: int, index: Operand, source: Operand, *, alpha: float = 1
) -> Tensor:
    """Add each slice of `source` along `dim` to the slice of `input` that `index` names.

    >>> tg.index_add([0, 0], 0, [1, 1], [3, 4])
    tensor([0, 7])
    """
    x, chosen, new = operand(input), reshape(index, -1), operand(source)
    axis = axis_of(dim, x.ndim)
    shape = (*x.shape[:axis], len(chosen), *x.shape[axis + 1 :])
    if new.shape != shape:
        raise ValueError(f"index_add got a source of shape {new.shape}. Give shape {shape}.")
    spread = expand(reshape(chosen, (len(chosen),) + (1,) * (x.ndim - axis - 1)), shape)
    return scatter_add(x, dim, spread, new if alpha == 1 else alpha * new)


def flip(input: Operand, dims: Dims, *more_dims: int) -> Tensor:
    """Reverse the order along `dims`.

    >>> tg.flip([1, 2, 3], [0])
    tensor([3, 2, 1])
    """
    x, dims = operand(input), (dims, *more_dims) if isinstance(dims, int) else dims
    axes = () if dims in ((), []) else axes_of(dims, x.ndim)
    return x[tuple(slice(None, None, -1 if i in axes else 1) for i in range(x.ndim))].clone()


def repeat(input: Operand, *counts: Sizes) -> Tensor:
    """Tile the whole tensor `counts` times along each dimension.

    >>> tg.tensor([1, 2]).repeat(2)
    tensor([1, 2, 1, 2])
    """
    x, times = operand(input), sizes(counts)
    if len(times) < x.ndim:
        raise ValueError(f"repeat got {times} for shape {x.shape}. Give a count for each size.")
    pairs = list(zip(times, (1,) * (len(times) - x.ndim) + x.shape, strict=True))
    spaced = reshape(x, [n for _, size in pairs for n in (1, size)])
    tiled = expand(spaced, [n for pair in pairs for n in pair])
    return frozen(reshape(tiled, [count * size for count, size in pairs]))


def tile(input: Operand, *counts: Sizes, dims: Sizes | None = None) -> Tensor:
    """`repeat`, in which the leading dimensions may be left out.

    >>> tg.tile([[1, 2]], (2,))
    tensor([[1, 2, 1, 2]])
    """
    x, times = operand(input), sizes(counts, dims)
    return repeat(x, (1,) * (x.ndim - len(times)) + times)


@numpy_spelling
def repeat_interleave(input: Operand, repeats: Operand, dim: int | None = None) -> Tensor:
    """Repeat each slice along `dim`, with its copies next to each other.

    >>> tg.repeat_interleave([1, 2], 2)
    tensor([1, 1, 2, 2])
    """
    x = flatten(input) if dim is None else operand(input)
    counts = operand(repeats).tolist()
    return take_along(x, dim or 0, np.repeat(np.arange(x.size(dim or 0)), counts))


def _triangle(name: str, x: Tensor, diagonal: int) -> Array:
    if x.ndim < 2:
        raise ValueError(f"{name} got shape {x.shape}. Give a matrix, or a batch of matrices.")
    return np.tri(x.shape[-2], x.shape[-1], diagonal, dtype=bool)


def tril(input: Operand, diagonal: int = 0) -> Tensor:
    """Set the elements above the diagonal to 0.

    >>> tg.tril([[1, 2], [3, 4]]).tolist()
    [[1, 0], [3, 4]]
    """
    return frozen(zero_unless(input, _triangle("tril", operand(input), diagonal)))


def triu(input: Operand, diagonal: int = 0) -> Tensor:
    """Set the elements below the diagonal to 0.

    >>> tg.triu([[1, 2], [3, 4]]).tolist()
    [[1, 2], [0, 4]]
    """
    return frozen(zero_unless(input, ~_triangle("triu", operand(input), diagonal - 1)))


def diag(input: Operand) -> Tensor:
    """A matrix's diagonal, or the diagonal matrix of a vector.

    >>> tg.diag([1, 2]).tolist()
    [[1, 0], [0, 2]]
    """
    x = operand(input)
    if x.ndim == 1:
        return zero_unless(unsqueeze(x, 0), np.eye(len(x), dtype=bool))
    if x.ndim != 2:
        raise ValueError(f"diag got shape {x.shape}. Give a vector or a matrix.")
    return x[np.diag_indices(min(x.shape))]


def meshgrid(*tensors: Operand, indexing: Literal["ij", "xy"] = "ij") -> tuple[Tensor, ...]:
    """Each vector, repeated to fill the grid that they span.

    >>> tg.meshgrid(tg.arange(2), tg.arange(3))[0].shape
    (2, 3)
    """
    match tensors:
        case [[*listed]] if not all(map(np.isscalar, listed)):  # a list of numbers is one vector
            tensors = tuple(listed)
    vectors = [flatten(vector) for vector in tensors]
    spread = np.meshgrid(*(range(len(v)) for v in vectors), indexing=indexing, sparse=True)
    shape = np.broadcast_shapes(*(axis.shape for axis in spread))
    return tuple(v.view(axis.shape).expand(shape) for v, axis in zip(vectors, spread, strict=True))


def swapaxes(input: Operand, axis0: int, axis1: int) -> Tensor:
    """NumPy's name for `transpose`.

    >>> tg.zeros(2, 3).swapaxes(0, 1).shape
    (3, 2)
    """
    return transpose(input, axis0, axis1)


def movedim(input: Operand, source: Sizes, destination: Sizes) -> Tensor:
    """Move dimensions to new places. The others keep their order.

    >>> tg.zeros(2, 3, 4).movedim(0, -1).shape
    (3, 4, 2)
    """
    x, old, new = operand(input), sizes([source]), sizes([destination])
    if len(old) != len(new):
        raise ValueError(f"movedim got {old} and {new}. Give one destination for each source.")
    moved = dict(zip(axes_of(new, x.ndim), axes_of(old, x.ndim), strict=True))
    others = (axis for axis in range(x.ndim) if axis not in moved.values())
    return permute(x, [moved[i] if i in moved else next(others) for i in range(x.ndim)])


def ravel(input: Operand) -> Tensor:
    """All elements as one contiguous vector.

    >>> tg.ravel([[1, 2], [3, 4]])
    tensor([1, 2, 3, 4])
    """
    return view(contiguous(operand(input)), -1)


def unflatten(input: Operand, dim: int, sizes: Sequence[int]) -> Tensor:
    """Split one dimension into several. One size may be −1.

    >>> tg.zeros(2, 6).unflatten(1, (3, -1)).shape
    (2, 3, 2)
    """
    x = operand(input)
    axis = axis_of(dim, x.ndim)
    return view(x, (*x.shape[:axis], *sizes, *x.shape[axis + 1 :]))


def roll(input: Operand, shifts: Sizes, dims: Sizes | None = None) -> Tensor:
    """Shift the elements along `dims`. Those that leave at the end come back at the start.

    >>> tg.roll([1, 2, 3], 1)
    tensor([3, 1, 2])
    """
    x = operand(input)
    if dims is None:
        return reshape(roll(ravel(x), shifts, 0), x.shape)
    steps, axes = sizes([shifts]), sizes([dims])
    if len(steps) != len(axes):
        raise ValueError(f"roll got shifts={shifts} and dims={dims}. Give one shift for each dim.")
    for shift, dim in zip(steps, axes, strict=True):
        cut = -shift % max(x.size(dim), 1)
        x = cat([take_along(x, dim, slice(cut, None)), take_along(x, dim, slice(cut))], dim)
    return x


def _at_least(ndim: int, tensors: Sequence[Operand]) -> list[Tensor]:
    return [x[(None,) * (ndim - x.ndim)] if x.ndim < ndim else x for x in map(operand, tensors)]


def hstack(tensors: Sequence[Operand]) -> Tensor:
    """Join matrices side by side, or vectors end to end.

    >>> tg.hstack([[1], [2, 3]])
    tensor([1, 2, 3])
    """
    parts = _at_least(1, tensors)
    return cat(parts, 1 if parts and parts[0].ndim > 1 else 0)


def vstack(tensors: Sequence[Operand]) -> Tensor:
    """Join matrices one below the other. A vector counts as one row.

    >>> tg.vstack([[1, 2], [3, 4]]).shape
    (2, 2)
    """
    return cat(_at_least(2, tensors))
