"""What a function can reach: its globals and closure cells, and attributes that its code names.

Each function found brings more names, and those more functions. That may guard more than a call
reads, and never less. Inside installed libraries we follow attributes, but not globals.
"""

from __future__ import annotations

import dis
import os
import sys
import sysconfig
import types
from typing import TYPE_CHECKING, Any

import numpy as np

from ..engine import Op
from ..engine.graph import PACKAGE
from ..nn import Module
from ..ops.random import Generator
from ..optim import Optimizer
from ..tensor import Tensor
from ..tracing.traced import Traced
from . import Compiled
from .places import Holder

if TYPE_CHECKING:
    from .world import World

_LIBRARIES = (PACKAGE, "<frozen", *map(sysconfig.get_path, ("stdlib", "purelib", "platlib")))
_BY_TEXT = {"getattr", "vars", "__dict__", "globals", "attrgetter", "asdict", "astuple"}
_NEVER_CALLED = {"__init__", "__init_subclass__", "__repr__", "__reduce__", "__class_getitem__"}
_WRAPPERS = (Op, Compiled, property, staticmethod, classmethod, types.BuiltinMethodType)


class _Unmasking(type):
    def __call__(cls, *args: Any) -> Any:
        return args[0].__class__ if type(args[0]) is Traced else type(*args)

    def __instancecheck__(cls, value: Any) -> bool:
        return isinstance(value, type)


class _Type(metaclass=_Unmasking):
    """The user's `type` while recording. It answers for a stand-in as for the real thing."""


class Reach:
    def __init__(self, world: World) -> None:
        self.world, self.constant = world, world.script.constant
        self.names: set[str] = set()
        self.users_code: list[types.CodeType] = []
        self._own_files: set[str] = set()  # the user's, though they lie among installed packages
        self._is_open = False  # whether names are computed, so that any attribute may be read
        self._by_name: list[tuple[Holder, Any]] = []  # each with the object that it belongs to
        self._methods: list[tuple[str, Any]] = []  # of libraries' classes, and not yet read

    def start(self, function: Any) -> tuple[str, ...]:
        """Count the function's file as the user's, and return its parameters' names."""
        code = getattr(function, "__code__", None)
        if not isinstance(code, types.CodeType):
            return ()
        self._own_files.add(code.co_filename)
        return code.co_varnames[int(hasattr(function, "__self__")) : code.co_argcount]

    def is_record(self, value: Any) -> bool:
        """Whether this is a user's plain object, such as a batch, that is often made afresh."""
        if isinstance(value, Module | Optimizer | type | types.ModuleType) or callable(value):
            return False
        return isinstance(value, types.SimpleNamespace) or self._is_users(type(value))

    def look_inside(self, value: Any, variable: str, label: str) -> None:
        if isinstance(value, types.FunctionType):
            self._function(value, variable)
        elif isinstance(value, type):
            self._class(value)
        elif isinstance(value, types.ModuleType):
            if self._is_users(value):
                self._keeps_its_size(vars(value))
                self._by_name.append((self._globals(vars(value)), value))
        elif isinstance(value, _WRAPPERS):
            parts = [getattr(value, name, None) for name in ("__wrapped__", "fget", "__self__")]
            for part in [*parts, *getattr(value, "rules", {}).values()]:
                self.world.adopt(part, self.constant(part), label)
        elif hasattr(type(value), "__array__") and not self._is_users(type(value)):
            old = self.constant(_contents(value))  # a table, or another library's tensor
            self.world.script.require(f"{self.constant(_contents)}({variable}) == {old}")
        elif not isinstance(value, Generator | np.ufunc):
            self._instance(value, variable, label)

    def follow_names(self) -> None:
        size = None
        while size != (size := (len(self.names), len(self.world.script.lines), self._is_open)):
            methods, self._methods = self._methods, []
            for name, code in methods:
                self._read(code) if self._is_named(name) else self._methods.append((name, code))
            for holder, owner in self._by_name:
                for key, value in holder.found.items():
                    is_part = isinstance(owner, Module) and isinstance(value, Module | Tensor)
                    is_open = self._is_open and not key.startswith("__") and not callable(value)
                    if (
                        is_part
                        or is_open
                        or (self._is_named(key) and (key in self.names or callable(value)))
                    ):
                        self.world.visit(holder, key)

    def line_of(self, name: str, beside: set[str]) -> tuple[str, int]:
        """The user's first line with this name or, better, with it and one of those `beside`."""
        lines: dict[tuple[str, int], set[str]] = {}
        for code in self.users_code:
            for step in dis.get_instructions(code):
                if step.positions and step.positions.lineno:
                    words = lines.setdefault((code.co_filename, step.positions.lineno), set())
                    words.update(step.argrepr.replace(",", "").split())
        scores = {
            place: 2 * (name in words) + bool(beside & words) for place, words in lines.items()
        }
        return max(scores, key=scores.__getitem__, default=("<unknown>", 0))

    def _is_named(self, name: str) -> bool:
        """Python calls methods such as __call__ and __getitem__ without naming them."""
        return name in self.names or (name.startswith("__") and name not in _NEVER_CALLED)

    def _is_users(self, owner: Any) -> bool:
        if isinstance(owner, types.CodeType):
            file = owner.co_filename
        else:
            module = sys.modules.get(owner.__module__) if isinstance(owner, type) else owner
            is_typed_in = module is None or module.__name__ not in {*sys.builtin_module_names}
            file = getattr(module, "__file__", None) or ("" if is_typed_in else PACKAGE)
        return file in self._own_files or not file.startswith(_LIBRARIES)

    def _read(self, code: types.CodeType) -> set[str]:
        """Add the names in this code, and in the functions written inside it, and return them."""
        names = set(code.co_names)
        if self._is_users(code):
            self.users_code.append(code)
            self._is_open |= not names.isdisjoint(_BY_TEXT)
        for inner in code.co_consts:
            names |= self._read(inner) if isinstance(inner, types.CodeType) else set()
        self.names |= names
        return names

    def _keeps_its_size(self, attributes: Any) -> None:
        """A new attribute may hide an inherited one, or change what hasattr() says."""
        self.world.script.require(f"len({self.constant(attributes)}) == {len(attributes)}")

    def _globals(self, scope: dict[str, Any]) -> Holder:
        holder = self.world.holder(scope, self.constant(scope), "globals")
        holder.watched = self.names
        return holder

    def _function(self, function: types.FunctionType, variable: str) -> None:
        world, code = self.world, function.__code__
        names = self._read(code)
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            holder = world.holder(cell, self.constant(cell), name, ["cell_contents"])
            world.visit(holder, "cell_contents")
        if not self._is_users(code):
            return
        world.script.require(f"{variable}.__code__ is {self.constant(code)}")
        if "globals" in names:
            self.names |= (names := names | {c for c in code.co_consts if isinstance(c, str)})
        scope = self._globals(function.__globals__)
        for name in sorted(names):
            world.visit(scope, name)
        if "type" in names and "type" not in scope.found:
            scope.given["type"] = function.__globals__["type"] = _Type
        if not names.isdisjoint({"environ", "getenv"}):
            world.script.require(
                f"{self.constant(os.environ)} == {self.constant(dict(os.environ))}"
            )
        if function.__defaults__ or function.__kwdefaults__:
            defaults = world.holder(
                function, variable, "default", ["__defaults__", "__kwdefaults__"]
            )
            for key in defaults.found:
                world.visit(defaults, key)
        self._by_name.append(
            (world.holder(vars(function), self.constant(vars(function)), ""), None)
        )

    def _class(self, kind: type) -> None:
        for base in kind.__mro__[:-1]:
            if id(base) in self.world.holders:
                continue
            if issubclass(base, Module) and not base.__module__.startswith("tinygrad_ce."):
                self._own_files.add(getattr(sys.modules.get(base.__module__), "__file__", ""))
            holder = self.world.holder(base, self.constant(base), base.__name__, [])
            holder.watched = self.names
            if self._is_users(base):
                self._keeps_its_size(vars(base))
                self._by_name.append((holder, None))
                continue
            for name, method in holder.found.items():
                function = method.fget if isinstance(method, property) else method
                if isinstance(function, types.FunctionType):
                    self._methods.append((name, function.__code__))

    def _instance(self, value: Any, variable: str, label: str) -> None:
        world, script = self.world, self.world.script
        self._class(type(value))
        if isinstance(getattr(value, "__dict__", None), dict):
            is_fixed = variable in script.constants
            own = self.constant(vars(value)) if is_fixed else script.fetch(f"{variable}.__dict__")
            script.require(f"len({own}) == {len(vars(value))}")
            holder = world.holder(vars(value), own, label)
            if isinstance(value, Optimizer) and type(value).update is not Optimizer.update:
                # Its state is in packs, which are adopted when it steps.
                holder.given.update(_packs=value._packs, _unpacked=value._unpacked)
            self._by_name.append((holder, value))
        if self._is_users(type(value)):
            members = [pair for base in type(value).__mro__ for pair in vars(base).items()]
            if slots := [name for name, m in members if isinstance(m, types.MemberDescriptorType)]:
                self._by_name.append((world.holder(value, variable, label, slots), value))


def _contents(value: Any) -> str:
    return repr(np.asarray(value).tolist())
