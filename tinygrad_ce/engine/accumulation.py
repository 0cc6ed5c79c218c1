"""Adding up gradients: the shares that arrive at one node, and the passes that reach one .grad."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .conversion import as_array, frozen
from .graph import Node, Value
from .mode import QUIET, mode
from .storage import overwrite
from .types import Array


def add(total: Any, share: Any) -> Any:
    """`total + share`, with no warnings. For higher derivatives both may be tensors."""
    if type(total) is PendingShares or type(share) is PendingShares:
        return _joined(total, share)
    if type(total) in Value.kinds or type(share) in Value.kinds:
        with mode.set("grad_enabled", True):
            return total + share
    return as_array(QUIET.copy().run(np.add, total, share))


@dataclass(slots=True)
class PendingShares:
    """The shares of slices of one tensor, which are not computed yet, and the sum of its others.

    The share of `x[t]` is mostly zeros, in an array as large as `x`. To make one for each step of
    a loop would take quadratic time, so the op's `joint_rule` makes one for them all.
    """

    gradients: list[Array]
    nodes: list[Any]
    others: Any = None


def postpone(step: Any) -> None:
    step.shares[0] = PendingShares([step.upstream], [step.node])


def _joined(total: Any, share: Any) -> PendingShares:
    if type(total) is not PendingShares:
        total = PendingShares([], [], total)
    if type(share) is PendingShares:
        total.gradients += share.gradients
        total.nodes += share.nodes
    else:
        total.others = share if total.others is None else add(total.others, share)
    return total  # type: ignore[no-any-return]


def summed(shares: Any) -> Any:
    """What has arrived at a node, as one gradient."""
    if type(shares) is not PendingShares:
        return shares
    joint = QUIET.copy().run(shares.nodes[0].op.joint_rule, shares.gradients, shares.nodes)
    return joint if shares.others is None else add(shares.others, joint)


def add_to_grads(totals: dict[Node, Any], create_graph: bool) -> None:
    """`node.grad += total`, for each node."""
    for node, total in totals.items():
        if not (node.requires_grad and node.keeps_grad):
            continue
        if node.grad is not None:
            total = add(node.grad if create_graph else node.grad._array, total)
        if create_graph and isinstance(total, Value):
            node.grad = frozen(total)
        elif node.grad is None:
            node.grad = Value.wrap(total)
        else:
            overwrite(node.grad, total)
