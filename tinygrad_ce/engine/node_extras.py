"""What other features keep on a node. Backpropagation itself needs none of it."""

from typing import Any, Self

from .positions import Position, Scope, Site, line_of
from .types import Tensor


class NodeExtras:
    name: str | None = None  # these four are for pictures and messages
    scope: Scope | None = None  # the call of a module that it belongs to
    position: Position | None = None  # where the user's code made it
    site: Site | None = None  # the same, with the calls that led there
    saved: Any = None  # for `reused`, in marks.py, and for recall.py
    lease: object = None  # these two are for lifetime.py
    cut = ""
    segment: Any = None  # these two are for recomputation.py
    keeps_grad = True
    hooks: Any = None  # these two are for gradient_hooks.py
    last_hooked: Any = None
    owner: Any = None  # a leaf's weak reference to its tensor

    def at(self, position: Position | None) -> Self:
        self.position = position
        return self

    @property
    def where(self) -> tuple[str, int]:
        """The user's file and line."""
        return line_of(self.position) if self.position else ("<unknown>", 0)

    def __repr__(self: Any) -> str:
        return f"<{self.op.name if self.op else 'leaf'}>"

    # A node is a tensor's `grad_fn`, so it has PyTorch's two properties for walking a graph.

    @property
    def next_functions(self: Any) -> tuple[tuple[Any, int], ...]:
        """The inputs' nodes, with None for a constant. Numbers come last."""
        order = sorted(range(len(self.args)), key=lambda i: not hasattr(self.args[i], "shape"))
        return tuple((self.inputs[i] if i in self.wanted else None, 0) for i in order)

    @property
    def variable(self: Any) -> Tensor:
        """A leaf's tensor."""
        if self.op or self.owner is None:
            raise AttributeError("Only a leaf has a variable.")
        return self.owner()  # type: ignore[no-any-return]
