"""PyTorch's way to define an op, as a class. `tg.op` is shorter."""

import functools
from typing import Any

from ..engine import Array, Op, Value, reused
from ..engine.arrays import unwrap
from ..ops.arguments import operand
from ..tensor import Tensor


class Context:
    """What `forward` leaves for `backward`."""

    saved_tensors: tuple[Tensor, ...] = ()

    def __init__(self, needs_input_grad: tuple[bool, ...]) -> None:
        self.needs_input_grad = needs_input_grad

    def save_for_backward(self, *tensors: Tensor) -> None:
        self.saved_tensors = tensors


class Function:
    """Write static `forward` and `backward` methods, and call `apply`. It gives one tensor.

    >>> class Square(tg.autograd.Function):
    ...     @staticmethod
    ...     def forward(ctx, x):
    ...         ctx.save_for_backward(x)
    ...         return x * x
    ...     @staticmethod
    ...     def backward(ctx, g):
    ...         return 2 * ctx.saved_tensors[0] * g
    >>> x = tg.tensor(3.0, requires_grad=True)
    >>> Square.apply(x).backward()
    >>> x.grad
    tensor(6.)
    """

    forward: Any
    backward: Any

    @classmethod
    def apply(cls, *args: Any) -> Tensor:
        tensors = {i: arg for i, arg in enumerate(args) if isinstance(arg, Tensor)}
        others = {i: arg for i, arg in enumerate(args) if i not in tensors}
        wanted = tuple(i in tensors and tensors[i].requires_grad for i in range(len(args)))
        return _op_of(cls)(*tensors.values(), others=others, wanted=wanted)  # type: ignore[arg-type]


def _tensor(array: Array) -> Any:
    return array if isinstance(array, Value) else Value.wrap(array)


@functools.cache
def _op_of(function: Any) -> Op:
    @reused
    def run(others: dict[int, Any], wanted: tuple[bool, ...], *parts: Array) -> tuple[Any, Context]:
        tensors, context = map(_tensor, parts), Context(wanted)
        args = [others[i] if i in others else next(tensors) for i in range(len(wanted))]
        return function.forward(context, *args), context

    def forward(*parts: Array, others: dict[int, Any], wanted: tuple[bool, ...]) -> Array:
        result = run(others, wanted, *parts)[0]
        if not isinstance(result, Value):
            raise TypeError(f"{function.__name__}.forward must return one tensor.")
        return unwrap(result)

    def rule(g: Array, out: Array, *parts: Array, others: dict[int, Any], wanted: Any) -> Any:
        given = function.backward(run(others, wanted, *parts)[1], _tensor(g))
        grads = [
            grad
            for i, grad in enumerate(given if type(given) is tuple else [given])
            if i not in others
        ]
        if len(grads) != len(parts):
            raise ValueError(f"{function.__name__}.backward must return a gradient for each input.")
        pairs = zip(grads, parts, strict=True)
        grads = [_tensor(part) * 0 if grad is None else operand(grad) for grad, part in pairs]
        return grads if isinstance(out, Value) else unwrap(grads)

    forward.__name__ = function.__name__
    made = Op(forward, None, None)
    made.rule("parts")(rule)
    return made
