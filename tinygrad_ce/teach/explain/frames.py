"""What each slide says: the numbers that are known by then, and the step in words."""

import textwrap
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ...engine.tools import Array
from ..draw.labels import other_results
from ..draw.shares import norm
from ..graph.collecting import Term
from ..graph.folding import Box, Folded
from ..render.document import Line, Section
from ..render.text import aligned, fits, grid, listed, plain, short, summary
from .narration import Narrator, value_of

STRIP_LINES, STRIP_LETTERS = 6, 124


@dataclass
class Frame:
    title: str
    strip: list[str]
    values: dict[Box, list[str]]
    grads: dict[Box, list[str]]
    current: list[Box]
    arrows: list[tuple[Box, Box]]  # each as a source and its user
    is_backward: bool


def frames(narrator: Narrator, folded: Folded) -> Iterator[Frame]:
    """The given numbers, each forward step, each backward step, and the result."""
    story = narrator.narrate(folded)
    leaves = [box for box in folded.boxes if box not in story.forward]
    values = {box: _numbers(box.last.value) for box in leaves}
    grads: dict[Box, list[str]] = {}

    def frame(section: Section, current: list[Box], sources: list[Box]) -> Frame:
        arrows = [(source, current[0]) for source in sources]
        title, strip = plain(section.title), _strip(section.lines)
        if narrator.steps.wrt:  # a tangent is known as soon as its value is
            known = narrator.steps.derivatives
            tangents = {box: _gradient([known[box.last]], "tangent") for box in values}
            return Frame(title, strip, dict(values), tangents, current, arrows, False)
        return Frame(title, strip, dict(values), dict(grads), current, arrows, bool(grads))

    given = story.given.lines[len(folded.notes) :]  # the boxes say what is folded
    boxed = {box.last for box in folded.boxes}.union(*(box.constants for box in folded.boxes))
    if hidden := [term.name for term in narrator.terms if not term.op and term not in boxed]:
        given.insert(0, Line(note=f"Inside the boxes: {listed(hidden, 8)}."))
    yield frame(Section(f"{story.title}: the given numbers", given), leaves, [])
    for box, section in story.forward.items():
        values[box] = _numbers(box.last.value)
        inputs = [value_of(source.last) for source in box.sources if source.last.value.size == 1]
        if inputs:
            section.lines.append(Line(note=f"with {listed([*map(_equation, inputs)], 6)}"))
        yield frame(section, [box], [*box.sources])
    grads[folded.boxes[-1]] = _gradient([narrator.totals[narrator.root]])
    received: dict[Term, list[Array]] = {box.last: [] for box in folded.boxes}
    for box, section in story.backward.items():
        sent: dict[Term, list[Array]] = {}
        for term in box.terms:
            for edge in narrator.edges.get(term, ()):
                sent.setdefault(term.sources[edge.position], []).append(edge.grad)
        for source in (source for source in box.sources if source.last in sent):
            shares = sent[source.last]
            received[source.last] += [np.sum(shares, axis=0)] if box.title else shares
            grads[source] = _gradient(received[source.last])
        yield frame(section, [box], [s for s in box.sources if not sent.keys().isdisjoint(s.terms)])
    ends = folded.boxes[-1:] if narrator.steps.wrt else leaves
    yield frame(story.result, [box for box in ends if box in grads], [])


def header(box: Box) -> list[str]:
    """The name of a box, what made it, and its shape."""
    term, name = box.last, plain(box.last.name)
    about = plain(box.about).removeprefix(f"{name} ") if term.op else ""
    lines = textwrap.wrap(about, 20, max_lines=3, placeholder="…", break_long_words=False)
    lines += textwrap.wrap(other_results(box), 20, max_lines=2, placeholder="…")
    shape = [str(term.value.shape)] * bool(term.value.ndim)
    return [name if len(name) <= 26 else f"{name[:12]}…{name[-12:]}", *lines, *shape]


def _is_small(array: Array) -> bool:
    return fits(array, rows=2, columns=3)


def _numbers(array: Array) -> list[str]:
    return aligned(grid(array)) if _is_small(array) else summary(array)[:1]


def _gradient(shares: list[Array], word: str = "grad") -> list[str]:
    """The sum of the shares so far. For one number, the newest share is written out."""
    total = np.asarray(np.sum(shares, axis=0))
    lines = _numbers(total) if _is_small(total) else [f"‖{word}‖ {short(norm(total))}"]
    if len(shares) == 1:
        return lines
    if total.size != 1:
        return [*lines, f"sum of {len(shares):,} shares"]
    before, new = short(np.sum(shares[:-1]).item()), short(shares[-1].item())
    addition = f"{before} + {new}".replace("+ -", "− ")
    return [f"{addition} = {lines[0]}"] if len(addition) < 10 else [addition, f"= {lines[0]}"]


def _equation(line: Line) -> str:
    head = "" if line.formula is None else line.formula.text
    if line.value is None:
        return head
    if not 0 < line.value.size <= 9:
        return f"{head}:  {', '.join([f'shape {line.value.shape}', *summary(line.value)])}"
    rows = ", ".join(f"[{', '.join(row)}]" for row in grid(line.value))
    return f"{head} = {(rows[1:-1], rows, f'[{rows}]')[min(line.value.ndim, 2)]}"


def _strip(lines: list[Line]) -> list[str]:
    """If there is too much, the sentences go first. Then short formulas share a line."""
    everything = [text for line in lines for text in (line.note, _equation(line))]
    formulas = [_equation(line) or line.note for line in lines]
    shared: list[str] = []
    for text in formulas:
        has_room = shared and len(shared[-1]) + 8 + len(text) <= STRIP_LETTERS
        shared.append(shared.pop() + " " * 8 + text if has_room else text)
    for texts in (everything, formulas, shared):
        rows = [row for text in texts for row in textwrap.wrap(plain(text), STRIP_LETTERS)]
        if len(rows) <= STRIP_LINES:
            return rows
    return [*rows[: STRIP_LINES - 1], f"… and {len(rows) - STRIP_LINES + 1:,} more lines"]
