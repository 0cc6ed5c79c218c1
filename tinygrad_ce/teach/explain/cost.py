"""What the whole gradient costs: the passes of each mode, and the memory of the backward pass."""

import inspect
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...autograd.function import Context
from ...engine.tools import Array, Node, Unrepeatable, leaves, mode, reads_as, unwrap
from ...ops.activations import relu
from ...tracing.tape import Call, Untraceable, evaluate
from ...tracing.traced import Traced, calls_in, concrete
from ..graph.collecting import Term

_SHAPE_ONLY = (np.zeros_like, np.ones_like, np.full_like, np.empty_like)
_KEEP_INDICES = ("max", "min", "median", "sort", "topk")


@dataclass(frozen=True)
class Cost:
    forward_passes: int  # one for each input number
    reverse_passes: int  # one for each output number
    kept_bytes: int  # of the intermediate values that the rules read

    def __str__(self) -> str:
        return (
            f"Passes for the whole gradient: {self.forward_passes:,} in forward mode (one for each "
            f"input number), {self.reverse_passes:,} in reverse mode (one for each output number). "
            f"The backward pass has to keep {self.kept_bytes:,} bytes of intermediate values, "
            "beside the inputs and weights."
        )


def cost_of(terms: list[Term]) -> Cost:
    read: list[Array] = []
    given: list[Array] = []
    traced: dict[str, set[int]] = {}  # a loop makes the same call many times
    for term, node in ((term, term.node) for term in terms if term.op and term.node):
        given += [node.args[i] for i, source in term.sources.items() if _is_given(source, term)]
        if isinstance(node.op, Unrepeatable):  # it must not run, but it says what it keeps
            contexts = leaves(node.saved, Context)
            read += leaves(unwrap([[*vars(each).values()] for each in contexts]), np.ndarray)
        elif node.op is relu:  # x > 0 just where out > 0, and the next layer keeps out as well
            read.append(node.out)
        else:
            values = [node.out, *node.args]
            shapes = [getattr(value, "shape", value) for value in values]
            if (key := repr((id(node.op), node.wanted, shapes, node.options))) not in traced:
                traced[key] = _read_by_rules(node)
            read += [values[i] for i in traced[key]]
        if term.op in _KEEP_INDICES:
            read += leaves(node.options, np.ndarray)
    kept = {id(memory): memory.nbytes for memory in map(_memory, read)}
    intermediate = kept.keys() - {id(_memory(array)) for array in given}
    inputs = sum(term.value.size for term in terms if term.kind == "parameter")
    return Cost(inputs, terms[-1].value.size, sum(kept[key] for key in intermediate))


def _is_given(source: Term, user: Term) -> bool:
    """Whether it exists without the forward pass. Data and weights do, but not dropout's mask."""
    is_mask = source.node and source.node.name == "mask"
    return not source.op and not (is_mask and (user.layer or "dropout" in user.function))


def _memory(array: Array) -> Array:
    """A view holds on to all of its base."""
    while isinstance(array.base, np.ndarray):
        array = array.base
    return array


def _read_by_rules(node: Any) -> set[int]:
    """The arrays whose numbers reach a gradient: 0 is the result, and 1 the first argument."""
    values = [node.out, *node.args]
    calls = {i: Call(value) for i, value in enumerate(values) if isinstance(value, np.ndarray)}
    reads, outside = {call: {i} for i, call in calls.items()}, []

    def record(function: Any, args: tuple[Any, ...], options: dict[str, Any]) -> Any:
        if function is reads_as:  # the textbook's form, which the steps print
            return args[0]()
        args, options = calls_in((args, options))
        call = Call(evaluate(function, args, options), function, args, options)
        sources = call.sources[function in _SHAPE_ONLY :]
        reads[call] = {i for source in sources for i in reads[source]}
        if hasattr(call.value, "shape") and function is not inspect.unwrap(concrete):
            return Traced(call)
        outside.append(call)  # the trace cannot follow it further, so it counts as read
        return call.value

    tracers = [Traced(calls[i], True) if i in calls else value for i, value in enumerate(values)]
    reads[g := Call(np.ones_like(node.out))] = set()
    with mode.set("recorder", record), mode.set("running", Node()), np.errstate(all="ignore"):
        try:
            rules = [node.op.rules[i] for i in ([0] if node.op.variadic else node.wanted)]
            shares = [rule(Traced(g, True), *tracers, **node.options) for rule in rules]
        except (Untraceable, TypeError, ValueError):  # such a rule needs all that it is given
            return set(calls)
    return {i for call in [*leaves(calls_in(shares), Call), *outside] for i in reads[call]}
