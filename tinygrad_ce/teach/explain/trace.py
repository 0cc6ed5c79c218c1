"""The evaluation trace of a scalar graph, laid out as in Tables 2 and 3 of Baydin and others."""

import itertools
import re
from dataclasses import replace

import numpy as np

from ...engine.tools import Array
from ..graph.collecting import Term
from ..render.document import Document, Line, Section
from ..render.notation import Binding, Formula, joined, lowered
from ..render.text import rounded, short
from ..render.typesetting import Printable
from .steps import Steps

DOT, BAR = "\u0307", "\u0304"  # over a letter, for its tangent and for its adjoint
Cells = list[Formula | str]  # an equation and its number


class Trace(Printable):
    """The primal trace, beside the tangent trace or the adjoint trace."""

    def __init__(self, steps: Steps) -> None:
        if array := next((term for term in steps.terms if term.value.size != 1), None):
            raise ValueError(
                f"A trace has one number on each line, but {array.name} has shape "
                f"{array.value.shape}. Use scalar tensors, or print the explanation itself."
            )
        self.steps, self.mark = steps, DOT if steps.wrt else BAR
        self.v = _numbered(steps.terms)
        root, inputs = steps.terms[-1], [term for term in self.v if not term.op]
        rows = [(_cells(x.value, self.v[x].name, x.name), self._input(x)) for x in inputs]
        rows += [
            (_cells(term.value, self.v[term].name, self.v[term].formula), lines)
            for term, lines in (self._tangents() if steps.wrt else self._adjoints()).items()
        ]
        ends = [self._marked(root, root.name), self._marked(root)][:: 1 if steps.wrt else -1]
        rows += [(_cells(root.value, root.name, self.v[root].name), [self._total(root, *ends)])]
        table: list[Cells] = [["Primal", "", "Tangent" if steps.wrt else "Adjoint", ""]]
        for primal, lines in rows:
            table += [
                [*a, *b] for a, b in itertools.zip_longest([primal], lines, fillvalue=["", ""])
            ]
        note = f"{steps.direction} A dot marks the derivative by {steps.by}."
        if not steps.wrt:
            note = f"A bar marks the derivative of {root.name}. Read the adjoints upward."
        section = Section("Evaluation trace", [Line(note=note)], table, is_left_aligned=True)
        self.document = Document(steps.title, [section])

    def _marked(self, term: Term, name: str = "") -> Formula:
        """A long name has no room for a mark, so it gets the derivative in full."""
        if name and not re.fullmatch("[A-Za-z][0-9]*", name):
            return self.steps.symbol(term)
        name = name or self.v[term].name
        return Formula.name(name[0] + self.mark + name[1:])

    def _total(self, term: Term, *sides: Formula) -> Cells:
        return _cells(self.steps.totals.get(term, np.zeros(())), *sides)

    def _input(self, x: Term) -> list[Cells]:
        sides = [self._marked(x), self._marked(x, x.name)][:: 1 if self.steps.wrt else -1]
        return [self._total(x, *sides)] * (x.kind == "parameter")

    def _tangents(self) -> dict[Term, list[Cells]]:
        lines = {}
        for term in (term for term in self.v if term.op):
            assert term.node is not None
            wanted = () if term is self.steps.wrt else term.node.wanted
            shares = [self.v[term].rule(i, self._marked(term.sources[i])) for i in wanted]
            lines[term] = [self._total(term, self._marked(term), *_added(shares))]
        return lines

    def _adjoints(self) -> dict[Term, list[Cells]]:
        """Beside each op stands what it sends back. A later share adds to the sum so far."""
        steps = {step.term: step for step in self.steps}
        lines: dict[Term, list[Cells]] = {term: [] for term in self.v if term.op}
        sums: dict[Term, Array] = {}
        for term in reversed(lines):
            for edge in reversed(steps[term].edges):
                x = term.sources[edge.position]
                share = self.v[term].rule(edge.position, self._marked(term))
                shares = [self._marked(x), share] if x in sums else [share]
                sums[x] = sums.get(x, 0) + edge.grad
                lines[term].insert(0, _cells(sums[x], self._marked(x), *_added(shares)))
        return lines


def _numbered(terms: list[Term]) -> dict[Term, Term]:
    """Each term as vᵢ, by depth and then by age. The inputs count up to v₀."""
    depths: dict[Term, int] = {}
    for term in terms:
        depths[term] = max((depths[x] + 1 for x in term.sources.values()), default=0)
    order = sorted(terms, key=lambda term: (depths[term], term.node.serial if term.node else -1))
    v: dict[Term, Term] = {}
    for i, term in enumerate(order, 1 - sum(not term.op for term in terms)):
        sources = {position: v[x] for position, x in term.sources.items()}
        v[term] = replace(term, name="v" + lowered(str(i)), sources=sources)
    return v


def _added(shares: list[Formula]) -> list[Formula]:
    """Their sum, with a − b for a + −b. It is left out if there are none."""
    parts: list[Formula | str] = [*shares[:1]]
    for share in shares[1:]:
        minus = Formula(f" − {share.text[1:]}", share.latex)
        parts += [minus] if share.binding == Binding.SIGN else [" + ", share.within(Binding.SUM)]
    return [joined(*parts)] if parts else []


def _cells(value: Array, *sides: Formula | str) -> Cells:
    number = float(value.item())
    left, *right = (Formula.name(side) if isinstance(side, str) else side for side in sides)
    digits = rounded(number, 3) if abs(number) >= 0.1 else short(number)
    return [joined(left, " = ", *right) if right else left, f"= {digits}"]
