"""One tensor of a graph, with its name, its source line and its formulas."""

from __future__ import annotations

import functools
import itertools
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ...engine.tools import (
    Array,
    Node,
    Position,
    Scope,
    Unrepeatable,
    array_of,
    is_library,
    recalled,
    users_stack,
)
from ...nn import Parameter
from ...tracing.expression import ONE, Expression, name
from ...tracing.formulas import backward_formula, forward_formula
from ..render.notation import Formula, written
from .source import Source, source_at
from .syntax import Snippet, instruction_at


@dataclass(eq=False)
class Term:
    """One tensor of the graph. Data that needs no gradient may have no node."""

    value: Array
    node: Node | None
    sources: dict[int, Term] = field(default_factory=dict)  # by the position of the argument
    users: list[Term] = field(default_factory=list)  # one entry for each use
    name: str = ""
    snippet: Snippet = field(default_factory=Snippet)  # the user's expression that made it
    key: str = ""  # for C[X], the "X" as the user wrote it
    function: str = ""  # the function that the user called, if this op is all that it made
    model: str = ""  # the variable of the Sequential that it was made in
    encoding: str = ""  # how a loss made it from the user's targets, such as "one_hot smoothed"
    program: Any = None  # the outline of the whole graph
    turn: tuple[object, int] | None = None  # the innermost loop that made it, and in which turn

    @functools.cached_property
    def source(self) -> Source | None:
        """The line of the user's code that made it."""
        return source_at(self.node.position) if self.node and self.node.position else None

    @functools.cached_property
    def site(self) -> object:
        """The same for all tensors that one instruction of the user's code made."""
        position = self.node.position if self.node else None
        if position is None or is_library(position[0].co_filename):
            return None
        return id(position[0]), instruction_at(position)

    @functools.cached_property
    def stack(self) -> list[Position | Scope]:
        """The user's calls that made it, outermost first. A write that waited has none."""
        site = self.node and self.node.site
        if not site or not self.node or site[0][0] is not self.node.position:
            return []
        stack: list[Position | Scope] = []
        for outer, scope in itertools.pairwise([None, *self.scopes, None]):
            if not (outer and outer.is_built_in):
                stack += users_stack(scope.site if scope else site)
            stack += filter(None, [scope])
        return stack

    @property
    def route(self) -> int | None:
        return self.node.site[1] if self.node and self.node.site else None

    @property
    def scope(self) -> Scope | None:
        return self.node.scope if self.node else None

    @functools.cached_property
    def scopes(self) -> list[Scope]:
        """The module calls that it lies in, outermost first."""
        scopes, scope = [], self.scope
        while scope:
            scopes.append(scope)
            scope = scope.outer
        return scopes[::-1]

    @functools.cached_property
    def layer(self) -> Scope | None:
        """The user's call of a built-in module that made it, if any."""
        layer, scope = None, self.scope
        while scope and scope.is_built_in:
            layer, scope = scope, scope.outer
        return layer

    @functools.cached_property
    def op(self) -> str:
        """The op's name, or "" for a leaf."""
        return self.node.op.name if self.node and self.node.op else ""

    @property
    def title(self) -> str:
        """The name for a sentence: "h (tanh)", but just "‹tanh›"."""
        is_said = not self.op or self.name.startswith(f"‹{self.op}") or self.name.endswith(")")
        return self.name if is_said else f"{self.name} ({self.op})"

    @property
    def kind(self) -> str:
        is_trained = self.node and self.node.requires_grad
        return "op" if self.op else "parameter" if is_trained else "input"

    @property
    def is_module_parameter(self) -> bool:
        return bool(self.node and self.node.owner and isinstance(self.node.owner(), Parameter))

    @property
    def indices(self) -> Array | None:
        """The X of `C[X]`, which is an option of the op and so has no box."""
        key: Any = self.node.options.get("key", ()) if self.node and self.op == "index" else ()
        return key[0] if len(key) == 1 and np.ndim(key[0]) else None

    @property
    def is_loss(self) -> bool:
        return bool(self.node and self.node.op and self.node.op.is_loss)

    @property
    def emits(self) -> Formula:
        """The formula of the gradient that a loss sends to its input."""
        assert self.node is not None
        return self.rule(self.node.wanted[0], None)

    @property
    def grad(self) -> Array | None:
        return None if self.node is None or self.node.grad is None else array_of(self.node.grad)

    @functools.cached_property
    def formula(self) -> Formula:
        """How the value was computed."""
        assert self.node is not None
        if isinstance(self.node.op, Unrepeatable):  # to trace a formula is to run it
            parts = tuple(map(name, self._names))
            return written(Expression("call", parts, self.op, value=self.value))
        tree = forward_formula(self.node, self._names)
        if self.op == "gather":
            tree = replace(tree, parts=(*tree.parts, name(self.key or "indices")))
        elif self.op == "index" and self.key:
            tree = Expression("index", (name(self._names[0]), name(self.key)), value=self.value)
        elif self.op == "index" and self.function and any(p.label == "…" for p in tree.walk()):
            tree = Expression("call", (name(self._names[0]),), self.function, value=self.value)
        return written(tree)

    def rule(self, position: int, upstream: Formula | None, g: Array | None = None) -> Formula:
        """What goes back to one argument. With no `upstream`, the gradient that arrived is 1."""
        assert self.node is not None
        symbol = upstream.tree if upstream else None
        if isinstance(self.node.op, Unrepeatable):
            value = None if g is None else recalled(self.node, g)[position]
            return written(Expression("call", (symbol or ONE,), f"{self.op}_backward", value=value))
        tree = backward_formula(self.node, position, self._names, self.name, symbol, g)
        return written(self._with_key(tree) if self.key else tree)

    def _with_key(self, tree: Expression) -> Expression:
        """Put the user's own index into a rule's formula, which has only the index's numbers."""
        if tree.label.startswith("at ["):
            is_gather = self.op == "gather"
            label = tree.label.replace("indices", self.key) if is_gather else f"at [{self.key}]"
            return replace(tree, label=label)
        return replace(tree, parts=tuple(map(self._with_key, tree.parts)))

    @functools.cached_property
    def _names(self) -> list[str]:
        count = len(self.node.args) if self.node else 0
        return [self.sources[i].name if i in self.sources else "" for i in range(count)]
