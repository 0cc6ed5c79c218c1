"""The passes in words, with a section for each box."""

import collections
import functools
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ...engine.tools import Array
from ...tracing.expression import number
from ..graph.collecting import Term
from ..graph.folding import Box, Folded
from ..graph.layers import layer_share
from ..render.document import Document, Line, Section
from ..render.notation import Binding, Formula, joined, written
from ..render.text import listed
from .steps import Edge, Steps

MAX_EDGES = 12  # of one step. A stack of a thousand tensors need not list them all.
# What a layer sends to each of its arguments, in words.
_IN_WORDS = {
    ("max_pool2d", 0): "Each window gives its gradient to its largest input. The others get 0.",
    ("avg_pool2d", 0): "Each window divides its gradient equally among its inputs.",
    ("conv2d", 0): "Each output sends its gradient, times the filter, back to the window that it "
    "was computed from. Where windows overlap, these add up.",
    ("conv2d", 1): "The same filter was used at every place. So its gradient is the sum of all "
    "windows of the input, each times the gradient of its output.",
    ("conv2d", 2): "A bias was added to a whole channel, so it gets the sum of that channel's "
    "gradients.",
}


@dataclass(kw_only=True)
class Fact(Line):
    """A line with numbers, and what they reveal. A quiz needs that to hide them everywhere."""

    term: Term
    role: Literal["value", "gradient", "share"]  # for a share, `term` is the op that sends it
    question: Formula | None = None  # the formula without its numbers, if it has some


@dataclass
class Narration:
    title: str
    given: Section
    forward: dict[Box, Section]
    backward: dict[Box, Section]
    result: Section


def value_of(term: Term) -> Fact:
    return Fact(Formula.name(term.name), term.value, term=term, role="value")


class Narrator:
    def __init__(self, steps: Steps) -> None:
        self.terms, self.totals, self.findings = steps.terms, steps.totals, steps.findings
        self.steps, self.root, self.symbol = steps, steps.terms[-1], steps.symbol
        self._total = functools.cache(self._add_up)  # each fold that uses a parameter asks again
        edges = {step.term: step.edges for step in steps}
        self.edges, self.pushed = ({}, edges) if steps.wrt else (edges, {})  # backward, and forward
        self.arriving: dict[Term, list[Edge]] = collections.defaultdict(list)
        for term, sent in self.edges.items():
            for edge in sent:
                self.arriving[term.sources[edge.position]].append(edge)

    def document(self) -> Document:
        story = self.narrate(self.steps.folded)
        steps = [*story.forward.values()]
        if not self.steps.wrt:
            forward = Section("Forward", [line for step in steps for line in step.lines])
            steps = [forward, *story.backward.values()]
        cost = Section("Cost", [Line(note=str(self.steps.cost))])
        return Document(story.title, [story.given, *steps, story.result, cost])

    def narrate(self, folded: Folded, fold: Box | None = None) -> Narration:
        """The story of the whole graph, or of the boxes inside `fold`."""
        inputs = dict.fromkeys(fold.operands if fold else (t for t in self.terms if not t.op))
        ops = [box for box in folded.boxes if box.last not in inputs]
        given = [Line(note=f"{note}.") for note in folded.notes]
        given += [Line(note=" ".join(str(each).split())) for each in self.findings if not fold]
        given += [value_of(box.last) for box in folded.boxes if box.last in inputs]
        title = fold.title if fold else self.steps.title
        if self.steps.wrt:
            given += [
                self._tangent(t) for t in (inputs if fold else [self.steps.wrt]) if t in self.totals
            ]
            steps = {
                box: Section(f"Step {count}: {_about(box)}", [_forward(box), *self._push(box)])
                for count, box in enumerate(ops, 1)
            }
            result = Section("Result", [self._tangent(fold.last if fold else self.root)])
            return Narration(title, Section("Given", given), steps, {}, result)
        return Narration(
            title,
            Section("Given", given),
            {box: Section(f"Forward: {_about(box)}", [_forward(box)]) for box in ops},
            {
                box: Section(f"Backward step {count}: {_about(box)}", self._backward(box))
                for count, box in enumerate(filter(self._is_reached, reversed(ops)), 1)
            },
            Section("Gradients", [self._total(term) for term in inputs if term in self.totals]),
        )

    def _tangent(self, term: Term) -> Line:
        if term not in self.totals:
            return Line(
                note=f"{term.name} does not depend on {self.steps.by}, so its tangent is 0."
            )
        note = self.steps.direction if term is self.steps.wrt else ""
        return Fact(self.symbol(term), self.totals[term], note, term=term, role="gradient")

    def _push(self, box: Box) -> list[Line]:
        """The tangent of a box, after the share of each input if it is one op."""
        term, total = box.last, self._tangent(box.last)
        edges = [] if box.title else self.pushed[term]
        named = {p.text: p for edge in edges[:MAX_EDGES] for p in edge.written.named}.values()
        lines: list[Line] = [Fact(p, np.asarray(p.value), term=term, role="share") for p in named]
        if len(edges) == 1:
            total.formula = joined(self.symbol(term), " = ", edges[0].written)
        elif edges:
            for edge in edges[:MAX_EDGES]:
                formula = joined(self.symbol(term), " += ", edge.written)
                lines.append(Fact(formula, edge.share, term=term, role="share"))
            total.note = f"The shares of its {len(edges):,} inputs add up."
        return [*lines, total]

    def _is_reached(self, box: Box) -> bool:
        return any(term in self.edges for term in box.terms)

    def _add_up(self, term: Term) -> Line:
        """The total gradient of a tensor, and how its shares add up."""
        shares, symbol, total = self.arriving[term], self.symbol(term), self.totals[term]
        if not shares:
            return Line(joined(symbol, " = 1"), note="The backward pass starts here.")
        fact = Fact(symbol, total, term=term, role="gradient")
        if len(shares) == 1:
            return fact
        users = listed(list(dict.fromkeys(edge.step.name for edge in shares)))
        fact.note = f"{term.name} is used {len(shares):,} times, by {users}, so its shares add up."
        if term.op:
            fact.note += " This step had to wait for all of them, because its rule needs their sum."
        if len(shares) <= 4 and total.size == 1:
            numbers = [written(number(edge.grad.item())).within(Binding.PRODUCT) for edge in shares]
            addends = [part for n in numbers for part in (" + ", n)][1:]
            fact.formula, fact.question = joined(symbol, " = ", *addends), symbol
        return fact

    def _backward(self, box: Box) -> list[Line]:
        lines = [self._total(box.last)] if box.last in self.totals else []
        if box.title:
            lines.append(
                Line(
                    note=f"The gradient goes back through the {len(box.terms):,} ops of this step."
                )
            )
            inputs = self._through_fold(box)
        else:
            inputs = [self._edge(edge, box) for edge in self.edges[box.last][:MAX_EDGES]]
            inputs += [[]] * (len(self.edges[box.last]) - MAX_EDGES)
        lines += [line for each in inputs[:MAX_EDGES] for line in each]
        more = len(inputs) - MAX_EDGES
        return lines + [Line(note=f"{more:,} more inputs are not shown.")] * (more > 0)

    def _through_fold(self, box: Box) -> list[list[Line]]:
        shares: dict[Term, list[Array]] = {source: [] for source in box.operands}
        for term in box.terms:
            for edge in self.edges.get(term, ()):
                shares.get(term.sources[edge.position], []).append(edge.grad)
        what = Formula.name("this step's share")
        return [
            [self._share(box.terms[0], source, what, parts)]
            for source, parts in shares.items()
            if parts
        ]

    def _share(self, user: Term, source: Term, formula: Formula, parts: list[Array]) -> Fact:
        """What `user` sends to `source`. If no other op sends anything, that is its gradient."""
        symbol, share = self.symbol(source), np.asarray(sum(parts[1:], parts[0]))
        if len(parts) == len(self.arriving[source]):
            return Fact(joined(symbol, " = ", formula), share, term=source, role="gradient")
        return Fact(joined(symbol, " += ", formula), share, term=user, role="share")

    def _edge(self, edge: Edge, box: Box) -> list[Line]:
        term = edge.step.term
        source = term.sources[edge.position]
        arrived, count = self.symbol(term), len(self.arriving[source])
        notes = [_IN_WORDS[key]] if (key := (term.op, edge.position)) in _IN_WORDS else []
        if axes := [str(axis) for axis in edge.summed_axes]:
            notes.append(
                f"{edge.name} was broadcast from shape {edge.grad.shape} to {edge.emitted.shape}, "
                f"so its gradient is summed over axis {listed(axes)}."
            )
        if count > 1:
            notes.append(f"The gradient of {edge.name} adds up {count:,} shares. This is one.")
        textbook = layer_share(term, edge.position, arrived)
        formula, named = (
            (Formula.name(textbook), []) if textbook else (edge.written, edge.rule.named)
        )
        lines = [Fact(part, np.asarray(part.value), term=term, role="value") for part in named]
        if box.formula and "reshape(" in formula.text:  # how a layer moves its data teaches nothing
            formula = joined(Formula.name(f"{term.op}_backward"), "(", arrived, ")")
        share = self._share(term, source, formula, [edge.grad])
        share.note = " ".join(notes)
        if not edge.grad.ndim and edge.formula == written(number(edge.grad.item())).text:
            share.value = None  # no "1 = 1"
            share.question = joined(self.symbol(source), " +=" if count > 1 else " =")
        return [*lines, share]


def _about(box: Box) -> str:
    is_code = box.title and not (box.scope or box.is_layer)  # a statement, a call or a loop's turn
    return f"{box.last.name}, from {box.title}" if is_code else f"{box.last.name} ({box.about})"


def _forward(box: Box) -> Fact:
    fact = value_of(box.last)
    if formula := box.shown_formula:
        if formula.text not in box.last.name:  # not "a[i] = a[i]"
            fact.formula = joined(Formula.name(box.last.name), " = ", formula)
    else:
        fact.note = f"After the {len(box.terms):,} ops of {box.title}:"
    return fact
