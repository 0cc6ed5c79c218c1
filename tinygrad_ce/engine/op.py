"""An op is a forward function in plain NumPy, and one gradient rule for each input."""

import functools
import math
from collections.abc import Callable
from typing import Any, TypeVar, Unpack, overload

from . import aliasing
from .definition import OpDefinition, Traits
from .forward import new_node, run_forward
from .graph import Value
from .mode import mode
from .positions import note_place
from .types import Array, Operand, Tensor

Rule = TypeVar("Rule", bound=Callable[..., Any])


class Op(OpDefinition):
    """Calling an op computes its value and, if an input needs a gradient, records a node."""

    def rule(self, *names: str) -> Callable[[Rule], Rule]:
        """Register `rule(g, out, *arguments)`, which gives the gradient of these inputs.

        `g` is the gradient of the op's result, and `out` is that result.
        """
        indices = self.indices_of(names)

        def register(function: Rule) -> Rule:
            self.rules.update(dict.fromkeys(indices, function))
            return function

        return register

    @overload  # a rule that calls an op on arrays gets an array back
    def __call__(self, x: Array, /, *args: Array | float | None, **options: Any) -> Any: ...
    @overload
    def __call__(self, *args: Operand | None, **options: Any) -> Tensor: ...
    def __call__(self, *args: Any, **options: Any) -> Any:  # type: ignore[misc]
        if (len(args), len(options)) != self.counts:
            args, options = self.with_defaults(args, options)
        if mode.running is not None and Value.kinds.isdisjoint(map(type, args)):
            return self.run(*args, **options)  # inside another op, with no tensor to record

        node, are_shared = new_node(self, args, options)
        is_recorded = node.wanted and mode.grad_enabled
        if is_recorded:
            note_place(node)  # the module and the line of code, for pictures and messages
            if are_shared:
                aliasing.protect(node, args)  # so that a later write cannot change the graph
        node.out = out = run_forward(node)
        if is_recorded and not out.ndim and mode.observers and not math.isfinite(out):
            mode.notify("broken", node)  # a script may stop at this loss, before backward()
        if node.wanted and mode.tangents:
            mode.tangents.carry(node)  # forward mode
        result = Value.wrap(out, node if is_recorded and out.dtype.kind == "f" else None)
        return aliasing.separate(result, self, args) if are_shared else result


@overload
def op(forward: Callable[..., Any], /) -> Op: ...
@overload
def op(**traits: Unpack[Traits]) -> Callable[[Callable[..., Any]], Op]: ...
def op(forward: Any = None, /, **traits: Any) -> Any:
    """Define an op from a NumPy function. Its rules give it gradients of every order.

    Positional parameters are inputs, and keyword-only ones are options. `symbol=` stands for the
    op in pictures and formulas. `needs=` says which shapes fit, for the error when they do not.
    A rule may use only its arguments, and call only operators, NumPy functions and other ops.

    >>> @tg.op
    ... def cube(x):
    ...     return x**3
    >>> @cube.rule("x")
    ... def cube_grad(g, out, x):
    ...     return g * 3 * x**2
    >>> x = tg.tensor(2.0, requires_grad=True)
    >>> cube(x).backward()
    >>> x.grad
    tensor(12.)
    """
    return functools.partial(Op, **traits) if forward is None else Op(forward, **traits)
