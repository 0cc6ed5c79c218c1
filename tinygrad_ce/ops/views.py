"""Tensors that share memory: views, `detach()` and the bridge to NumPy."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..engine import Array, Node, Op, Shape, Value, mode, op, primitive
from ..engine.forward import new_node
from ..engine.layout import layout_in
from ..engine.positions import note_place
from ..engine.storage import Storage, View, follow, path, positions, storage_of
from ..engine.types import Tensor

CHAIN = 16  # views. Hardly any program has a longer chain, unless a loop makes it.


@dataclass(slots=True, eq=False)
class ViewOf:
    """A view's place in the graph. After a write, its node is derived from the base's again."""

    base: Tensor
    start: View | None  # where the base lies in the storage
    last_node: Node | None = None
    writes: int = -1  # of the storage, when `last_node` was made

    def current(self) -> "ViewOf":
        """After `base.t_()` the base is itself a view, and its own base takes its place."""
        while type(link := self.base._origin) is ViewOf:
            self.base = link.base
        return self

    def node(self, tensor: Any) -> Node | None:
        if self.writes == (storage := tensor._storage).writes:
            return self.last_node
        old = self.current().last_node
        writes: Any = self.base._origin  # those that wait for their node: see `Writes`
        if writes or self.base.requires_grad:
            views = path(tensor._view, self.start)
            current = None if writes is None else writes.part(views)
            if current is None:
                current = derived(Value.wrap(storage.saved(self.start), self.base._node), views)
            self.last_node = new = current._node
            if old is not None and new is not None:
                new.name, new.position = old.name, old.position
        self.writes = storage.writes
        return self.last_node


def derived(tensor: Tensor, views: list[View]) -> Tensor:
    with mode.set("grad_enabled", True):
        for view in views:
            tensor = view.op(tensor, **view.options)
    return tensor


def on_storage(storage: Storage, view: View | None = None) -> Tensor:
    tensor = object.__new__(Value.plain)
    tensor._storage, tensor._view = storage, view
    return tensor


def view_of(x: Tensor, op: Op, **options: Any) -> Tensor:
    """Apply an op that only rearranges or picks out elements. The result shares `x`'s memory."""
    if not isinstance(x, Value):
        return op(x, **options)
    if mode.tangents and not mode.grad_enabled:
        op(x, **options)  # which refuses to drop a tangent
    storage, parent, origin = x._storage or storage_of(x), x._view, x._origin
    view = View(op, options, parent, op.name == "transpose")
    if parent is not None:
        if parent.depth >= CHAIN and mode.recorder is None:
            start = origin.start if mode.grad_enabled and type(origin) is ViewOf else None
            view.parent = parent = shortened(storage, parent, start)
        view.depth = parent.depth + 1
        view.is_transposed |= parent.is_transposed
    result = on_storage(storage, view)
    if mode.grad_enabled:
        base, start = (
            (origin.current().base, origin.start) if type(origin) is ViewOf else (x, parent)
        )
        result._origin = link = ViewOf(base, start)
        if base._origin is None:  # or else writes to the base are waiting, and so can this node
            link.writes = storage.writes
            if (source := x._node) is not None and source.requires_grad:
                if not (storage.is_writable or mode.recorder or mode.tangents):  # share the array
                    link.last_node = node = new_node(op, (x,), options)[0]
                    note_place(node)
                    node.out = storage.read(view)
                    return result
                recorded = op(x, **options)
                link.last_node = recorded._node
                if not storage.is_writable:
                    view.array, view.version = recorded._array, storage.version
                    return result
    storage.read(view)  # so that a wrong index or shape raises here
    return result


def detach(input: Tensor) -> Tensor:
    """The same memory, outside the graph. A write to the result changes `input` too.

    >>> tg.tensor([1.0], requires_grad=True).detach()
    tensor([1.])
    """
    return on_storage(storage_of(input), input._view)


def share(tensor: Tensor, source: Tensor) -> None:
    """Point `tensor` at the memory of `source`. Its old aliases keep the old memory."""
    storage, view = storage_of(source), source._view
    if tensor._storage is not storage or tensor._view is not view:
        leave_base(tensor)
        tensor._storage, tensor._view = storage, view
        vars(tensor).pop("_array", None)


def leave_base(tensor: Tensor) -> None:
    """Keep the node that the tensor has now, whatever happens to its base."""
    tensor._node, tensor._origin = tensor._node, None


def from_memory(array: Array) -> Tensor:
    """A tensor on an array that the user may go on changing."""
    is_real = issubclass(type(array), np.ndarray)  # and not a tracer
    array = array.view(np.ndarray) if is_real else array
    storage = Storage(array, array if is_real and not array.flags.c_contiguous else None)
    storage.is_writable = storage.is_exposed = True
    return on_storage(storage)


def to_memory(tensor: Tensor) -> np.ndarray[Any, Any]:
    """The tensor's memory, for the user to read and change."""
    storage = storage_of(tensor)
    np.asarray(storage.array)  # which a tracer refuses
    if not storage.is_exposed:
        storage.make_writable()
        storage.is_exposed = True
    array = np.asarray(tensor._array)[...]
    array.flags.writeable = storage.array.flags.writeable  # NumPy makes expand()'s read-only
    return array


@op(reusable=True, keeps_layout=False)
@primitive
def _as_strided(x: Array, *, shape: Shape, strides: Shape, offset: int) -> Array:
    """The offset and the strides count the elements of the flattened `x`."""
    steps = [stride * x.itemsize for stride in strides]
    view: Array = np.ndarray(shape, x.dtype, x.ravel(), offset * x.itemsize, steps)
    if any(size > 1 and not stride for size, stride in zip(shape, strides, strict=True)):
        view.flags.writeable = False  # it repeats elements, as expand() does
    return view


@_as_strided.rule("x")
def as_strided_grad(g: Array, out: Array, x: Array, **view: Any) -> Array:
    return _add_strided(g, whole=x.shape, strides=view["strides"], offset=view["offset"])


@op
@primitive
def _add_strided(x: Array, *, whole: Shape, strides: Shape, offset: int) -> Array:
    """Zeros of the `whole` shape, with each element of `x` added where the view took it from."""
    places = _as_strided.forward(positions(whole), shape=x.shape, strides=strides, offset=offset)
    total = np.zeros(whole, x.dtype)
    np.add.at(total.reshape(-1), places, x)
    return total


@_add_strided.rule("x")
def add_strided_grad(g: Array, out: Array, x: Array, **view: Any) -> Array:
    return _as_strided(g, shape=x.shape, strides=view["strides"], offset=view["offset"])


def shortened(storage: Storage, view: View, start: View | None) -> View:
    """The same view in one step from `start`, if it is far from there and strides describe it.

    A view is derived from its parent again after each write. In a loop such as `x = x[1:]`, that
    would take longer with every turn.
    """
    views = path(view, start)
    if len(views) < CHAIN or not (base := layout_in(storage, start)).flags.c_contiguous:
        return view
    if not np.may_share_memory(part := follow(base, views), base):
        return view
    offset = (part.ctypes.data - base.ctypes.data) // base.itemsize
    strides = tuple(stride // base.itemsize for stride in part.strides)
    options = {"shape": part.shape, "strides": strides, "offset": offset}
    return View(_as_strided, options, start, view.is_transposed, depth=view.depth - len(views) + 1)
