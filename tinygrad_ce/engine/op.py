"""An op is a forward function in plain NumPy, and one rule for each input."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from types import MethodType
from typing import TYPE_CHECKING, Any, TypeVar, cast, overload

import numpy as np

from .arrays import Default, float_dtype, snapshot, unwrap
from .graph import Array, Node, Operand, Value
from .mode import mode

if TYPE_CHECKING:
    from ..tensor import Tensor

Function = TypeVar("Function", bound=Callable[..., Any])


class Op:
    """Calling an op computes its value and, if an input needs a gradient, records a node."""

    def __init__(self, forward: Callable[..., Array], symbol: str | None, needs: str | None):
        functools.update_wrapper(self, forward)
        self.forward = forward
        self.name = forward.__name__.strip("_")
        self.symbol = symbol or self.name
        self.needs = needs
        self.rules: dict[int, Callable[..., Array]] = {}
        self.signature = inspect.signature(forward)
        parameters = self.signature.parameters.values()
        self.inputs = [p.name for p in parameters if p.kind < p.KEYWORD_ONLY]
        self.variadic = [p.kind for p in parameters if p.kind < p.KEYWORD_ONLY] == [
            inspect.Parameter.VAR_POSITIONAL
        ]
        self.counts = len(self.inputs), len(parameters) - len(self.inputs)

    def rule(self, *names: str) -> Callable[[Function], Function]:
        """Register `rule(g, out, *arguments)`, the gradient of the input(s) with these names.

        The rule of a `*parts` input returns a list, with one gradient for each part.
        """
        if not names or not all(name in self.inputs for name in names):
            raise ValueError(
                f"A rule of {self.name} must name one of its inputs, {self.inputs}, but got "
                f'{names}. Write @{self.name}.rule("{self.inputs[0]}").'
            )

        def register(function: Function) -> Function:
            self.rules.update({self.inputs.index(name): function for name in names})
            return function

        return register

    def __call__(self, *args: Operand, **options: Any) -> Tensor:
        if (len(args), len(options)) != self.counts:
            call = self.signature.bind(*args, **options)
            call.apply_defaults()
            args, options = call.args, call.kwargs

        outer = mode.running
        if outer is not None and not any([isinstance(arg, Value) for arg in args]):  # noqa: C419
            return cast("Tensor", self._run(args, options))  # inside an op, arrays stay arrays

        arrays, inputs, wanted = [], [], []
        for position, arg in enumerate(args):
            source = arg._node if isinstance(arg, Value) else None
            arrays.append(arg._array if isinstance(arg, Value) else self._constant(position, arg))
            inputs.append(source)
            if source is not None and source.requires_grad:
                wanted.append(position)

        node = Node(self, tuple(arrays), options, tuple(inputs), tuple(wanted), mode.scope)
        mode.running = node
        try:
            node.out = out = self._compute(node)
        except ValueError as error:
            if self.needs is None:
                raise
            shapes = " and ".join(str(np.shape(array)) for array in arrays if array is not None)
            raise ValueError(f"{self.name} got shapes {shapes}. {self.needs}") from error
        finally:
            mode.running = outer
        recorded = wanted and mode.grad_enabled and out.dtype.kind == "f"
        return Value.wrap(out, node if recorded else None)

    @overload
    def __get__(self, tensor: Value, owner: type | None = None) -> Callable[..., Tensor]: ...
    @overload
    def __get__(self, tensor: object, owner: type | None = None) -> Op: ...
    def __get__(self, tensor: object, owner: type | None = None) -> Any:
        """Let an op stand in a class as a method, as a function can."""
        return self if tensor is None else MethodType(self, tensor)

    def __reduce__(self) -> str:
        return self.forward.__qualname__  # copied and pickled by name, as a function is

    def __repr__(self) -> str:
        return f"<op {self.name}>"

    def _constant(self, position: int, arg: Operand) -> Array:
        if isinstance(arg, np.generic):
            return arg.item()  # unlike a NumPy scalar, a Python number never widens an array
        if arg is None or isinstance(arg, int | float):
            return arg
        is_data = position in self.rules or self.variadic or isinstance(arg, list)
        return snapshot(unwrap(arg)) if is_data or hasattr(arg, "__array__") else arg

    def _run(self, args: tuple[Array, ...], options: dict[str, Any]) -> Array:
        recorder = mode.recorder
        return self.forward(*args, **options) if recorder is None else recorder(self, args, options)

    @np.errstate(all="ignore")  # an infinity or a NaN shows in the values, as in PyTorch
    def _compute(self, node: Node) -> Array:
        """Run the forward function. Integers take the float type of the other inputs."""
        positions = range(len(node.args)) if self.variadic else self.rules
        arrays = {i: node.args[i] for i in positions if hasattr(node.args[i], "dtype")}
        dtypes = {array.dtype for array in arrays.values()}
        dtype = dtypes.pop() if len(dtypes) == 1 else float_dtype([*arrays.values()])
        if dtype is None or dtype.kind != "f":
            if not any(hasattr(arg, "dtype") for arg in node.args):  # only numbers: tg.exp(1.0)
                node.args = (snapshot(node.args[0]), *node.args[1:])
                return self._compute(node)
            out = as_array(self._run(node.args, node.options))
            if out.dtype.kind != "f" or not self.rules or "dtype" in node.options:
                return out
            dtype, dtypes = Default.dtype, {out.dtype}  # such as 1 / 2: start again on floats
        if dtypes:
            node.args = tuple(
                np.astype(arg, dtype) if i in arrays and arg.dtype.kind != "f" else arg
                for i, arg in enumerate(node.args)
            )
        out = as_array(self._run(node.args, node.options))
        keeps_dtype = out.dtype == dtype or out.dtype.kind != "f" or "dtype" in node.options
        return out if keeps_dtype else np.astype(out, dtype)


def as_array(result: Any) -> Array:
    """NumPy gives scalars where we want 0-d arrays."""
    if isinstance(result, Value):
        return result._array
    return np.asarray(result) if isinstance(result, np.generic | int | float) else result


@overload
def op(forward: Callable[..., Array], /) -> Op: ...
@overload
def op(*, symbol: str | None = None, needs: str | None = None) -> Callable[[Any], Op]: ...
def op(forward: Any = None, /, *, symbol: str | None = None, needs: str | None = None) -> Any:
    """Define an op from a NumPy function. Its rules give it gradients of every order.

    Positional parameters are inputs, and keyword-only ones are options. `symbol` stands for the
    op in pictures and formulas. `needs` says which shapes fit, for the error when they do not.
    A rule may use only its arguments, and call only operators, NumPy functions and other ops.

    >>> @tg.op
    ... def cube(x):
    ...     return x**3
    >>> @cube.rule("x")
    ... def _(g, out, x):
    ...     return g * 3 * x**2
    >>> x = tg.tensor(2.0, requires_grad=True)
    >>> cube(x).backward()
    >>> x.grad
    tensor(12.)
    """
    if forward is None:
        return lambda function: Op(function, symbol, needs)
    return Op(forward, symbol, needs)


def reused(function: Function) -> Function:
    """Let a rule reuse what its forward function got from `function` on the very same arrays.

    That is safe because arrays never change. Tensors are other objects, so a pass that records
    higher derivatives computes it afresh.
    """

    @functools.wraps(function)
    def remembering(*args: Any) -> Any:
        node, key = mode.running, (function, *map(id, args))
        if node is not None and key in node.saved:
            return node.saved[key][0]
        result = function(*args)
        if node is not None and node.out is None:
            node.saved[key] = result, args  # holding the arguments keeps their ids unique
        return result

    return remembering  # type: ignore[return-value]
