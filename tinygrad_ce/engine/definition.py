"""What an op knows of itself: its name, its traits, and its forward function's parameters."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Sequence
from types import MethodType
from typing import Any, Self, TypedDict, overload

import numpy as np

from .marks import primitive
from .types import Tensor


class Traits(TypedDict, total=False):
    """The keywords of `@op(…)`."""

    symbol: str | None  # stands for the op in pictures and formulas
    needs: str | None  # says which shapes fit, for the error when they do not
    is_loss: bool
    reusable: bool | Callable[..., bool]  # whether PyTorch allows a second backward pass
    keeps_layout: bool  # whether a transposed input gives a transposed result


class Rules(dict[int, Callable[..., Any]]):
    """Each rule by the index of its input."""

    def __init__(self, op: OpDefinition) -> None:
        self.op = op

    def __missing__(self, index: int) -> Any:
        op, name = self.op.name, self.op.inputs[index]
        raise RuntimeError(
            f"The input {name} of {op} needs a gradient, but has no rule. "
            f'Pass it detached, or add @{op}.rule("{name}").'
        )


class OpDefinition:
    __name__: str
    __call__: Callable[..., Any]  # which `Op` adds
    # For an op of one input: the sum of the shares of several nodes, from their gradients and them.
    joint_rule: Callable[[Sequence[Any], Sequence[Any]], Any] | None = None

    def __init__(
        self,
        forward: Callable[..., Any],
        symbol: str | None = None,
        needs: str | None = None,
        is_loss: bool = False,
        reusable: bool | Callable[..., bool] = False,
        keeps_layout: bool = True,
    ) -> None:
        functools.update_wrapper(self, forward)
        self.forward, self.rules = forward, Rules(self)
        self.run = primitive(forward, self)  # the same, but a recorder sees it
        self.name = forward.__name__.strip("_")
        self.symbol, self.needs, self.is_loss = symbol or self.name, needs, is_loss
        self.reusable, self.keeps_layout = reusable, keeps_layout
        self.signature = inspect.signature(forward)
        parameters = self.signature.parameters.values()
        inputs = [p for p in parameters if p.kind < p.KEYWORD_ONLY]
        self.inputs = [p.name for p in inputs]
        # An op of `*parts` has one rule, which returns a list with the gradient of each part.
        self.variadic = [p.kind for p in inputs] == [inspect.Parameter.VAR_POSITIONAL]
        self.counts = len(inputs), len(parameters) - len(inputs)

    def indices_of(self, names: Sequence[str]) -> list[int]:
        if not names or not all(name in self.inputs for name in names):
            raise ValueError(
                f"A rule of {self.name} must name one of its inputs, {self.inputs}, but got "
                f'{names}. Write @{self.name}.rule("{self.inputs[0]}").'
            )
        return list(map(self.inputs.index, names))

    def with_defaults(self, args: Any, options: Any) -> tuple[tuple[Any, ...], dict[str, Any]]:
        """Every input by position and every option by name, with the defaults filled in."""
        if self.variadic and len(options) == self.counts[1]:  # binding would double the call's time
            return args, options
        try:
            call = self.signature.bind(*args, **options)
        except TypeError as error:
            raise TypeError(f"{self.name}() {error}. It takes {self.inputs}.") from None
        call.apply_defaults()
        return call.args, call.kwargs

    def shape_error(self, args: Sequence[Any]) -> ValueError:
        shapes = " and ".join(str(np.shape(arg)) for arg in args if arg is not None)
        return ValueError(f"{self.name} got shapes {shapes}. {self.needs}")

    @overload
    def __get__(self, tensor: Tensor, owner: type | None = None) -> Callable[..., Tensor]: ...
    @overload
    def __get__(self, tensor: object, owner: type | None = None) -> Self: ...
    def __get__(self, tensor: object, owner: type | None = None) -> Any:
        """Let an op be a method of a class, as a function can."""
        return self if tensor is None else MethodType(self, tensor)

    def __reduce__(self) -> str:
        return self.forward.__qualname__  # copied and pickled by name, as a function is

    def __repr__(self) -> str:
        return f"<op {self.name}>"
