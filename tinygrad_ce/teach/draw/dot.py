"""Boxes as a Graphviz graph, and that graph as a picture."""

import contextlib
import functools
import os
import shutil
import textwrap
import threading
from collections.abc import Callable, Mapping

import graphviz
import numpy as np

from ...engine.tools import Array, broadcast_axes
from ..graph.boxes import Box, Folded
from ..graph.collecting import Term
from ..graph.finding import Finding
from ..graph.layers import layer_share
from ..render.text import listed
from .labels import BACKWARD, Labels, Look, escaped_lines, gradient_symbol, is_tiny, tooltip
from .shares import Shares, Use, uses_in

FONT_SIZE = 13  # of all text
FONT = {"fontname": "Helvetica", "fontsize": str(FONT_SIZE)}
_one_layout_at_a_time = threading.Lock()  # Graphviz as a library is not safe in threads
own_graphviz: Callable[[str, str], bytes] | None = None  # A browser sets it: (source, format).


def digraph(
    folded: Folded,
    grads: Mapping[Term, Array],
    findings: list[Finding],
    direction: str,
    *,
    root: Term | None = None,
    row: int = 0,
    formulas: bool = True,
    figures: bool = True,
    look: Look | None = None,
    shares: Shares | None = None,
) -> graphviz.Digraph:
    """Box number i has the id n{i}, and its edges have f and b. See `Labels` for its parts.

    `root` is the loss, if that is not the last box. `row` is the row of the batch that the loss
    shows. To save room, leave out the edges' `formulas`, or the `figures` of large tensors.
    Several pictures of the same `grads` can use the same `shares`.
    """
    spacing = {"nodesep": "0.22", "ranksep": "0.25" if direction == "TB" else "0.08", "pad": "0.06"}
    graph = graphviz.Digraph(
        graph_attr={"rankdir": direction, **spacing, **FONT},
        node_attr={"shape": "plain", **FONT},
        edge_attr={"arrowsize": "0.8", "color": BACKWARD, "fontcolor": BACKWARD, **FONT},
    )
    numbers = {box: number for number, box in enumerate(folded.boxes)}
    if root is None and sum(not box.last.users for box in folded.boxes) <= 1:
        root = folded.boxes[-1].last  # of several outputs, any may have sent the gradients
    look, shares = look or Look(), Shares(grads) if shares is None else shares
    labels = Labels(folded.boxes, shares, findings, root, row, figures, look)
    for box, number in numbers.items():
        label = f"<{labels.table(box, number)}>"
        graph.node(f"n{number}", label, id=f"n{number}", tooltip=tooltip(box, look))
        for source, uses in box.sources.items():
            ends, pair = (f"n{numbers[source]}", f"n{number}"), f"{numbers[source]}_{number}"
            room = " " * (3 if look.show == "shapes" else 7)  # a label keeps the boxes apart
            graph.edge(*ends, id=f"f{pair}", label=room, color="#78909c")
            wanted = [(term, i) for term, i in uses if term.node and i in term.node.wanted]
            if any(term in grads or look.show == "blanks" for term, _ in wanted):
                ruled = [] if box.title or not formulas or box.last not in grads else wanted[:3]
                rules = [_rule(*use, root, grads) for use in ruled]
                amounts = _amounts(source, wanted, labels, is_ruled=len(rules) == 1)
                if len(rules) == 1 and amounts == [f"= {rules[0]}".replace("−", "-")]:
                    amounts = []  # the rule is that number
                lines = [line for text in rules for line in _wrapped(text)] + amounts
                label = f"<{escaped_lines(lines)}>" if lines else ""
                graph.edge(*ends, label, id=f"b{pair}", dir="back", style="dashed")
    notes = folded.notes * (look.show in ("all", "blanks")) + notes_on_shares(folded, shares)
    if notes := notes + ["Figures are left out to fit"] * labels.has_left_out:
        graph.graph_attr["label"] = f"<{escaped_lines(notes)}>"
    return graph


def notes_on_shares(folded: Folded, shares: Shares) -> list[str]:
    """Name each tensor whose shares are shown, but do not add up to what `.grad` holds."""
    tensors = {
        share.tensor: None
        for box in folded.boxes
        for share in shares.sent_by(uses_in(box.terms, filter(_shows_shares, box.operands)))
        if share.is_partial or share.value.size == 1
    }
    names = [tensor.name for tensor in tensors if not shares.add_up(tensor)]
    return [
        f"The shares of {listed(names)} do not add up to .grad.",
        "It also holds other passes or other uses, or it was changed.",
    ] * bool(names)


def _shows_shares(tensor: Term) -> bool:
    return len(tensor.users) > 1 or tensor.value.size == 1


def _amounts(source: Box, uses: list[Use], labels: Labels, is_ruled: bool) -> list[str]:
    """What an arrow carries back, if that is one number or only a part of a gradient."""
    lines = []
    uses = [(term, i) for term, i in uses if _shows_shares(term.sources[i])]
    for tensor, value, is_partial in labels.shares.sent_by(uses)[:3]:
        if not is_partial and value.size > 1:
            continue
        if tensor is not source.last:
            lines.append(f"to {tensor.name}:")
        sign = "=" * is_ruled if is_tiny(value) else "share"
        lines.append(labels.amount(sign, value).strip())
    return lines


def _wrapped(formula: str) -> list[str]:
    """A line never ends inside a name or a number."""
    spaced = formula.replace("·", " ·")  # so that a line can end between two factors
    lines = textwrap.wrap(spaced, 16, break_long_words=False, max_lines=6, placeholder=" …")
    return [line.replace(" ·", "·") for line in lines]


def _rule(term: Term, position: int, root: Term | None, grads: Mapping[Term, Array]) -> str:
    starts_at_one = term is root and np.size(term.value) == 1 and grads[term] == 1
    upstream = gradient_symbol(root.name if root else None, term)
    if share := layer_share(term, position, upstream):
        return share
    formula = term.rule(position, None if starts_at_one else upstream)
    is_summed = broadcast_axes(np.shape(formula.value), term.sources[position].value.shape)
    return f"Σ({formula})" if is_summed else formula.text


def render(
    graph: graphviz.Digraph, format: str, dpi: int = 144, renderer: str | None = None
) -> bytes:
    """Lay the graph out with the system's Graphviz or, without one, with pygraphviz's own."""
    if own_graphviz:
        return own_graphviz(graph.source, format)
    if format == "png":  # within the largest size that Cairo draws
        graph = graph.copy()
        graph.attr(dpi=str(dpi))
        graph.graph_attr["size"] = "100,100"  # a size in the body comes later, and wins
    if shutil.which("dot"):
        return bytes(graph.pipe(format=format, renderer=renderer, quiet=True))
    try:
        import pygraphviz
    except ModuleNotFoundError:
        raise ModuleNotFoundError(
            "A picture needs Graphviz, which is not on this system. Install it so that `dot` runs, "
            "or use print(tg.draw(loss)) or tg.explain(loss), which do not need it.",
            name="pygraphviz",
        ) from None

    format = f"{format}:{renderer}" if renderer else format
    with _one_layout_at_a_time:
        _load_fonts()
        return bytes(pygraphviz.AGraph(string=graph.source).draw(format=format, prog="dot"))


@functools.cache
def _load_fonts() -> None:
    """Hide the warnings that the wheel's Fontconfig prints, once, about a newer system's files."""
    import pygraphviz

    with contextlib.suppress(OSError), open(os.devnull, "wb") as nowhere:
        errors = os.dup(2)
        os.dup2(nowhere.fileno(), 2)
        try:
            pygraphviz.AGraph(string="graph {a}").draw(format="svg", prog="dot")
        finally:
            os.dup2(errors, 2)
            os.close(errors)
