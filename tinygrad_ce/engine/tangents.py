"""Forward mode, from the same rules as the backward walk.

A rule gives `g·J`, which is linear in `g`. So a walk back through the rule itself multiplies by `J`
from the other side, and gives `J·t`: the tangent of the result, from those of the inputs.
"""

import dataclasses
from collections.abc import Mapping
from typing import Any

import numpy as np

from .accumulation import add
from .graph import Node, Value
from .mode import inside
from .positions import place
from .recall import Unrepeatable
from .types import Array
from .walk import Step, chain_rule, walk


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
