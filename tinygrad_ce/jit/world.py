"""The data that a function reads from outside itself.

Each thing found gets a guard: a line of the replay that fetches it afresh, and gives up if it is no
longer of the same kind. Arrays and floats become inputs, and stand-ins take their places.
"""

import collections
import copy
import functools
import types
from typing import Any

import numpy as np

from ..engine import Node, mode
from ..engine.dtypes import Default
from ..ops.numpy_calls import read_only
from ..tensor import Tensor
from ..tracing.tape import Call
from .effects import Tripwire, hazard
from .places import ABSENT, Holder, Script
from .reach import Reach
from .recorder import Recorder

PLAIN = (str, bytes, int, float, complex, type(None), range, slice, frozenset, np.dtype, np.generic)
CONTAINERS = (list, dict, set, collections.deque, bytearray)
_PARTS = {
    types.MethodType: ("__func__", "__self__"),
    functools.partial: ("func", "args", "keywords"),
}


class Leaf(Node):
    """Stands in for an outer tensor's node. Its old gradient is an input only if it is read."""

    def __init__(self, world: "World", tensor: Tensor, variable: str, label: str) -> None:
        super().__init__()
        self.world, self.tensor, self.variable = world, tensor, variable
        self.name = label if tensor.name is None else tensor.name
        self.requires_grad = self.was_wanted = tensor.requires_grad
        self.found, self.old_grad = copy.copy(vars(tensor)), ABSENT

    @functools.cached_property
    def grad(self) -> Any:  # type: ignore[override]
        found = getattr(self.found.get("_node"), "grad", None)
        self.old_grad = self.world.adopt(found, f"{self.variable}.grad", f"old d_{self.name}")
        return self.old_grad


class World:
    def __init__(self, recorder: Recorder, integers: dict[Any, int | None]) -> None:
        self.recorder, self.script = recorder, Script()
        self.reach = Reach(self)
        self.inputs: dict[Call, str] = {}  # the replay's variable for each
        self.variables: dict[int, str] = {}  # and for each object that was met, by its id
        self.holders: dict[int, Holder] = {}
        self.leaves: list[Leaf] = []
        self.wholes: list[tuple[Any, Any, str]] = []  # containers that are compared with a copy
        self._arrays: dict[int, Any] = {}
        self._integers, self._labels = integers, collections.Counter[str]()
        recorder.on_packs = self._adopt_packs

    def enter(self, function: Any, args: tuple[Any, ...], options: dict[str, Any]) -> Any:
        """Put in the stand-ins, and return the function and the arguments to call it with."""
        constant, require = self.script.constant, self.script.require
        require(
            f"{constant(mode)}.grad_enabled is {mode.grad_enabled} and len(args) == {len(args)}"
        )
        require(f"{constant(Default)}.dtype is {constant(Default.dtype)}")
        names = self.reach.start(function)
        labels = [*names, *["argument"] * len(args)]
        args = tuple(self.adopt(arg, f"args[{i}]", labels[i]) for i, arg in enumerate(args))
        options = self.adopt(dict(options), "options", "the arguments")
        function = self.adopt(function, constant(function), "the step")
        self.reach.follow_names()
        return function, args, options

    def restore(self) -> None:
        for leaf in self.leaves:
            leaf.tensor._array = leaf.found["_array"]
            leaf.tensor._node, leaf.tensor._view = leaf.found.get("_node"), leaf.found.get("_view")
        for whole, before, _ in self.wholes:
            if whole != before:
                whole.clear()
                (whole.extend if hasattr(whole, "extend") else whole.update)(before)
        for holder in self.holders.values():
            holder.restore()

    def adopt(self, value: Any, expression: str, label: str) -> Any:
        """Guard `value`, which the replay finds at `expression`, and return what stands for it."""
        script, kind = self.script, type(value)
        if id(value) in self.variables:
            script.require(f"{expression} is {self.variables[id(value)]}")
            return self._arrays.get(id(value), value)
        if kind is float or isinstance(value, np.floating) or self._varies(value, label):
            return self._number(value, expression, label)
        if isinstance(value, PLAIN) or (kind is tuple and len(value) > 32 and _is_plain(value)):
            old = script.constant(value)
            script.require(f"(v := {expression}) is {old} or type(v) is type({old}) and v == {old}")
            return value
        if cause := hazard(value):
            script.require(f"type({expression}) is {script.constant(kind)}")
            return Tripwire(self.recorder, cause)
        is_array = isinstance(value, np.ndarray) and value.dtype.kind in "biuf"
        is_data = is_array or isinstance(value, (Tensor, tuple, *CONTAINERS)) or kind in _PARTS
        if not is_data and not self.reach.is_record(value):  # guarded as this very object
            variable = self.variables[id(value)] = script.constant(value)
            script.require(f"{expression} is {variable}")
            self.reach.look_inside(value, variable, label)
            return value
        variable = script.fetch(expression)  # any other of the same make will do
        script.require(f"type({variable}) is {script.constant(kind)}")
        if isinstance(value, tuple) or kind in _PARTS:
            return self._frozen(value, variable, label)
        self.variables[id(value)] = variable
        if is_array:
            self._arrays[id(value)] = self._array(read_only(np.asarray(value)), variable, label)
        elif isinstance(value, Tensor):
            self._tensor(value, variable, label)
        elif isinstance(value, CONTAINERS):
            self._container(value, variable, label)
        else:
            self.reach.look_inside(value, variable, label)
        return self._arrays.setdefault(id(value), value)

    def holder(self, target: Any, variable: str, label: str, attributes: Any = None) -> Holder:
        if id(target) not in self.holders:
            self.holders[id(target)] = Holder(target, variable, label, attributes)
        return self.holders[id(target)]

    def visit(self, holder: Holder, key: Any) -> None:
        if key in holder.found and key not in holder.given:
            value = holder.given[key] = holder.found[key]
            label = key if isinstance(key, str) and key != "cell_contents" else holder.label
            holder.given[key] = self.adopt(value, holder.reader(key, self.script), label)
            if holder.given[key] is not value:
                holder.put(key, holder.given[key])

    def _varies(self, value: Any, label: str) -> bool:
        """An integer is more often a size than a number, so it is a constant until it changes."""
        if type(value) is not int and not isinstance(value, np.integer):
            return False
        self._labels[label] += 1
        if self._integers.setdefault(key := (label, self._labels[label]), int(value)) != value:
            self._integers[key] = None
        return self._integers[key] is None

    def _number(self, value: Any, expression: str, label: str) -> Any:
        variable = self.script.fetch(expression)
        self.script.require(f"type({variable}) is {self.script.constant(type(value))}")
        stand_in = self.recorder.input(value, label)
        self.inputs[stand_in.call] = variable
        return stand_in

    def _array(self, array: Any, variable: str, label: str, is_shared: bool = True) -> Any:
        dtype = self.script.constant(array.dtype)
        self.script.require(f"{variable}.shape == {array.shape} and {variable}.dtype == {dtype}")
        stand_in = self.recorder.input(array, label, is_shared)
        self.inputs[stand_in.call] = variable
        return stand_in

    def _tensor(self, tensor: Tensor, variable: str, label: str) -> None:
        node = f"(v := {variable}._node)"
        if tensor.requires_grad:
            self.script.require(f"{node}.requires_grad and (v.op is None) is {tensor.is_leaf}")
        else:
            self.script.require(f"{node} is None or not v.requires_grad")
        self.leaves.append(leaf := Leaf(self, tensor, variable, label))
        self.recorder.nodes.append(leaf)
        leaf.out = self._array(
            tensor._array, self.script.fetch(f"{variable}._array"), str(leaf.name)
        )
        tensor._array, tensor._node, tensor._view = leaf.out, leaf, None

    def _frozen(self, value: Any, variable: str, label: str) -> Any:
        """A tuple, a method or a partial cannot take stand-ins, so it is made anew around them."""
        if isinstance(value, tuple):
            self.script.require(f"len({variable}) == {len(value)}")
            parts = {f"{variable}[{i}]": item for i, item in enumerate(value)}
        else:
            parts = {f"{variable}.{name}": getattr(value, name) for name in _PARTS[type(value)]}
        new = [self.adopt(part, expression, label) for expression, part in parts.items()]
        if all(map(lambda a, b: a is b, new, parts.values())):
            return value
        if isinstance(value, functools.partial):
            return functools.partial(new[0], *new[1], **new[2])
        return tuple.__new__(type(value), new) if isinstance(value, tuple) else type(value)(*new)

    def _container(self, value: Any, variable: str, label: str) -> None:
        constant = self.script.constant
        if isinstance(value, set | bytearray) or (len(value) > 32 and _is_plain(value)):
            before = copy.deepcopy(value) if _is_plain(value) else copy.copy(value)
            self.wholes.append((value, before, label))
            self.script.require(f"{variable} == {constant(before)}")
            return
        holder = self.holder(value, variable, label)
        if isinstance(value, dict) and value:
            self.script.require(f"[*{variable}] == {constant([*value])}")
        else:
            self.script.require(f"len({variable}) == {len(value)}")
        for key in holder.found:
            if isinstance(key, Tensor):
                self.adopt(key, constant(key), label)
            self.visit(holder, key)

    def _adopt_packs(self, optimizer: Any, packs: list[Any]) -> None:
        constant = self.script.constant
        for pack in packs:
            if id(pack.state) in self.holders:
                continue
            first = constant(pack.members[0])
            self.script.require(f"{constant(optimizer._packs)}[{first}] is {constant(pack)}")
            for p in pack.members:
                self.adopt(p, constant(p), "parameter")
            holder = self.holder(pack.state, constant(pack.state), "the optimizer's state")
            for key, value in holder.found.items():
                expression = holder.reader(key, self.script)
                if isinstance(value, np.ndarray):
                    stand_in = self._array(value, self.script.fetch(expression), key, False)
                else:
                    stand_in = self._number(value, expression, key)
                holder.given[key], pack.state[key] = None, stand_in  # so it is always written back


def _is_plain(value: Any) -> bool:
    if isinstance(value, list | tuple | dict | set | collections.deque):
        return all(map(_is_plain, value.items() if isinstance(value, dict) else value))
    return isinstance(value, PLAIN)
