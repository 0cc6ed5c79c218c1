"""Forward mode, from the same rules as the backward walk.

A rule gives `g·J`, which is linear in `g`. So a walk back through the rule itself multiplies by `J`
from the other side, and gives `J·t`: the tangent of the result, from those of the inputs.
"""

import dataclasses
import weakref
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from .accumulation import add
from .definition import OpDefinition
from .graph import Node, Value
from .mode import inside, mode
from .positions import caller_position, place
from .recall import Unrepeatable
from .storage import saved
from .types import Array, Tensor
from .walk import Step, chain_rule, walk

NO_GRAPH = (
    "comes from forward mode, which keeps no graph. To train on the function's value, call the "
    "function again outside it. To train on a derivative, use tg.autograd.functional.jvp or "
    "jacobian with create_graph=True"
)


def push(node: Node, tangents: Mapping[int, Array]) -> Array:
    """The tangent of a node's result. The keys of `tangents` are the indices of its inputs."""
    if isinstance(node.op, Unrepeatable):
        raise NotImplementedError(
            f"Forward mode cannot pass {node.op.name}, used at {place(*node.where)}, since a "
            "Function's backward may have side effects. Define it with tg.op, or use reverse mode."
        )
    alone = dataclasses.replace(node, inputs=[Node() for _ in node.args], wanted=list(tangents))
    alone.out, g = node.out, Node()
    step: Any = Step(alone, Value.wrap(np.ones_like(node.out), g), {}, {})  # type: ignore[arg-type]
    inside(alone, chain_rule, True, step, alone.wanted)
    seeds: dict[Node, Array] = {}
    for i, share in step.shares.items():
        if isinstance(share, Value) and (end := share._node) is not None:
            seeds[end] = add(seeds[end], tangents[i]) if end in seeds else tangents[i]
    arrived = {step.node: step.upstream for step in walk(seeds, towards={g})}
    return arrived[g] if g in arrived else np.zeros_like(node.out)


class Tangents:
    """The tangents of one forward pass, in several directions. Each lives as long as its tensor."""

    def __init__(self, seeds: Iterable[tuple[Value, Sequence[Array]]], is_linked: bool) -> None:
        self.known = weakref.WeakKeyDictionary[Any, Sequence[Array]]()
        self.known.update((x._node, directions) for x, directions in seeds)
        self.start, self.was_enabled = Node(), mode.grad_enabled
        self.is_linked = is_linked  # whether an outer tensor that needs a gradient was used

    def of(self, tensor: Value) -> Sequence[Array] | None:
        return self.known.get(tensor._node) if tensor._node else None

    def carry(self, node: Any) -> None:
        """Give a new node its tangents, and cut it from its inputs, so that they can be freed."""
        given = {i: self.known[node.inputs[i]] for i in node.wanted if node.inputs[i] in self.known}
        if node.out.dtype.kind != "f" or not (given or mode.grad_enabled):
            return
        if not mode.grad_enabled:
            raise RuntimeError(
                "no_grad() inside forward mode would stop a tangent here, but not in PyTorch. "
                "Remove it or, to stop the tangent, use detach()."
            )
        outer = (node.inputs[i].serial for i in node.wanted if i not in given)
        self.is_linked |= any(serial < self.start.serial for serial in outer)
        if given:
            with mode.set("tangents", None):
                self.known[node] = [
                    push(node, dict(zip(given, direction, strict=True)))
                    for direction in zip(*given.values(), strict=True)
                ]
        if not mode.needs_graph:
            node.args, node.inputs, node.wanted, node.saved, node.cut = [], (), (), None, NO_GRAPH

    def finished(self, tensor: Value) -> Tensor:
        """A result for the caller. If PyTorch's would have a graph, going back from it raises."""
        array, end = saved(tensor), None
        if self.is_linked and self.was_enabled and array.dtype.kind == "f":
            end = Node(forward_mode).at(caller_position())
            end.out, end.cut, end.hooks = array, NO_GRAPH, {0: _refuse_gradient}
        return Value.wrap(array, end)


def _refuse_gradient(gradient: Tensor) -> None:
    raise RuntimeError(f"A part of this loss {NO_GRAPH}.")


@OpDefinition
def forward_mode() -> None:
    """Stands for all the ops of a pass that kept no graph."""
