"""The one backward walk: the chain rule, from the newest node to the oldest."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from . import lifetime
from .arrays import snapshot, unwrap
from .graph import Array, Node, Operand, Value, history
from .mode import mode
from .op import as_array


@dataclass(slots=True, eq=False)
class Step:
    """What happened at one node. Both dictionaries are keyed by the position of the input."""

    node: Node
    upstream: Array  # the gradient that arrived: the sum of the shares from all the node's users
    emitted: dict[int, Array]  # what each rule returned
    shares: dict[int, Array]  # the same, summed over broadcast axes: what goes to each input


def walk(
    seeds: dict[Node, Array], create_graph: bool = False, towards: Collection[Node] | None = None
) -> Iterator[Step]:
    """Yield a step for each node that the gradients in `seeds` reach. This changes no `.grad`.

    `towards` leaves out the paths that lead to none of those nodes. The shares are passed on
    only after their step is yielded, so a caller can alter one and watch what follows.
    """
    nodes = history(seeds)
    lifetime.require_whole(nodes, ends=towards or ())
    useful = None if towards is None else _leading_to(towards, nodes)
    arrived = dict(seeds)
    for node in reversed(nodes):  # every user of a node is newer, so all its shares are in
        if node not in arrived:
            continue
        step = Step(node, arrived.pop(node), {}, {})
        wanted = [i for i in node.wanted if useful is None or node.inputs[i] in useful]
        if wanted:
            _apply_rules(step, wanted, as_tensors=create_graph)
        yield step
        for position, share in step.shares.items():
            source = node.inputs[position]
            assert source is not None
            arrived[source] = add(arrived[source], share) if source in arrived else share


def seed(output: Any, gradient: Operand = None, create_graph: bool = False) -> tuple[Node, Array]:
    """Where a walk from `output` starts, and with which gradient: by default dL/dL = 1."""
    if not isinstance(output, Value) or output._node is None or not output._node.requires_grad:
        raise RuntimeError(
            f"This {type(output).__name__} has no graph to go back through. Compute it from a "
            "tensor made with requires_grad=True, outside no_grad(), without detach() or item()."
        )
    value = output._array
    if gradient is None:
        if value.size != 1:
            raise RuntimeError(
                f"backward() starts from one number, but this tensor has shape {value.shape}. "
                "Reduce it with .sum() or .mean(), or pass a gradient of that shape."
            )
        return output._node, np.ones(value.shape, value.dtype)
    if not (create_graph and isinstance(gradient, Value)):
        gradient = snapshot(unwrap(gradient))
    if gradient.shape != value.shape:
        raise ValueError(
            f"backward() got a gradient of shape {gradient.shape} for a tensor of shape "
            f"{value.shape}. Give one weight for each element."
        )
    return output._node, np.astype(gradient, value.dtype)


def backward(seeds: dict[Node, Array], retain_graph: bool, create_graph: bool) -> None:
    """Add to the `.grad` of every node. Nothing is added unless the whole walk succeeds."""
    totals = {}
    with mode.set("grad_enabled", create_graph):
        for step in walk(seeds, create_graph):
            node, before = step.node, step.node.grad
            if before is None:
                totals[node] = step.upstream
            else:
                totals[node] = add(before if create_graph else before._array, step.upstream)
    for node, total in totals.items():
        if not node.requires_grad:  # frozen since the forward pass
            continue
        if isinstance(total, Value):
            node.grad = Value.wrap(total._array, total._node)
        elif node.grad is None:
            node.grad = Value.wrap(total)
        else:
            node.grad._array, node.grad._node = total, None
    lifetime.release(totals, retain_graph)


@np.errstate(all="ignore")
def add(total: Array, share: Array) -> Array:
    total = total + share
    return total if isinstance(total, Value) else as_array(total)


@np.errstate(all="ignore")
def _apply_rules(step: Step, wanted: list[int], as_tensors: bool) -> None:
    node, g = step.node, step.upstream
    op, out, args = node.op, node.out, list(node.args)
    assert op is not None
    if as_tensors:  # the same rules then record a graph of their own, for higher derivatives
        out = Value.wrap(out, node)
        for position in node.wanted:
            args[position] = Value.wrap(args[position], node.inputs[position])
    outer, mode.running = mode.running, node
    try:
        parts = op.rules[0](g, out, *args, **node.options) if op.variadic and op.rules else None
        for position in wanted:
            if parts is not None:
                emitted = parts[position]
            elif position in op.rules:
                emitted = op.rules[position](g, out, *args, **node.options)
            else:
                name = op.inputs[0 if op.variadic else position]
                raise RuntimeError(
                    f"The input {name} of {op.name} needs a gradient, but has no rule. "
                    f'Pass it detached, or add @{op.name}.rule("{name}").'
                )
            if not (as_tensors and isinstance(emitted, Value)):
                emitted = as_array(emitted)
            step.emitted[position] = emitted
            step.shares[position] = _fit(emitted, node.args[position], op.name)
    finally:
        mode.running = outer


def broadcast_axes(shape: tuple[int, ...], original: tuple[int, ...]) -> tuple[int, ...]:
    """The axes of `shape` along which an array of the `original` shape was repeated."""
    added = len(shape) - len(original)
    return tuple(i for i, n in enumerate(shape) if i < added or original[i - added] == 1 != n)


def _fit(gradient: Array, value: Array, name: str) -> Array:
    """Give a gradient its value's shape and dtype. A repeated value gets the sum of its copies'."""
    shape = getattr(gradient, "shape", None)
    if shape != value.shape:
        pairs = zip((shape or ())[::-1], value.shape[::-1], strict=False)
        if shape is None or len(shape) < value.ndim or any(m not in (1, n) for n, m in pairs):
            given = repr(gradient) if shape is None else f"a gradient of shape {shape}"
            raise ValueError(
                f"A rule of {name} returned {given} for an input of shape {value.shape}. "
                "Return an array of the input's shape, or of the shape that it was broadcast to."
            )
        summed = np.add.reduce(gradient, broadcast_axes(shape, value.shape), keepdims=True)
        gradient = summed.reshape(value.shape)
    return gradient if gradient.dtype == value.dtype else np.astype(gradient, value.dtype)


def _leading_to(targets: Collection[Node], nodes: list[Node]) -> set[Node]:
    useful = set(targets)
    for node in nodes:
        if any(node.inputs[position] in useful for position in node.wanted):
            useful.add(node)
    return useful
