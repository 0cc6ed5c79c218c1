"""`explain`: the backward pass or forward mode, step by step, as text, as a page or as slides."""

import functools
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from ...engine.tools import Operand
from ...extras import needs_extra
from ...files import FilePath
from ...tensor import Tensor
from ..graph.finding import Finding
from ..render.document import Document, save_as
from ..render.typesetting import as_text, formats, notebook_forms
from .narration import Narrator
from .steps import Steps
from .trace import Trace


def explain(
    loss: Tensor,
    *,
    mode: Literal["reverse", "forward"] = "reverse",
    wrt: Tensor | None = None,
    tangent: Operand | None = None,
    depth: int | None = None,
    mark: Iterable[Finding] = (),
) -> "Explanation":
    """The steps of the backward pass, from the loss to the leaves. It changes no `.grad`.

    With `mode="forward"`, the steps carry tangents from the tensor `wrt` to the result, which may
    have any shape. `tangent` is the direction in which `wrt` moves: by default, its first number.
    `depth` and `mark` are as for `draw`. They affect only what is printed and saved.

    >>> z = tg.tensor([[2.0, 1.0, 0.1]], requires_grad=True, name="z")
    >>> step = tg.explain(F.cross_entropy(z, [0]))[0]
    >>> step.op, step.edges[0].name, step.edges[0].formula
    ('cross_entropy', 'z', '(p − y)/N')
    >>> x = tg.tensor(3.0, requires_grad=True)
    >>> tg.explain(x * x, mode="forward", wrt=x)[-1].tangent
    array(6.)
    """
    if mode not in ("reverse", "forward"):
        raise ValueError(f'Got mode={mode!r}. Give "reverse" or "forward".')
    if mode == "reverse" and (wrt is not None or tangent is not None):
        raise ValueError(
            "wrt and tangent are for forward mode, since reverse mode finds every gradient at "
            'once. Leave them out, or add mode="forward".'
        )
    if mode == "forward" and not isinstance(wrt, Tensor):
        raise TypeError("Forward mode starts from one tensor. Give that tensor itself, as wrt=x.")
    return Explanation(loss, depth, list(mark), wrt, tangent)


class Explanation(Steps):
    """A sequence of steps. It prints as text, saves to files, and is a page in Jupyter."""

    def trace(self) -> Trace:
        """The evaluation trace of a graph of scalars, as in Baydin and others (2018)."""
        return Trace(self)

    def save(self, path: FilePath) -> Path:
        """Write it as .html (a page to step through), .pdf or .gif (slides), .md, .tex or .txt."""
        slides = {f".{kind}": functools.partial(self._slides, kind) for kind in ("pdf", "gif")}
        return save_as(path, {**formats(self._document), ".html": self._page, **slides})

    def _slides(self, kind: str) -> bytes:
        with needs_extra("plots", "Saving slides"):
            from .slides import slides
        return slides(self, self.depth, kind)

    def _document(self) -> Document:
        return Narrator(self).document()

    def _page(self) -> str:
        from .page import page

        return page(self)

    def _repr_html_(self) -> str:
        return notebook_forms(self._page(), str(self))

    def __str__(self) -> str:
        return as_text(self._document())

    __repr__ = __str__
