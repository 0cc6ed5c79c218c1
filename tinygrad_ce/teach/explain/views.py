"""The data of the page. A view is the whole graph, or the inside of one fold.

All views share one clock, so that the page knows in any view which numbers exist at a step. Leaves
exist at time 0, the forward pass counts up through the ops, and the backward pass counts on.
In forward mode, a tangent exists from the same time as its value.
"""

import heapq
import zlib
from collections.abc import Iterable

from ...engine.tools import Array, Node
from ..derive.node import derivations, row_bars, row_count
from ..draw.labels import parameter_count, step_sizes
from ..graph.collecting import Term
from ..graph.folding import Box, Folded
from ..graph.source import excerpt
from ..render.document import Line, Section
from ..render.figures import captioned
from ..render.text import plain
from ..render.typesetting import section_html
from .arrays import Arrays, sizes_html
from .narration import Fact, Narration, Narrator, value_of
from .steps import Steps

Record = dict[str, object]
MAX_BOXES = 8000  # in all views together. Folds beyond that stay closed.
# A longer graph cannot open whole, so only its two ends open, and its page is quick to make.
LONG_GRAPH, MAX_BOXES_IF_LONG = 5000, 600
MAX_TENSORS = 50_000  # that a search finds, with or without a box
MAX_INPUTS = 4  # that a forward step repeats
MAX_ROWS, MAX_BYTES = 1024, 200_000  # of all losses' derivations together, once compressed
HINT = "Step with → and ←. Click a box to look inside it."


class Views:
    """Collects all that the page shows, as records for JSON."""

    def __init__(self, steps: Steps) -> None:
        self.steps, self.narrator = steps, Narrator(steps)
        self.drawn, self.listed = Arrays(), Arrays()
        self.forward_time = {term: i if term.op else 0 for i, term in enumerate(steps.terms, 1)}
        self.end = 2 * len(steps.terms) + 2
        self.numbers: dict[Term, int] = {}  # of the tensors that the page holds
        self.homes: dict[Term, tuple[int, int]] = {}  # the view and the box of each tensor
        self.files: dict[tuple[str, ...], set[int]] = {}  # with the lines that are shown
        # Each view's boxes, fold and parent view. It grows, outer folds first, while it is read.
        self.queue: list[tuple[Folded, Box | None, int | None]] = [(steps.folded, None, None)]
        self.insides = self._insides()

    def data(self) -> Record:
        views = [self._view(number, *entry) for number, entry in enumerate(self.queue)]
        by_serial = {term.node.serial: term for term in self.steps.terms if term.node}
        findings = []
        for each in self.steps.findings:
            term = by_serial.get(each.node.serial)  # a weight that was cut off has none
            where = plain(each.source.label if each.source else each.label)
            tensor = term and self._number(term)
            findings.append(
                {"kind": each.kind, "where": where, "message": each.message, "tensor": tensor}
            )
        losses = [term for term in self.numbers if self._has_derivations(term)]
        derived = {term: self._derivations(term, len(losses)) for term in losses}
        tensors = [self._tensor(t) | self._in_view(t) | derived.get(t, {}) for t in self.numbers]
        others = [term for term in self.steps.terms if term not in self.numbers]
        others.sort(key=lambda term: bool(term.op))  # the leaves come first
        tensors += map(self._tensor, others[: max(MAX_TENSORS - len(tensors), 0)])
        return {
            "derivative": self.steps.word,
            "views": views,
            "findings": findings,
            "tensors": tensors,
            "arrays": self.drawn.pictures(),
            "files": [
                [line and plain(line.expandtabs(4)) for line in excerpt(*file)]
                for file in self.files.items()
            ],
        }

    def _insides(self) -> dict[Box, Folded]:
        """The folds that there is room to open. Those near an end of the graph come first."""
        count = len(self.steps.terms)
        room = MAX_BOXES if count <= LONG_GRAPH else MAX_BOXES_IF_LONG
        insides: dict[Box, Folded] = {}
        waiting: list[tuple[int, int, int, Box]] = []
        folded = self.steps.folded
        while (room := room - len(folded.boxes)) > 0:
            for place, box in enumerate(folded.boxes):
                if box.title:
                    first, last = self.forward_time[box.terms[0]], self.forward_time[box.last]
                    distance = min(first, count - last) if insides else 0
                    heapq.heappush(waiting, (distance, len(insides), place, box))
            if not waiting:
                break
            box = heapq.heappop(waiting)[-1]
            folded = insides[box] = box.opened()
        return insides

    def _number(self, term: Term) -> int:
        return self.numbers.setdefault(term, len(self.numbers))

    def _derivative_time(self, term: Term) -> int:
        time = self.forward_time[term]
        return time if self.steps.wrt else self.end - time

    def _view(self, number: int, folded: Folded, fold: Box | None, parent: int | None) -> Record:
        story = self.narrator.narrate(folded, fold)
        places = {box: place for place, box in enumerate(folded.boxes)}
        for box, place in places.items():
            if fold is None or box in story.forward or not box.last.op:
                self.homes |= dict.fromkeys(box.terms, (number, place))
        for box, place in places.items():  # a leaf with no box is found at the box that uses it
            for term in box.operands:
                self.homes.setdefault(term, (number, place))
        boxes = [
            self._box(box, number, box in story.forward)
            | {"sources": [places[source] for source in box.sources]}
            for box in folded.boxes
        ]
        story.result.lines += [] if fold else [Line(note=str(self.steps.cost))]
        frames = self._frames(story, places)
        return {"title": story.title, "parent": parent, "boxes": boxes, "frames": frames}

    def _box(self, box: Box, view: int, is_computed: bool) -> Record:
        term, captions, extra = box.last, [], {}
        formula = box.shown_formula if is_computed else None
        if is_computed and not box.title and term.is_loss and term in self.narrator.edges:
            captions.append(f"emits {term.emits}")
        elif formula and len(formula.text) <= 60:
            captions.append(f"= {formula}")
        if box.title and box.parameters:
            captions.append(parameter_count(box))
        if box.title and box not in self.insides:
            captions.append("too large to open in this page")
        elif box.title:
            self.queue.append((self.insides[box], box, view))
            extra = {"opens": len(self.queue) - 1, "action": "Open"}
        elif is_computed and self._has_derivations(term):
            extra = {"action": "See both derivations"}
        unboxed = set(box.operands if box.title else ()) - {each.last for each in box.sources}
        return extra | {
            "tensor": self._number(term),
            "about": box.about,
            "kind": "fold" if box.title else term.kind if is_computed or not term.op else "input",
            "captions": captions,
            "marks": box.marks(self.steps.findings, (t for t in unboxed if not t.op)),
        }

    def _frames(self, story: Narration, places: dict[Box, int]) -> list[Record]:
        def frame(
            section: Section, box: Box | None, times: list[int], more: Iterable[Record] = ()
        ) -> Record:
            lines = [*map(self._line, section.lines)]
            return {
                "title": section.title,
                "lines": [*more, *lines] if box and box.steps else [*lines, *more],
                "box": box and places[box],
                "start": min(times),
                "end": max(times),
                "backward": 2 * min(times) > self.end and not self.steps.wrt,
            }

        # The page shows notes on folding and findings in its own way.
        given = [Line(note=HINT), *(line for line in story.given.lines if line.formula)]
        start = min((self.forward_time[box.terms[0]] for box in story.forward), default=1)
        frames = [frame(Section(story.given.title, given), None, [start - 1]) | {"start": start}]
        for box, section in story.forward.items():
            inputs = [value_of(term) for term in box.operands if term not in box.constants]
            inputs = inputs[:MAX_INPUTS]
            for first in inputs[:1]:
                first.note = "It is computed from:"
            times = [self.forward_time[term] for term in box.terms]
            value, *tangents = section.lines
            if tangents and tangents[0].formula:
                tangents[0].note = f"The tangent of {box.last.name}:"
            frames.append(frame(Section(section.title, [value, *inputs, *tangents]), box, times))
        for box, section in story.backward.items():
            times = [self._derivative_time(term) for term in box.terms]
            frames.append(frame(section, box, times, self._figures(box)))
        return [*frames, frame(story.result, None, [self.end])]

    def _figures(self, box: Box) -> list[Record]:
        """What a backward step shows in the page alone."""
        key = f"s{self._derivative_time(box.terms[0])}"
        if sizes := step_sizes(box, self.steps.totals):
            note, picture = "The size (norm) of the gradient at each time step:", sizes_html(sizes)
        elif not box.title and box.last.node and self._has_derivations(box.last):
            note, picture = "Row 0, class by class:", captioned(row_bars(box.last.node, 0))
        else:
            return []
        return [{"note": note, "figure": picture, "key": key}]

    def _line(self, line: Line) -> Record:
        record: Record = {"note": line.note, "formula": line.formula and line.formula.text}
        if isinstance(line, Fact):
            record["question"] = line.question and line.question.text
            if line.role == "share":
                record["key"] = f"s{self._derivative_time(line.term)}"
            else:
                record["key"] = f"{line.role[0]}{self._number(line.term)}"
            if line.role == "gradient" or line.value is line.term.value:
                record["tensor"] = self._number(line.term)
        record = {key: value for key, value in record.items() if value not in ("", None)}
        return record if line.value is None else record | {"array": self.drawn.add(line.value)}

    def _tensor(self, term: Term) -> Record:
        """What a search needs to find a tensor, and to list its numbers."""
        record: Record = {
            "name": term.name,
            "about": term.op or term.kind,
            "shape": term.value.shape,
            "home": self.homes[term],
            "values": self.listed.add(term.value),
            "valueAt": self.forward_time[term],
        }
        if term in self.steps.derivatives:
            senders = [edge.step.term for edge in self.narrator.arriving[term]]
            record["grads"] = self.listed.add(self.steps.derivatives[term])
            record["gradAt"] = max(map(self._derivative_time, senders or [term]))
        return record

    def _in_view(self, term: Term) -> Record:
        """The pictures and the source line of a tensor that a box or a step shows."""
        record: Record = {"value": self.drawn.add(term.value)}
        if term in self.steps.derivatives:
            record["grad"] = self.drawn.add(self.steps.derivatives[term])
            record["symbol"] = self.steps.symbol(term).text
        if source := term.source:
            self.files.setdefault(source.lines, set()).add(source.line)
            file = list(self.files).index(source.lines)
            record["source"] = file, source.line, plain(source.label)
        return record

    def _has_derivations(self, term: Term) -> bool:
        return bool(term.node and term in self.narrator.edges and row_count(term.node))

    def _derivations(self, term: Term, losses: int) -> Record:
        """Its rows, and the keys of the numbers that they reveal."""
        assert term.node is not None
        logits = term.sources[0]
        is_whole = len(self.narrator.arriving[logits]) == 1
        sent = f"g{self._number(logits)}" if is_whole else f"s{self._derivative_time(term)}"
        rows = _rows_html(term.node, self.steps.totals[term], losses)
        return {"derivations": rows, "derives": [f"v{self._number(term)}", sent]}


def _rows_html(node: Node, upstream: Array, losses: int) -> list[str]:
    """As many rows as fit into this loss's part of a page that has `losses` of them."""
    count, rows, size, packer = row_count(node), [], 0, zlib.compressobj()
    for row in range(min(count, max(MAX_ROWS // losses, 1))):
        rows.append(_row_html(node, upstream, row))
        size += len(packer.compress(rows[-1].encode()) + packer.flush(zlib.Z_SYNC_FLUSH))
        if size > MAX_BYTES / losses:
            break
    note = f"<p>The page holds the first {len(rows):,} of {count:,} rows.</p>" * (len(rows) < count)
    return [note + row for row in rows]


def _row_html(node: Node, upstream: Array, row: int) -> str:
    """The two routes side by side, with the given numbers above and the final gradient below."""
    documents = derivations(node, upstream, row)
    first, second = ([section_html(each, part) for part in each.sections] for each in documents)
    given, ending = (
        f'<section class="strip">{part}</section>' for part in (first[0], "".join(second[2:]))
    )
    routes = (
        f'<div class="columns"><section>{first[1]}</section><section>{second[1]}</section></div>'
    )
    return given + routes + ending + captioned(row_bars(node, row))
