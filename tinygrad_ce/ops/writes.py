"""In-place syntax on arrays that never change: a write rebinds the tensor to a new array."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from ..engine import Operand, Value
from .arguments import operand
from .indexing import as_key, positions, put
from .shapes import astype, reshape
from .views import View

if TYPE_CHECKING:
    from ..tensor import Tensor


def write(tensor: Tensor, change: Callable[[Tensor], Tensor]) -> Tensor:
    """Rebind `tensor` to `change(tensor)`, and with it every tensor that it is a view of."""
    bases = living_bases(tensor)
    # The outermost base may have been updated since the view was taken, so take it again.
    new = _conform(tensor, change(_follow(*bases[-1]) if bases else tensor))
    updates = [(tensor, new)] + [(base, _carry(new, base, path)) for base, path in bases]
    if any(old.is_leaf and old.requires_grad and fresh.requires_grad for old, fresh in updates):
        raise RuntimeError(
            "A leaf that needs a gradient cannot be updated in place while the graph is being "
            "recorded: it would stop being a leaf. Put the update under `with tg.no_grad():`."
        )
    for old, fresh in updates:
        old._array = fresh._array
        if fresh.requires_grad:
            old._node = fresh._node
    return tensor


def in_place(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    """The method `add_` from the function `add`."""

    def method(tensor: Tensor, *args: Any, **options: Any) -> Tensor:
        return write(tensor, lambda current: function(current, *args, **options))

    return method


def augmented(function: Callable[..., Tensor]) -> Callable[[Tensor, Operand], Tensor]:
    """The operator `+=` from the function `add`."""

    def operator(tensor: Tensor, other: Operand) -> Tensor:
        # A slice goes its own way here, because Python itself ends `w[0] += 1` with `w[0] = …`.
        if tensor._view is not None and tensor._view.op is not None:
            tensor._view = None
        return write(tensor, lambda current: function(current, other))

    return operator


def assign(tensor: Tensor, key: Any, values: Operand) -> Tensor:
    """`tensor[key] = values`."""
    key, new = as_key(key), astype(values, tensor.dtype)
    while new.ndim and new.shape[0] == 1:  # NumPy lets x[0] = [[1]] pass
        new = reshape(new, new.shape[1:])
    if _is_private(tensor) and not new.requires_grad and type(new._array) is np.ndarray:
        tensor._array[key] = new._array  # a copy for each row would make filling a table quadratic
        return tensor
    return write(tensor, lambda current: put(_as_base(current), new, key=key))


def set_data(tensor: Tensor, data: Operand) -> None:
    """`tensor.data = data`, which may also change the shape and the dtype."""
    new = Value.wrap(operand(data)._array)
    if tensor.requires_grad and not new.is_floating_point():
        raise TypeError(f"A tensor that needs a gradient cannot hold {new.dtype}. Assign floats.")
    if tensor._view is not None and tensor._view.op is not None:
        if (new.shape, new.dtype) == (tensor.shape, tensor.dtype):
            write(tensor, lambda _: new)
            return
        tensor._view = None
    tensor._array = new._array
    if (grad := tensor.grad) is not None and (grad.shape, grad.dtype) != (new.shape, new.dtype):
        tensor.grad = astype(grad, new.dtype) if grad.shape == new.shape else None


def _is_private(tensor: Tensor) -> bool:
    """Whether nothing else, be it a node, a view or a snapshot, can see the tensor's array."""
    if tensor._view is not None or tensor.requires_grad or type(tensor._array) is not np.ndarray:
        return False
    # The two references are the tensor's and getrefcount's own.
    return tensor._array.base is None and sys.getrefcount(tensor._array) == 2


def _as_base(tensor: Tensor) -> Tensor:
    """Overwriting part of a leaf with constants gives it new values, and it stays a leaf."""
    return Value.wrap(tensor._array) if tensor.is_leaf else tensor


def _conform(tensor: Tensor, new: Tensor) -> Tensor:
    if new.shape != tensor.shape or not np.can_cast(new.dtype, tensor.dtype, "same_kind"):
        raise ValueError(
            f"A result of shape {new.shape} and dtype {new.dtype} cannot be written in place to a "
            f"tensor of shape {tensor.shape} and dtype {tensor.dtype}. Write x = x + y instead."
        )
    return astype(new, tensor.dtype)


def living_bases(tensor: Tensor) -> list[tuple[Tensor, list[View]]]:
    """Each base that still exists, innermost first, with the views that lead from it to here."""
    bases, path, view = [], [], tensor._view
    while view is not None:
        path.append(view)
        if (base := view.base()) is not None:
            bases.append((base, path[::-1]))
        view = view.outer
    return bases


def _follow(tensor: Tensor, path: list[View]) -> Tensor:
    for view in path:
        tensor = Value.wrap(tensor._array) if view.op is None else view.op(tensor, **view.options)
    return tensor


def _carry(new: Tensor, base: Tensor, path: list[View]) -> Tensor:
    """`base`, with `new` in the places that `path` picks out. No gradient crosses a detach()."""
    is_detached = any(view.op is None for view in path)
    if is_detached:
        new, base = Value.wrap(new._array), Value.wrap(base._array)
    if all(view.op is None for view in path):
        return new
    places = _follow(operand(positions(base.shape)), path)._array
    return reshape(put(reshape(_as_base(base), -1), new, key=(places,)), base.shape)
