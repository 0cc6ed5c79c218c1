"""An op's formulas: run its own code on stand-ins, and write down the calls as mathematics."""

from __future__ import annotations

import inspect
import operator
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..engine import Array, Node, Op, called, mode, reads_as
from .notation import ONE, Formula, applied
from .spelling import LONGEST, Spelling
from .tape import Call, Untraceable, evaluate
from .traced import Traced, calls_in, concrete

__all__ = ["Formula", "backward_formula", "forward_formula"]


def forward_formula(node: Node, names: Sequence[str]) -> Formula:
    """What `node` computes, given a name for each of its arguments.

    >>> y = tg.relu(tg.tensor(2.0, requires_grad=True))
    >>> print(forward_formula(y.grad_fn, ["x"]))
    max(x, 0)
    """
    op = node.op
    assert op is not None
    spelling = Spelling()
    args = _arguments(node, names, spelling)
    whole = applied(op.name, *(spelling.of(arg) for arg in calls_in(args) if arg is not None))
    opened = _trace(spelling, lambda: op.forward(*args, **node.options))
    is_clearer = opened is not None and spelling.size <= 8 + len(args)
    return opened if opened and is_clearer else replace(whole, value=node.out)


def backward_formula(
    node: Node,
    position: int,
    names: Sequence[str],
    out: str,
    upstream: Formula | None = None,
    g: Array = None,
) -> Formula:
    """What the rule of one input emits, before the engine sums it over broadcast axes.

    `upstream` stands for the gradient `g` that arrived. Without them, that gradient is 1.

    >>> z = tg.tensor([[2.0, 1.0]], requires_grad=True)
    >>> print(backward_formula(F.cross_entropy(z, [0]).grad_fn, 0, ["z", "y", "", ""], "L"))
    (p − y)/N
    """
    op = node.op
    assert op is not None
    g = np.ones_like(node.out) if g is None else g
    spelling = Spelling()
    symbols = [spelling.symbol(g, upstream or ONE), spelling.symbol(node.out, Formula.name(out))]

    def emit(*args: Any) -> Any:
        emitted = op.rules[0 if op.variadic else position](*args, **node.options)
        return emitted[position] if op.variadic else emitted

    stand_ins = [*(Traced(call, True) for call in symbols), *_arguments(node, names, spelling)]
    formula = _trace(spelling, lambda: emit(*stand_ins))
    if formula is not None and spelling.size <= LONGEST:
        return formula
    with mode.set("running", node):  # the rule is too long to print, or it looks at values
        value = evaluate(emit, (g, node.out, *node.args), {})
    return replace(applied(f"{op.name}_backward", upstream or ONE), value=value)


def _arguments(node: Node, names: Sequence[str], spelling: Spelling) -> list[Any]:
    """Arrays become named stand-ins. Numbers stay, so that x**3 gives 3·x²."""
    return [
        Traced(spelling.symbol(arg, Formula.name(name)), True) if hasattr(arg, "shape") else arg
        for arg, name in zip(node.args, names, strict=True)
    ]


def _trace(spelling: Spelling, run: Callable[[], Any]) -> Formula | None:
    try:
        with mode.set("recorder", _record), mode.set("running", Node()), np.errstate(all="ignore"):
            result = calls_in(run())
    except (Untraceable, TypeError, ValueError):  # NumPy may pass a refusal on as one of its own
        return None
    if not isinstance(result, Call | np.ndarray | np.generic | int | float):
        return None
    value = result.value if isinstance(result, Call) else result
    return replace(spelling.of(result), value=value, named=tuple(spelling.named.values()))


def _record(function: Any, args: tuple[Any, ...], options: dict[str, Any]) -> Any:
    """Keep each call whole, so that σ(−x) is not spelt out."""
    if function is reads_as:
        return args[0]()
    if function is inspect.unwrap(concrete):
        raise Untraceable("A formula must hold for all values.")
    args, options = calls_in((args, options))
    value = evaluate(function, args, options)
    if isinstance(value, tuple | list) or value is None:
        raise Untraceable("A formula has one value.")
    name = args[0] if function is called else None
    is_view = function is operator.getitem or getattr(value, "base", None) is not None
    is_part = is_view and not isinstance(function, Op)
    return Traced(Call(value, function, args, options, name), is_part)
