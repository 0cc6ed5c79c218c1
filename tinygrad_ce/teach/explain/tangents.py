"""Forward mode: each op's tangent, from the tangents of its inputs, with their formulas."""

import contextlib
import copy
import functools
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...engine.tools import Array, push, read_only, run_forward
from ...tracing.expression import Expression, name
from ..draw.elements import MOVES, is_elementwise
from ..graph.collecting import Term
from ..render.notation import Formula, joined, written


@dataclass(eq=False, repr=False)
class TangentEdge:
    """What one input adds to the tangent of an op."""

    term: Term
    position: int
    symbol: Formula  # of the input's tangent
    share: Array

    @property
    def name(self) -> str:
        return self.term.sources[self.position].name

    @property
    def formula(self) -> str:
        return self.written.text

    @functools.cached_property
    def written(self) -> Formula:
        """The first form that gives the share of a random tangent, and of its negative."""
        node: Any = self.term.node
        x = node.args[self.position]
        probe = np.asarray(np.random.default_rng(0).normal(size=x.shape), x.dtype)
        share = push(node, {self.position: probe})
        error = 1e-4 * np.abs(share).max(initial=0) + 10 * np.finfo(share.dtype).eps
        forms = [self._op_itself, self._rule, self._dot_product]
        if self.term.is_loss:
            forms = [self._dot_product, self._rule]
        elif self.term.op not in MOVES and is_elementwise(self.term):
            forms = [self._rule]
        for form in forms:
            with contextlib.suppress(ValueError, TypeError):  # the tangent does not fit this form
                formula, negative = form(probe), form(np.asarray(-probe))
                is_true = np.allclose([formula.value, -negative.value], share[None], 0, error)
                if is_true and "_backward(" not in formula.text:
                    return formula
        return joined(Formula.name("Jacobian"), Formula(" × ", r" \times "), self.symbol)

    def _rule(self, tangent: Array) -> Formula:
        """The backward rule serves where the Jacobian is symmetric, as a diagonal one is."""
        g = np.broadcast_to(tangent, self.term.value.shape)
        return self.term.rule(self.position, self.symbol, g)

    def _op_itself(self, tangent: Array) -> Formula:
        """An op that is linear in this input is its own derivative, once its bias is left out."""
        node: Any = self.term.node
        biases = [i for i, label in enumerate(node.op.inputs) if label == "bias"]
        args = [None if i in biases else arg for i, arg in enumerate(node.args)]
        args[self.position] = tangent
        node = replace(node, args=args, options=copy.deepcopy(node.options))  # it may write to them
        node.out = run_forward(node)
        sources = self.term.sources | {self.position: Term(tangent, None, name=self.symbol.text)}
        parts = tuple(name(x.name) for i, x in sources.items() if args[i] is not None)
        if "indices" in node.options:  # sort and max keep the places that they chose for the value
            return written(Expression("call", (*parts, name("indices")), "gather", value=node.out))
        if self.term.op.endswith("2d"):  # how such a layer moves its data teaches nothing
            return written(Expression("call", parts, self.term.op, value=node.out))
        return replace(self.term, value=node.out, node=node, sources=sources).formula

    def _dot_product(self, tangent: Array) -> Formula:
        """The Jacobian of one number, such as a loss, is its gradient."""
        gradient: Any = self.term.rule(self.position, None).tree
        symbol: Any = self.symbol.tree
        product = written(replace(symbol * gradient, value=tangent * gradient.value))
        return replace(product.summed(), tree=replace(gradient, value=np.sum(product.value)))

    def __repr__(self) -> str:
        return f"<from {self.name}: {self.formula}>"


class TangentStep:
    """One op, its tangent, and an edge for each input that has a tangent."""

    def __init__(self, term: Term, tangents: dict[Term, Array], by: str) -> None:
        node: Any = term.node
        self.term, self.op, self.name = term, term.op, term.name
        self.edges = [
            TangentEdge(term, i, Formula.derivative(x.name, by), push(node, {i: tangents[x]}))
            for i, x in term.sources.items()
            if x in tangents and i in node.wanted
        ]
        with np.errstate(all="ignore"):
            total = sum((edge.share for edge in self.edges), np.zeros_like(term.value))
        self.tangent = read_only(np.asarray(tangents.get(term, total)))

    def __repr__(self) -> str:
        return f"<{self.op} at {self.name}: {self.edges}>"
