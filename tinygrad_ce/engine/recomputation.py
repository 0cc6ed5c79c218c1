"""Nodes that forget their arrays, and compute them again when a rule or a tool reads them.

The graph stays whole. Only ops run again, never the user's code, so dropout keeps its mask and
BatchNorm's running averages move once.
"""

import weakref
from collections.abc import Iterable
from typing import Any, ClassVar, NamedTuple

from .forward import run_forward
from .graph import Node
from .mode import mode
from .recall import Unrepeatable

FORGOTTEN = ("args", "out", "saved")


class _ResultOf(NamedTuple):
    """Stands for an argument that an earlier op of the same segment gave."""

    serial: int


class Segment:
    """The ops of one checkpoint. At any time, at most one segment has its arrays in memory."""

    opened: ClassVar = weakref.WeakKeyDictionary[Any, dict[int, Node]]()

    def __init__(self, nodes: Iterable[Node]) -> None:
        self.calls, results = {}, dict[int, _ResultOf]()
        for node in nodes:
            args = [results.get(id(arg), arg) for arg in node.args]
            self.calls[node.serial] = node.op, args, node.options
            results[id(node.out)] = _ResultOf(node.serial)

    def open(self) -> dict[int, Node]:
        """For each op, by its serial number, a node that has its arrays."""
        if (whole := Segment.opened.get(self)) is None:
            Segment.opened.clear()
            whole = {}
            with mode.set("recorder", None), mode.set("grad_enabled", True):
                for serial, (op, args, options) in self.calls.items():
                    args = [whole[x.serial].out if type(x) is _ResultOf else x for x in args]
                    whole[serial] = node = Node(op, args, options)
                    node.out = run_forward(node)
            Segment.opened[self] = whole
        return whole


class _FromSegment:
    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, node: Any, owner: type) -> Any:
        return self if node is None else getattr(node.segment.open()[node.serial], self.name)


class ForgetfulNode(Node):
    """A node inside a checkpoint. It keeps no array, and no gradient unless it is asked to."""

    args = _FromSegment()
    out = _FromSegment()
    saved = _FromSegment()
    keeps_grad = False


def forget(results: Iterable[Node | None], since: Node) -> None:
    """Free the arrays of the ops that led to `results`, and are newer than the node `since`."""
    found, waiting = {}, list(results)
    while waiting:
        if (node := waiting.pop()) and node.serial > since.serial and node.serial not in found:
            found[node.serial] = node
            waiting += node.inputs
    nodes = [
        node
        for _, node in sorted(found.items())
        if type(node) is Node and node.op and not (node.cut or isinstance(node.op, Unrepeatable))
    ]
    segment = Segment(nodes)
    for node in nodes:
        node.__class__, node.segment = ForgetfulNode, segment
        for name in FORGOTTEN:
            vars(node).pop(name, None)
