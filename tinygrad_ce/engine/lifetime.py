"""A graph outlives backward(), within a bound.

People draw a loss after the backward pass, yet a loop that keeps every loss must not keep every
step's arrays. So of the differentiated graphs that are still alive, only the newest few stay whole.
"""

import threading
import weakref
from collections.abc import Collection, Iterable

from .graph import Node

GRAPHS_KEPT = 5
TOO_OLD = (
    f"has been cut from its graph to free memory: only the last {GRAPHS_KEPT} differentiated "
    "graphs stay whole. Compute it again, or keep it with backward(retain_graph=True)"
)


class Lease:
    """The nodes of one backward pass. They hold it and it does not hold them, so it dies last."""

    def __init__(self, nodes: list[Node]) -> None:
        self.nodes = list(map(weakref.ref, nodes))

    def expire(self) -> None:
        for reference in self.nodes:
            node = reference()
            if node is not None and node.lease is self:  # a later pass may have taken it over
                node.args, node.inputs, node.wanted, node.options, node.saved = (), (), (), {}, {}
                node.cut, node.lease = TOO_OLD, None


class Recent(threading.local):
    leases: tuple[weakref.ref[Lease], ...] = ()


recent = Recent()


def release(differentiated: Iterable[Node], retain_graph: bool) -> None:
    """Note that these nodes were differentiated, and cut the graph that this makes too old."""
    nodes = [node for node in differentiated if node.op is not None]
    lease = None if retain_graph else Lease(nodes)
    for node in nodes:
        node.lease = lease
    if lease is not None:
        alive = [older for reference in recent.leases if (older := reference())] + [lease]
        if len(alive) > GRAPHS_KEPT:
            alive.pop(0).expire()
        recent.leases = tuple(map(weakref.ref, alive))


def require_whole(nodes: Iterable[Node], ends: Collection[Node] = ()) -> None:
    """Raise if a node, other than one of the `ends` at which a walk may stop, has been cut."""
    for node in nodes:
        if node.cut and node not in ends:
            file, line = node.where
            raise RuntimeError(
                f"The tensor made at {file}:{line} {node.cut}. To use just its value, detach() it."
            )
