"""The one backward walk: the chain rule, from the loss back to the leaves."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from . import lifetime
from .accumulation import add, add_to_grads, postpone, summed
from .broadcasting import unbroadcast
from .conversion import as_tensors, seed
from .gradient_hooks import through_hooks
from .graph import Node, Value, topological_order
from .mode import inside, mode
from .recall import rules_of_parts
from .types import Array, Operand

__all__ = ["Step", "backward", "seed", "walk"]


@dataclass(slots=True, eq=False)
class Step:
    """What happened at one node. The keys of both dictionaries are the indices of its inputs."""

    node: Node
    upstream: Array  # the gradient that arrived: the sum of the shares from all the node's users
    emitted: dict[int, Array]  # what each rule returned
    shares: dict[int, Array]  # the same, summed over broadcast axes: what goes to each input


def backward(
    loss: Value,
    gradient: Operand | None = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
) -> None:
    """Add this tensor's gradient to the `.grad` of everything that it was computed from.

    A tensor of several numbers needs `gradient`, the weight of each. `retain_graph` allows a
    second pass, and `create_graph` records the backward pass, for higher derivatives.
    """
    if mode.observers and not (loss._node and loss._node.requires_grad):
        mode.notify("no_graph", loss)
    seeds = dict([seed(loss, gradient, create_graph)])  # the walk starts with ∂L/∂L = 1
    steps = walk(seeds, create_graph, is_training=True)
    totals = {step.node: lifetime.kept(step) for step in steps}
    mode.notify("backward", totals)  # to observers such as tg.watch
    lifetime.release(totals, seeds, create_graph if retain_graph is None else retain_graph)
    add_to_grads(totals, create_graph)  # only now, so that an error changes no .grad


def walk(
    seeds: dict[Node, Array],
    create_graph: bool = False,
    towards: Collection[Node] | None = None,
    is_training: bool = False,
) -> Iterator[Step]:
    """Yield a step for each node that the gradients in `seeds` reach. This changes no `.grad`.

    `towards` leaves out the paths that lead to none of those nodes. A step's shares are passed on
    only after it is yielded, so a caller can change one and watch what follows.
    """
    nodes = topological_order(seeds)
    useful = None if towards is None else _leading_to(towards, nodes)
    arrived = dict(seeds)
    for node in reversed(nodes):  # all the users of a node come before it, so its sum is complete
        if node not in arrived:
            continue
        step = Step(node, summed(arrived.pop(node)), {}, {})
        if node.hooks or (node.last_hooked and node.op):  # a hook may be removed after the pass
            step.upstream = through_hooks(node, step.upstream, create_graph, is_training)
        wanted = node.wanted
        if useful is not None:
            wanted = [i for i in wanted if node.inputs[i] in useful]
        if wanted:
            inside(node, chain_rule, create_graph, step, wanted, is_training)
        yield step
        for i, share in step.shares.items():
            source: Any = node.inputs[i]
            # A tensor that was used several times gets one share from each use. They add up here.
            arrived[source] = add(arrived[source], share) if source in arrived else share


def chain_rule(node: Any, step: Step, wanted: Sequence[int], is_training: bool = False) -> None:
    """Give the gradient that arrived to each input's rule, and undo any broadcasting."""
    rules, out, args = node.op.rules, node.out, node.args
    if mode.grad_enabled:  # for higher derivatives, the same rules record a graph of their own
        out, args = as_tensors(node)
    elif node.op.joint_rule and is_training:  # the shares of slices are computed together, later
        return postpone(step)
    if node.op.variadic:  # an op of any number of parts, such as cat, has one rule for them all
        rules, args = rules_of_parts(node, step.upstream, out, args, is_training), ()
    for i in wanted:
        share = step.emitted[i] = rules[i](step.upstream, out, *args, **node.options)
        x = node.args[i]
        if type(share) is not np.ndarray or share.shape != x.shape or share.dtype is not x.dtype:
            step.emitted[i], share = unbroadcast(share, x, node)
        step.shares[i] = share


def _leading_to(targets: Collection[Node], nodes: list[Node]) -> set[Node]:
    useful = set(targets)
    for node in nodes:
        if any(node.inputs[i] in useful for i in node.wanted):
            useful.add(node)
    return useful
