"""A tracer, `Traced`, acts as an array or a number, and reports each use to the recorder."""

from __future__ import annotations

import math
import operator
from typing import Any, ClassVar, NoReturn

import numpy as np

from ..engine.tools import Array, DType, Value, mapped, mode, primitive
from .imitation import imitation
from .tape import Call, Function, Untraceable, evaluate

# Each of Python's operators, by its name in `operator`: its ufunc and its sign.
OPERATORS: dict[str, tuple[np.ufunc, str]] = {
    "add": (np.add, "+"),
    "sub": (np.subtract, "-"),
    "mul": (np.multiply, "*"),
    "truediv": (np.divide, "/"),
    "floordiv": (np.floor_divide, "//"),
    "mod": (np.remainder, "%"),
    "pow": (np.power, "**"),
    "matmul": (np.matmul, "@"),
    "and": (np.bitwise_and, "&"),
    "or": (np.bitwise_or, "|"),
    "xor": (np.bitwise_xor, "^"),
    "lt": (np.less, "<"),
    "le": (np.less_equal, "<="),
    "gt": (np.greater, ">"),
    "ge": (np.greater_equal, ">="),
    "eq": (np.equal, "=="),
    "ne": (np.not_equal, "!="),
    "neg": (np.negative, "-"),
    "pos": (np.positive, "+"),
    "invert": (np.invert, "~"),
    "abs": (np.abs, "abs"),
}
NUMBERS = (int, float, np.generic)
_STATIC_ATTRIBUTES = {"shape", "ndim", "size", "dtype", "itemsize"}  # the same on every replay
_STATIC_FUNCTIONS = {np.shape, np.ndim, np.size, np.result_type, np.can_cast, np.iscomplexobj}


@primitive
def concrete(value: Any) -> Any:
    """Marks that Python needs the real value, as for `if` or `float()`. A recorder may refuse."""
    return value


def use(function: Function, *args: object, **options: object) -> Any:
    """Pass a call to the recorder. If there is no recorder, run it on the tracers' values."""
    if mode.recorder is None or function in _STATIC_FUNCTIONS:
        return evaluate(function, *calls_in((args, options)))
    return mode.recorder(function, args, options)


def calls_in(tree: object) -> Any:
    return mapped(tree, Traced, lambda traced: traced.call)


class Traced:
    """A tracer for the value of a Call. An in-place change, such as `+=`, gives it a new Call."""

    SPECIAL: ClassVar[dict[str, Function]] = {}  # a tracer has only those that its value has

    def __new__(cls, call: Call, is_shared: bool = False) -> Any:
        return imitation(Traced, call.value)

    def __init__(self, call: Call, is_shared: bool = False) -> None:
        self.call = call
        self.is_shared = is_shared  # whether a write would also show somewhere else

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return type(self.call.value)  # so that isinstance() answers as it would unrecorded

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *args: object, **options: Any) -> Any:
        if any(isinstance(arg, Value) for arg in args):
            return NotImplemented
        (out,) = options.pop("out", [None])
        if method == "at" or "where" in options or not isinstance(out, Traced | None):
            raise Untraceable("It writes into a NumPy array. Build a new one with tg.where or +.")
        result = use(ufunc if method == "__call__" else getattr(ufunc, method), *args, **options)
        return result if out is None else out._assign(result)

    def __array_function__(self, function: Function, types: Any, args: Any, options: Any) -> Any:
        if any(issubclass(kind, Value) for kind in types):
            return NotImplemented
        if options.get("out") is not None:
            raise Untraceable("It passes out= to NumPy. Use the function's result.")
        return use(function, *args, **options)

    def _assign(self, result: Array) -> Traced:
        """What `+=` does to an array."""
        if self.is_shared or mode.recorder is None:
            raise Untraceable("It writes into a NumPy array in place. Write x = x + y instead.")
        new = calls_in(np.astype(np.broadcast_to(result, self.shape), self.dtype))
        self.call.is_overwritten, self.call = True, new
        return self

    def __getattr__(self, name: str) -> Any:
        if name == "call" or name.startswith("__"):
            raise AttributeError(name)
        found = getattr(self.call.value, name)
        if name in _STATIC_ATTRIBUTES:
            return found
        if name in _PROPERTIES:
            return _PROPERTIES[name](self)
        if name in _METHODS:
            return lambda *args, **options: _METHODS[name](self, *args, **options)
        return getattr(self.known(), name)

    @property
    def example_strides(self) -> Any:
        """A hint for speed alone, since a replay's array may have other strides."""
        return self.call.value.strides

    def __deepcopy__(self, memo: object) -> Traced:
        return Traced(self.call)

    def known(self) -> Any:
        return concrete(self) if mode.recorder else self.call.value

    def __array__(self, dtype: DType | None = None, copy: bool | None = None) -> Any:
        return np.array(self.known(), dtype)

    def __bool__(self) -> bool:
        return bool(concrete(operator.ne(self, 0)) if mode.recorder else self.call.value)


def _varargs(function: Function) -> Function:
    """`x.reshape(2, 3)` is `np.reshape(x, (2, 3))`."""
    return lambda x, *sizes: function(x, *sizes) if len(sizes) < 2 else function(x, sizes)


_SAME_NAME = ["all", "any", "argmax", "argmin", "argsort", "astype", "clip", "cumsum"]
_SAME_NAME += ["dot", "max", "mean", "min", "prod", "ravel", "round", "squeeze", "std", "sum"]
_METHODS: dict[str, Function] = {
    **{name: getattr(np, name) for name in (*_SAME_NAME, "swapaxes", "take", "var")},
    "copy": lambda x, order="C": np.copy(x, order=order),
    "flatten": lambda x, *args, **options: np.copy(np.ravel(x, *args, **options)),
    "reshape": _varargs(np.reshape),
    "transpose": _varargs(np.transpose),
    "item": lambda x: use(np.generic.item, x) if isinstance(x, np.generic) else x.known().item(),
}
_PROPERTIES: dict[str, Function] = {
    "T": np.transpose,
    "mT": lambda x: np.transpose(x, (*range(x.ndim - 2), x.ndim - 1, x.ndim - 2)),
}


def _refuse_write(self: Traced, key: object, values: object) -> NoReturn:
    raise Untraceable(
        "It writes into a NumPy array, or asks a tensor for one. Build a new array with "
        "np.where, and call .numpy() outside the step."
    )


def _operator(name: str, reflected: bool = False, in_place: bool = False) -> Function:
    def method(self: Traced, *other: object) -> Any:
        args = (*other, self) if reflected else (self, *other)
        if not any(isinstance(arg, np.ndarray | np.generic) for arg in args):
            if all(isinstance(arg, NUMBERS) for arg in args):  # Python's numbers stay Python's
                return use(getattr(operator, f"__{name}__"), *args)
            return NotImplemented  # such as [0] * n
        if not all(isinstance(arg, (*NUMBERS, np.ndarray, list, tuple)) for arg in other):
            return NotImplemented
        result = use(OPERATORS[name][0], *args)
        return self._assign(result) if in_place and isinstance(self, np.ndarray) else result

    return method


def _on_the_value(function: Function, reflected: bool = False) -> Function:
    if reflected:
        return lambda self, other: function(other, self.known())
    return lambda self, *args: function(self.known(), *args)


Traced.SPECIAL |= {
    "__len__": lambda self: len(self.call.value),
    "__iter__": lambda self: map(self.__getitem__, range(len(self))),
    "__getitem__": lambda self, key: use(operator.getitem, self, key),
    "__setitem__": _refuse_write,
}
for _name in OPERATORS:
    Traced.SPECIAL[f"__{_name}__"] = _operator(_name)
    Traced.SPECIAL[f"__r{_name}__"] = _operator(_name, reflected=True)
    Traced.SPECIAL[f"__i{_name}__"] = _operator(_name, in_place=True)
_ON_THE_VALUE: list[Function] = [float, int, complex, operator.index, hash, format, repr, str]
_ON_THE_VALUE += [round, math.trunc, math.floor, math.ceil]
_ON_THE_VALUE += [divmod, operator.lshift, operator.rshift, operator.contains]
for _function in _ON_THE_VALUE:
    Traced.SPECIAL[f"__{_function.__name__}__"] = _on_the_value(_function)
    Traced.SPECIAL[f"__r{_function.__name__}__"] = _on_the_value(_function, reflected=True)
