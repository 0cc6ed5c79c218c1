"""The boxes of a picture. Each holds one tensor, or a run of consecutive ops.

Since the ops of a box are consecutive, no path leaves a box and comes back to it.
"""

from __future__ import annotations

import collections
import functools
import re
from collections.abc import Callable, Collection, Hashable, Iterable
from dataclasses import dataclass, field, replace

from ...engine.tools import Scope
from ..render.notation import Formula
from .collecting import Term
from .finding import Finding

FOLD_ABOVE = 30  # boxes of ops that one picture aims for
ENDS = 4  # boxes that stay in view at each end of a long row


@dataclass(eq=False)
class Box:
    """One tensor or, with a title, a fold. A fold shows the tensor that it ends in."""

    terms: list[Term]
    title: str = ""
    kind: str = ""  # the class or the function that was called, such as "LayerNorm"
    path: str = ""  # where that module is in the model, such as "blocks.0.ln1"
    formula: Formula | None = None  # a built-in layer's own formula
    steps: list[Term] = field(default_factory=list)  # a recurrence's state at each time step
    constants: Collection[Term] = ()  # what a layer made for itself, such as dropout's mask
    children: list[Box] = field(default_factory=list)  # what it opens into
    scope: Scope | None = None  # if it is one call of a module
    likeness: Hashable = None  # equal for the boxes that one piece of code made
    is_layer: bool = False  # a built-in layer or function, which opens only when asked
    is_chain: bool = False  # equal boxes, of which each feeds the next
    sources: dict[Box, list[tuple[Term, int]]] = field(default_factory=dict)  # with the uses

    @property
    def last(self) -> Term:
        return self.terms[-1]

    @property
    def about(self) -> str:
        return self.title or self.last.op or self.last.kind

    @property
    def shown_formula(self) -> Formula | None:
        """An op has a formula, and so has a built-in layer. A leaf or any other fold has none."""
        return self.formula or (self.last.formula if self.last.op and not self.title else None)

    @functools.cached_property
    def operands(self) -> list[Term]:
        """The tensors that it takes from outside, in the order of their first use."""
        own = set(self.terms)
        return [*{s: None for term in self.terms for s in term.sources.values() if s not in own}]

    @property
    def results(self) -> list[Term]:
        """The tensors that leave it. The last is the one that it shows."""
        own = set(self.terms)
        return [t for t in self.terms if t is self.last or not own.issuperset(t.users)]

    @property
    def is_time_step(self) -> bool:
        return self.scope is not None and self.scope.is_built_in and "step" in self.scope.kind

    @property
    def parameters(self) -> list[Term]:
        """A layer's input may need a gradient too, but that does not make it the layer's own."""
        return [
            term
            for i, term in enumerate(self.operands)
            if term.kind == "parameter" and (i or not self.is_layer or term.is_module_parameter)
        ]

    @property
    def parameter_count(self) -> int:
        return sum(term.value.size for term in self.parameters)

    def short_name(self, term: Term) -> str:
        """Inside the box of "fc1", the parameter "fc1.weight" is just "weight"."""
        parts = (rf"(\.?{re.escape(p)}|\[{re.escape(p)}\])" for p in self.path.split("."))
        rest = re.sub(rf"^.*?{''.join(parts)}\.", "", term.name) if self.path else term.name
        return term.name if rest[:1].isdigit() else rest  # "0.weight" would read as a number

    def marks(self, findings: list[Finding], also: Iterable[Term] = ()) -> list[str]:
        """The kinds of the findings that lie in this box, or in the tensors `also`."""
        serials = {term.node.serial for term in (*self.terms, *also) if term.node}
        return list(dict.fromkeys(each.kind for each in findings if each.node.serial in serials))

    def opened(self) -> Folded:
        """One level inside, with a box for each input and each parameter."""
        children = _in_parts(self.children) if self.is_chain else self.children
        boxes = fitted(children, FOLD_ABOVE, lambda box: False, lambda box: not box.kind)
        return Folded(connected(boxes, lambda box: box.operands), [])


@dataclass
class Folded:
    boxes: list[Box]  # oldest first, with the leaves that are shown
    notes: list[str]  # what was folded


def merged(boxes: list[Box], title: str) -> Box:
    """One box that opens into these."""
    terms = [term for box in boxes for term in box.terms]
    constants = {term for box in boxes for term in box.constants}
    return Box(terms, title, constants=constants, children=shortened(boxes))


def shortened(boxes: list[Box]) -> list[Box]:
    """A long row with its middle in one box, which `fitted` opens if there is room."""
    if len(boxes) <= 3 * ENDS:
        return boxes
    middle = boxes[ENDS:-ENDS]
    box = _row(middle, f"the middle, {sum(len(box.terms) for box in middle):,} ops", 1)
    return [*boxes[:ENDS], box, *boxes[-ENDS:]]


def _row(boxes: list[Box], title: str, first: int) -> Box:
    terms = [term for box in boxes for term in box.terms]
    return Box(terms, title, children=_in_parts(boxes, first))


def _in_parts(boxes: list[Box], first: int = 1) -> list[Box]:
    """Too many boxes for one picture, as ten folds or fewer."""
    if len(boxes) <= FOLD_ABOVE:
        return boxes
    size = -(-len(boxes) // 10)
    rows = {first + start: boxes[start : start + size] for start in range(0, len(boxes), size)}
    return [_row(row, f"parts {n:,} to {n + len(row) - 1:,}", n) for n, row in rows.items()]


def fitted(
    boxes: list[Box], limit: int, must_open: Callable[[Box], bool], may_open: Callable[[Box], bool]
) -> list[Box]:
    """Open boxes from the outside in, while there are at most `limit`. Equals open together."""
    while True:
        closed = [box for box in boxes if box.children]
        chosen, count = set(filter(must_open, closed)), len(boxes)
        equals = collections.defaultdict(list)
        for box in filter(may_open, () if chosen else closed):
            equals[box.likeness or tuple(term.op for term in box.terms)].append(box)
        for group in sorted(equals.values(), key=lambda group: -len(group[0].terms)):
            if (more := count + sum(len(box.children) - 1 for box in group)) <= limit:
                chosen, count = chosen | set(group), more
        if not chosen:
            return boxes
        boxes = [each for box in boxes for each in (box.children if box in chosen else [box])]


def connected(boxes: list[Box], wanted: Callable[[Box], list[Term]]) -> list[Box]:
    """Copies of the boxes with their edges, and new boxes for the `wanted` operands of each."""
    boxes = [replace(box, sources={}) for box in boxes]
    home = {term: box for box in boxes for term in box.terms}
    shown = []
    for box in boxes:
        shown += [home.setdefault(term, Box([term])) for term in wanted(box) if term not in home]
        shown.append(box)
    for box in boxes:
        for term in box.terms:
            for position, source in term.sources.items():
                if home.get(source, box) is not box:
                    box.sources.setdefault(home[source], []).append((term, position))
    return shown
