"""In-place writes: `x[key] = …`, `x += …` and `x.add_(…)`.

The storage takes the new values. What is left to do here is to record the write in the graph.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..engine import Array, Node, Operand, Value, mode, own_node
from ..engine.conversion import frozen
from ..engine.positions import caller_position
from ..engine.storage import (
    WHOLE,
    Key,
    View,
    follow,
    getitem,
    overwrite,
    path,
    positions,
    replaced,
    saved,
    storage_of,
)
from ..engine.types import Tensor
from .arguments import operand
from .indexing import locate, may_repeat, put, put_each
from .shapes import astype, clone, expand, reshape
from .views import ViewOf, derived, detach, share


class Writes:
    """Writes that wait to become one node. A node each would hold a copy of the whole tensor."""

    def __init__(self, before: Tensor) -> None:
        self.before, self.position, self.scope = before, caller_position(), mode.scope
        self.targets: list[tuple[list[View], Key]] = []
        self.values: list[Tensor] = []
        self.sources: Array | None = (
            None  # for each element: its write, and its position in that write
        )
        self.mapped = 0  # how many of the writes `sources` knows

    def part(self, views: list[View]) -> Tensor | None:
        """A view's values with their own graph, if it is just one write or touches none.

        Then a loop such as `x[i] = x[i - 1] + w` needs no node for the whole of `x`.
        """
        if mode.recorder is not None:
            return None
        if self.sources is None:
            self.sources = np.full((2, *self.before.shape), -1)
        writers, places = self.sources[0, ...], self.sources[1, ...]
        for number, (way, key) in enumerate(self.targets[self.mapped :], self.mapped):
            target = follow(writers, way)
            if not target.flags.writeable or not np.may_share_memory(target, writers):
                return None
            target[key] = number
            follow(places, way)[key] = positions(target[key].shape)
        self.mapped, found = len(self.targets), follow(writers, views)
        if (last := found.max(initial=-1)) < 0:
            return _in_a_graph(derived(self.before, views))
        way, key = self.targets[last]
        is_alone = found.min() == last and follow(writers, way)[key].shape == found.shape
        if not is_alone or not np.array_equal(follow(places, views), positions(found.shape)):
            return None
        with mode.set("grad_enabled", True):
            return _in_a_graph(frozen(expand(self.values[last], found.shape)))

    def node(self, tensor: Any) -> Node | None:
        before, shape = self.before, self.before.shape
        keys = [_direct_key(*target) for target in self.targets]
        with mode.set("grad_enabled", True), mode.set("scope", self.scope):
            if any(key is None for key in keys):  # so use each element's position
                before, places = reshape(before, -1), positions(shape)
                keys = [(getitem(follow(places, views), key),) for views, key in self.targets]
            if len(keys) == 1:
                after = put(before, self.values[0], key=keys[0])
            else:
                after = put_each(before, *self.values, keys=tuple(keys))
            own_node(after).position = self.position
            node = (after if after.shape == shape else reshape(after, shape))._node
        tensor._node, tensor._origin = node, None
        return node


def _in_a_graph(part: Tensor) -> Tensor:
    """Each part of a tensor that needs a gradient needs one too, even if it holds constants."""
    if not part.requires_grad:
        part._node = Node(clone, [part._array], {}, [None])
        part._node.out = part._array
    return part


def _direct_key(views: list[View], key: Key) -> Key | None:
    """The key into the base, if a write through these views has a simple one."""
    if len(views) == 1 and key is WHOLE:
        return views[0].options.get("key")
    return None if views else key


def assign(tensor: Tensor, key: Any, values: Operand) -> Tensor:
    """`tensor[key] = values`."""
    target, key = (tensor, WHOLE) if key is ... else locate(tensor, key)
    new = astype(values, tensor.dtype)
    while new.ndim and new.shape[0] == 1 and (key is not WHOLE or new.shape != tensor.shape):
        new = reshape(new, new.shape[1:])  # as in x[0] = [[1]]
    _write(target, key, new)
    return tensor


def write(tensor: Tensor, change: Callable[[Tensor], Tensor]) -> Tensor:
    """Replace the values of `tensor` by `change(tensor)`."""
    return _replace(tensor, change(tensor))


def _replace(tensor: Tensor, new: Tensor) -> Tensor:
    before, after = tensor._array, new._array
    if after.shape != before.shape or after.dtype is not before.dtype:
        if new.shape != tensor.shape or not np.can_cast(new.dtype, tensor.dtype, "same_kind"):
            raise ValueError(
                f"A result of shape {new.shape} and dtype {new.dtype} cannot be written in place "
                f"to a tensor of shape {tensor.shape} and dtype {tensor.dtype}. "
                "Write x = x + y instead."
            )
        new = astype(new, tensor.dtype)
    if type(tensor._origin) is ViewOf:
        _write(tensor, WHOLE, new)
        return tensor
    if is_recorded := new._node is not None and mode.grad_enabled and new.requires_grad:
        _refuse_leaf(tensor)
    overwrite(tensor, saved(new))
    if is_recorded:
        tensor._node = new._node
    return tensor


def in_place(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    """The method `add_`, or the operator `+=`, from the function `add`."""

    def method(tensor: Tensor, *args: Any, **options: Any) -> Tensor:
        return _replace(tensor, function(tensor, *args, **options))

    return method


def reshaping(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    """The method `unsqueeze_` from the function `unsqueeze`. The tensor becomes that view."""

    def method(tensor: Tensor, *args: object, **options: object) -> Tensor:
        if not mode.grad_enabled and tensor.is_leaf and tensor.requires_grad:
            set_data(tensor, function(detach(tensor), *args, **options))
            return tensor
        _refuse_leaf(tensor)
        storage_of(tensor)
        before = object.__new__(Value.plain)
        vars(before).update(vars(tensor))
        with mode.set("grad_enabled", True):
            tensor.__dict__ = vars(function(before, *args, **options))
        return tensor

    return method


def detach_(tensor: Tensor) -> Tensor:
    """Take this tensor out of its graph, so that it is a leaf that needs no gradient."""
    if not tensor.is_leaf:
        name, tensor._node, tensor._origin = tensor.name, None, None
        tensor.name = name
    return tensor.requires_grad_(False)


def set_data(tensor: Tensor, data: Operand) -> None:
    """`tensor.data = data`, which may also change the shape and the dtype."""
    new = operand(data)
    if (storage := new._storage) and storage is tensor._storage and new._view is tensor._view:
        return  # `p.data -= step` ends by assigning the memory that `p` already has
    if tensor.requires_grad and not new.is_floating_point():
        raise TypeError(f"A tensor that needs a gradient cannot hold {new.dtype}. Assign floats.")
    share(tensor, new)
    if (grad := tensor.grad) is not None and (grad.shape, grad.dtype) != (new.shape, new.dtype):
        own_node(tensor).grad = astype(grad, new.dtype) if grad.shape == new.shape else None


def _write(tensor: Tensor, key: Key, new: Tensor) -> None:
    link = tensor._origin
    base, start = (
        (link.current().base, link.start) if type(link) is ViewOf else (tensor, tensor._view)
    )
    # Constants written to a leaf give it new values, and it stays a leaf.
    has_graph = type(base._origin) is Writes or not base.is_leaf
    if not mode.grad_enabled or not (has_graph or new.requires_grad):
        _store(tensor, key, new)
        return
    writes = base._origin
    if type(writes) is not Writes or may_repeat(key):
        _refuse_leaf(base)
        writes = Writes(frozen(base))
    new = frozen(new)
    _store(tensor, key, new)
    writes.targets.append((path(tensor._view, start), key))
    writes.values.append(new)
    base._origin = writes
    vars(base).pop("_node", None)
    if may_repeat(key):  # the shape of what it picks may depend on values: see `put_each`
        writes.node(base)


def _store(tensor: Tensor, key: Key, new: Tensor) -> None:
    try:
        if key is WHOLE and tensor._view is None:
            fits = new.shape == tensor.shape
            overwrite(tensor, saved(new) if fits else replaced(tensor._array, [key], [new._array]))
        else:
            storage_of(tensor).write(tensor._view, key, new._array)
    except ValueError as error:
        raise ValueError(
            f"A write to a tensor of shape {tensor.shape} got values of shape {new.shape}. The "
            "new values must broadcast to the part that they replace. Reshape them."
        ) from error


def _refuse_leaf(base: Value) -> None:
    node = base._node
    if node is not None and node.op is None and node.requires_grad:
        raise RuntimeError(
            "A leaf that needs a gradient cannot be updated in place while the graph is being "
            "recorded: it would stop being a leaf. Put the update under `with tg.no_grad():` "
            "or, inside a formula, change a clone()."
        )
