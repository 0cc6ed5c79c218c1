"""A backward or a forward pass, recorded with the names and formulas that a student reads."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...engine.tools import (
    Array,
    Operand,
    Step,
    Value,
    broadcast_axes,
    node_of,
    read_only,
    snapshot,
    walk,
)
from ..graph.collecting import Term, seeds_of, terms_of
from ..graph.finding import Finding
from ..graph.folding import fold
from ..render.notation import Formula
from .cost import Cost, cost_of
from .tangents import TangentStep

derivative = functools.lru_cache(256)(Formula.derivative)  # a step writes the same one often


@dataclass(eq=False, repr=False)
class Edge:
    """What a step sends to one of its inputs."""

    step: ExplainedStep
    position: int
    emitted: Array  # what the rule returned
    grad: Array  # this edge's share of the input's gradient

    @property
    def name(self) -> str:
        return self.step.term.sources[self.position].name

    @property
    def summed_axes(self) -> tuple[int, ...]:
        """The axes along which the input was broadcast, and so its gradient is summed."""
        return broadcast_axes(self.emitted.shape, self.grad.shape) or ()

    @property
    def formula(self) -> str:
        return self.written.text

    @property
    def latex(self) -> str:
        return self.written.latex

    @functools.cached_property
    def rule(self) -> Formula:
        """The rule's formula. Its `value` is the result of evaluating it."""
        return self.step.term.rule(self.position, self.step.symbol, self.step.upstream)

    @property
    def written(self) -> Formula:
        return self.rule.summed(self.summed_axes) if self.summed_axes else self.rule

    def __repr__(self) -> str:
        return f"<to {self.name}: {self.formula}>"


class ExplainedStep:
    """One op, the gradient that arrived at it, and an edge for each input that needs a gradient."""

    def __init__(self, term: Term, walked: Step, root: Term) -> None:
        self.term, self.op, self.name = term, term.op, term.name
        self.upstream = read_only(walked.upstream)
        self._root = root
        self.edges = [
            Edge(self, position, read_only(walked.emitted[position]), read_only(share))
            for position, share in walked.shares.items()
        ]

    @functools.cached_property
    def symbol(self) -> Formula | None:
        """Of the gradient that arrived. At the loss, that gradient is just 1."""
        return None if self.term is self._root else derivative(self._root.name, self.name)

    def __repr__(self) -> str:
        return f"<{self.op} at {self.name}: {self.edges}>"


class Steps(Sequence[Any]):
    """The steps of one pass, and the boxes that show them. With `wrt`, the pass goes forward."""

    def __init__(
        self,
        loss: Value,
        depth: int | None,
        findings: list[Finding],
        wrt: Value | None = None,
        tangent: Operand | None = None,
    ) -> None:
        self.terms = terms = terms_of(loss, "explain")
        self._steps: list[ExplainedStep | TangentStep] = []
        self.totals: dict[Term, Array] = {}  # the total gradient, or the tangent, of each tensor
        self.wrt = None if wrt is None else _term_of(wrt, terms)
        self.word = "tangent" if self.wrt else "gradient"
        self.by = self.direction = ""  # the x of ∂y/∂x, and a sentence about it
        if self.wrt:
            self.title = f"Forward mode from {self.wrt.name} to {terms[-1].name}"
            self._go_forward(self.wrt, tangent)
        else:
            self.title = f"Backpropagation from {terms[-1].name}"
            self._go_backward(loss)
        self.depth, self.folded, self.findings = depth, fold(terms, depth), findings

    def _go_backward(self, loss: Value) -> None:
        by_node = {term.node: term for term in self.terms}
        for walked in walk(seeds_of(loss, self.terms)):
            term = by_node[walked.node]
            self.totals[term] = np.asarray(walked.upstream)
            if term.op:
                self._steps.append(ExplainedStep(term, walked, self.terms[-1]))

    def _go_forward(self, wrt: Term, tangent: Operand | None) -> None:
        self.totals[wrt], self.by, self.direction = _seed(wrt, tangent, self.terms)
        for term in (term for term in self.terms if term.op):
            self._steps.append(step := TangentStep(term, self.totals, self.by))
            if step.edges:
                self.totals[term] = step.tangent

    def symbol(self, term: Term) -> Formula:
        """Of the tensor's gradient, or of its tangent."""
        of, by = (term.name, self.by) if self.wrt else (self.terms[-1].name, term.name)
        return derivative(of, by)

    @functools.cached_property
    def derivatives(self) -> dict[Term, Array]:
        """`totals`, and in forward mode the tangent 0 of each tensor that `wrt` does not move."""
        still = [term for term in self.terms if self.wrt and term not in self.totals]
        return {term: np.zeros(term.value.shape) for term in still} | self.totals

    @functools.cached_property
    def cost(self) -> Cost:
        """The passes that each mode needs, and the bytes that the backward pass has to keep."""
        return cost_of(self.terms)

    def __len__(self) -> int:
        return len(self._steps)

    def __getitem__(self, index: Any) -> Any:
        return self._steps[index]


def _term_of(wrt: Value, terms: list[Term]) -> Term:
    node = node_of(wrt)
    for term in terms:
        if node and term.node and term.node.serial == node.serial and term.kind != "input":
            return term
    raise ValueError(
        f"wrt is not in the graph of {terms[-1].name}. Give a tensor that it was computed from, "
        "and that had requires_grad=True by then."
    )


def _seed(wrt: Term, tangent: Operand | None, terms: list[Term]) -> tuple[Array, str, str]:
    """The tangent that the pass starts from, the x of ∂y/∂x, and the direction in words."""
    name, x = wrt.name, wrt.value
    if tangent is None:
        by = f"{name}{[0] * x.ndim}" if x.size > 1 else name
        words = f"The pass starts from {by}."
        if x.size > 1:
            words = f"This pass follows only {by}, the first of the {x.size:,} numbers of {name}. "
            words += "A tangent chooses another direction."
        return np.eye(1, x.size, dtype=x.dtype).reshape(x.shape), by, words
    if (given := snapshot(tangent, x.dtype)).shape != x.shape:
        raise ValueError(
            f"Got a tangent of shape {given.shape} for {name}, which has shape {x.shape}. "
            f"Give one number for each number of {name}."
        )
    t = "‹t›" if any(term.name == "t" for term in terms) else "t"
    return given, t, f"This pass follows {name} + {t}·tangent, as {t} grows from 0."
