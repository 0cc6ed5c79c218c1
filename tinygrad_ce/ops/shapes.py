"""Ops that rearrange, join, copy or convert. Each rule does the opposite to the gradient."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..engine import Array, DType, Operand, Shape, Value, array_of, node_of, op
from ..engine.conversion import frozen, unwrap
from ..engine.layout import is_contiguous, layout_of
from ..engine.storage import Key
from ..engine.types import Tensor
from .arguments import Dims, Sizes, axes_of, axis_of, numpy_spelling, operand, sizes
from .image_layout import laid_out_like
from .views import view_of

__all__ = [
    "cat", "clone", "flatten", "permute", "reshape", "squeeze", "stack", "transpose", "unsqueeze",
]  # fmt: skip


@op(reusable=True, keeps_layout=False)
def _reshape(x: Array, *, shape: Shape) -> Array:
    return x.reshape(shape)


@_reshape.rule("x")
def reshape_grad(g: Array, out: Array, x: Array, *, shape: Shape) -> Array:
    return laid_out_like(np.reshape(g, x.shape), x)


def view(input: Operand, *lengths: Sizes, shape: Sizes | None = None) -> Tensor:
    """The same memory in another shape. One size may be −1, and it is then inferred.

    >>> tg.arange(6).view(2, -1).shape
    (2, 3)
    """
    x, wanted = operand(input), sizes(lengths, shape)
    try:
        return view_of(x, _reshape, shape=wanted)
    except ValueError:
        raise ValueError(
            f"reshape cannot turn shape {x.shape}, with {math.prod(x.shape)} elements, into "
            f"{wanted}. Give sizes with that product, or -1 for one of them."
        ) from None


def reshape(input: Operand, *lengths: Sizes, shape: Sizes | None = None) -> Tensor:
    """`view`, except that it copies where PyTorch does: when no strides describe the result.

    >>> tg.arange(6).reshape(2, -1).shape
    (2, 3)
    """
    result = view(input, *lengths, shape=shape)
    if isinstance(input, Value) and not is_contiguous(input):
        try:
            layout_of(input).reshape(array_of(result).shape, copy=False)
        except ValueError:
            return frozen(result)
    return result


def resized(x: Tensor, *shape: Sizes) -> Tensor:
    """A view of the first elements in another shape, for `resize_`."""
    count = math.prod(wanted := sizes(shape))
    if not is_contiguous(x) or not 0 <= count <= x.numel():
        raise ValueError(
            f"resize_ got {wanted} for shape {x.shape}. It can only reshape or shorten a "
            "contiguous tensor. Use reshape(), or make a new tensor."
        )
    return view(x if count == x.numel() else view(x, -1)[:count], wanted)


def contiguous(input: Tensor) -> Tensor:
    """`input` itself if its elements lie in order with no gaps, and otherwise a copy."""
    return input if not isinstance(input, Value) or is_contiguous(input) else clone(frozen(input))


@numpy_spelling
def squeeze(input: Operand, dim: Dims = None) -> Tensor:
    """Drop the dimensions of size 1, or only those among `dim`.

    >>> tg.zeros(1, 3, 1).squeeze(-1).shape
    (1, 3)
    """
    x = operand(input)
    shape = unwrap(x).shape
    axes = () if isinstance(dim, (tuple, list)) and not dim else axes_of(dim, len(shape))
    kept = [n for i, n in enumerate(shape) if n != 1 or i not in axes]
    return view_of(x, _reshape, shape=tuple(kept))


@numpy_spelling
def unsqueeze(input: Operand, dim: int) -> Tensor:
    """Insert a dimension of size 1.

    >>> tg.zeros(3).unsqueeze(1).shape
    (3, 1)
    """
    x = operand(input)
    shape = unwrap(x).shape
    axis = axis_of(dim, len(shape) + 1)
    return view_of(x, _reshape, shape=(*shape[:axis], 1, *shape[axis:]))


def flatten(input: Operand, start_dim: int = 0, end_dim: int = -1) -> Tensor:
    """Merge the dimensions from `start_dim` to `end_dim` into one.

    >>> tg.zeros(2, 3, 4).flatten(1).shape
    (2, 12)
    """
    x = operand(input)
    shape = unwrap(x).shape
    start, stop = axis_of(start_dim, len(shape)), axis_of(end_dim, len(shape)) + 1
    if start >= stop:
        raise ValueError(f"flatten got start_dim={start_dim} after end_dim={end_dim}. Swap them.")
    if shape and stop == start + 1:
        return x
    return reshape(x, (*shape[:start], math.prod(shape[start:stop]), *shape[stop:]))


@op(reusable=True, keeps_layout=False)
def _transpose(x: Array, *, axes: tuple[int, ...]) -> Array:
    return x.transpose(axes)


@_transpose.rule("x")
def transpose_grad(g: Array, out: Array, x: Array, *, axes: tuple[int, ...]) -> Array:
    return np.transpose(g, tuple(map(axes.index, range(len(axes)))))


def permute(input: Operand, *order: Sizes, dims: Sizes | None = None) -> Tensor:
    """Put the dimensions in the given order.

    >>> tg.zeros(2, 3, 4).permute(2, 0, 1).shape
    (4, 2, 3)
    """
    x, axes = operand(input), sizes(order, dims)
    if len(axes) != x.ndim:
        raise ValueError(f"permute got dims {axes} for shape {x.shape}. Name each dimension once.")
    return view_of(x, _transpose, axes=axes_of(axes, x.ndim))


def reversed_axes(x: Tensor) -> Tensor:
    return view_of(x, _transpose, axes=tuple(range(x.ndim))[::-1])


def transpose(input: Operand, dim0: int, dim1: int) -> Tensor:
    """Swap two dimensions.

    >>> tg.zeros(2, 3, 4).transpose(0, 1).shape
    (3, 2, 4)
    """
    x = operand(input)
    axes = list(range(ndim := x.ndim)) or [0]
    a, b = axis_of(dim0, ndim), axis_of(dim1, ndim)
    axes[a], axes[b] = b, a
    return view_of(x, _transpose, axes=tuple(axes[:ndim]))


@op(reusable=True, keeps_layout=False)
def _expand(x: Array, *, shape: Shape) -> Array:
    return np.broadcast_to(x, shape)


@_expand.rule("x")
def expand_grad(g: Array, out: Array, x: Array, *, shape: Shape) -> Array:
    return g  # the engine sums it over the copies


def expand(input: Operand, *shape: Sizes) -> Tensor:
    """Repeat along dimensions of size 1, and along new leading ones. −1 keeps a size.

    >>> tg.zeros(3, 1).expand(2, -1, 4).shape
    (2, 3, 4)
    """
    x, given = operand(input), sizes(shape)
    own = (1,) * (len(given) - x.ndim) + x.shape
    pairs = list(zip(own, given, strict=False))
    if len(own) > len(given) or any(m != 1 and n not in (m, -1) for m, n in pairs):
        raise ValueError(f"expand cannot turn shape {x.shape} into {given}. Only a 1 can grow.")
    return view_of(x, _expand, shape=tuple(m if n == -1 else n for m, n in pairs))


@op(
    needs="They may differ only along the dimension that is joined. Reshape them, or change dim.",
    reusable=True,
    keeps_layout=False,
)
def _cat(*parts: Array, axis: int) -> Array:
    return np.concatenate(parts, axis)


@_cat.rule("parts")
def cat_grad(g: Array, out: Array, *parts: Array, axis: int) -> list[Array]:
    edges = itertools.accumulate((part.shape[axis] for part in parts), initial=0)
    before = (slice(None),) * axis
    return [g[(*before, slice(start, stop))] for start, stop in itertools.pairwise(edges)]


@op(
    needs="They must all be the same. To join tensors of different lengths, use cat.",
    reusable=True,
    keeps_layout=False,
)
def _stack(*parts: Array, axis: int) -> Array:
    if axis == 0 and set(map(type, parts)) == {np.ndarray}:
        return np.array(parts)  # the same, without np.stack's loops in Python
    return np.stack(parts, axis)


@_stack.rule("parts")
def stack_grad(g: Array, out: Array, *parts: Array, axis: int) -> list[Array]:
    before: Key = (slice(None),) * axis
    return [g[(*before, i)] for i in range(len(parts))]


def _parts(name: str, tensors: Sequence[Operand]) -> list[Tensor]:
    if isinstance(tensors, Value) or not (parts := list[Any](tensors)):
        raise ValueError(f"{name} needs a list of one or more tensors. Write {name}([a, b]).")
    return parts if Value.kinds.issuperset(map(type, parts)) else list(map(operand, parts))


@numpy_spelling
def cat(tensors: Sequence[Operand], dim: int = 0) -> Tensor:
    """Join tensors along a dimension that they have.

    >>> tg.cat([[1.0], [2.0, 3.0]])
    tensor([1., 2., 3.])
    """
    parts = _parts("cat", tensors)
    shapes = [unwrap(part).shape for part in parts]
    shape = max(shapes, key=len)
    axis = axis_of(dim, len(shape))
    if len(shape) > 1 and (0,) in shapes:  # tensor([]) joins anything, and its dtype still counts
        empty = (*shape[:axis], 0, *shape[axis + 1 :])
        parts = [reshape(part, empty) if part.shape == (0,) else part for part in parts]
    return _cat(*parts, axis=axis)


@numpy_spelling
def stack(tensors: Sequence[Operand], dim: int = 0) -> Tensor:
    """Join tensors of one shape along a new dimension.

    >>> tg.stack([tg.zeros(3), tg.ones(3)], dim=1).shape
    (3, 2)
    """
    parts = _parts("stack", tensors)
    return _stack(*parts, axis=axis_of(dim, parts[0].ndim + 1))


@op(reusable=True)
def _astype(x: Array, *, dtype: np.dtype[Any]) -> Array:
    return np.astype(x, dtype)


@op(reusable=True)
def clone(x: Array) -> Array:
    """A tensor with the same values and gradient, which can be written to on its own.

    >>> tg.clone([1.0, 2.0])
    tensor([1., 2.])
    """
    return x  # the copy is made when one of the two is first written to


@clone.rule("x")
@_astype.rule("x")
def copy_grad(g: Array, out: Array, x: Array, *, dtype: DType | None = None) -> Array:
    return g  # the engine casts it


def astype(input: Operand, dtype: DType) -> Tensor:
    """`input` itself if it has that dtype, and otherwise a converted tensor."""
    if isinstance(input, Value) and array_of(input).dtype == dtype:
        return input
    x = operand(input)
    if x.dtype == dtype:
        return x
    result = _astype(x, dtype=np.dtype(dtype))
    if isinstance(x, Value) and node_of(result) is None:
        result.name = x.name  # data keeps its label
    return result
