"""What becomes of a graph after backward(): it can be looked at, but not trained through again.

People draw a loss after the backward pass, yet a loop that keeps every loss must not keep every
step's arrays. So of the differentiated graphs that are still alive, only the newest few stay whole.
"""

import threading
import weakref
from collections.abc import Collection, Iterable
from operator import attrgetter, call
from typing import Any

import numpy as np

from .graph import Node, topological_order
from .mode import mode
from .positions import place
from .types import Array

GRAPHS_KEPT = 5
TOO_OLD = (
    f"has been cut from its graph to free memory: only the last {GRAPHS_KEPT} differentiated "
    "graphs stay whole. Compute it again, or keep it with backward(retain_graph=True)"
)


class Lease(list[weakref.ref[Node]]):
    """The nodes of one backward pass. They refer to it, and it refers to them only weakly."""

    def expire(self) -> None:
        nodes = [node for reference in self if (node := reference())]
        for node in nodes:
            if node.lease is self:  # a later pass may have taken it over
                if is_spent(node):
                    node.args, node.inputs, node.wanted, node.options = [], (), (), {}
                node.out, *node.args = map(_shape_only, (node.out, *node.args))
                node.cut, node.saved, node.segment = TOO_OLD, None, None


def _shape_only(array: Array) -> Array:
    if type(array) is not np.ndarray or not array.ndim:
        return array
    return np.ndarray(array.shape, array.dtype, bytes(8), strides=(0,) * array.ndim)


class Recent(threading.local):
    leases: tuple[weakref.ref[Lease], ...] = ()


recent = Recent()


def kept(step: Any) -> Any:
    """The gradient that arrived in a step of the walk, or None if a checkpoint frees it."""
    return step.upstream if step.node.keeps_grad or mode.observers else None


def release(differentiated: Iterable[Node], roots: Collection[Node], retain_graph: bool) -> None:
    """Mark the nodes of a backward pass as spent, or raise if one of them already was."""
    nodes = list(filter(attrgetter("op"), differentiated))
    for node in nodes:
        if node.lease is not None or node.cut:
            _require_unspent(node, roots)
    lease = None if retain_graph else Lease(map(weakref.ref, nodes))
    for node in nodes:
        node.lease = lease
    if lease is not None:
        alive = list(filter(None, map(call, recent.leases)))
        if len(alive) >= GRAPHS_KEPT:
            alive.pop(0).expire()
        recent.leases = tuple(map(weakref.ref, (*alive, lease)))


def is_spent(node: Node) -> bool:
    """Whether PyTorch would refuse a second backward pass through this node."""
    if node.lease is None or node.op is None:
        return False
    reusable = node.op.reusable
    return not (node.inputs and (reusable(**node.options) if callable(reusable) else reusable))


def require_whole(nodes: Iterable[Node]) -> None:
    """Raise if a node has been cut from its graph."""
    for node in nodes:
        if node.cut:
            raise RuntimeError(
                f"The tensor made at {place(*node.where)} {node.cut}. "
                "To use just its value, detach() it."
            )


def _require_unspent(node: Node, roots: Collection[Node]) -> None:
    """Raise if training from `roots` may not go through this node."""
    if node.lease is None:
        require_whole([node])
    elif is_spent(node):
        reused, cause = _likely_cause(node, roots)
        raise RuntimeError(
            f"Trying to go backward a second time through the graph of the tensor made at "
            f"{place(*reused.where)}. {cause} If you do want two passes through one graph, give "
            "the first one retain_graph=True."
        )


def _likely_cause(spent: Node, roots: Collection[Node]) -> tuple[Node, str]:
    """The newest tensor that the earlier pass shares with this one, and how that came about."""
    nodes, reused, behind = topological_order(roots), spent, {spent}
    for node in nodes:
        if node.lease is not None and not behind.isdisjoint(node.inputs):
            behind.add(reused := node)
    fresh = [node for node in nodes if node.lease is None and node.op is not None]
    users = {node.op.name for node in fresh if reused in node.inputs and node.op}
    if np.size(reused.out) == 1 and users & {"add", "neg", "stack", "cat"}:
        return reused, (
            "An earlier loss is part of this one, as in `total = total + loss` or a list of losses "
            "that is never cleared. Call backward() on each new loss alone, and keep a running "
            "total with `total += loss.item()`."
        )
    weights = {x for node in topological_order([reused]) for x in node.inputs if x and x.op is None}
    is_repeated = any(node.where == reused.where for node in fresh)
    if is_repeated and any(not weights.isdisjoint(node.inputs) for node in fresh):
        return reused, (
            "It comes from an earlier step, probably as a hidden state that was not detached. "
            "Write `state = state.detach()` between the steps."
        )
    return reused, (
        "It was not computed again after the last backward(). If the forward pass is outside the "
        "loop, move it inside. If two losses share this tensor, add them before one backward(), "
        "or detach() it for one of them."
    )
