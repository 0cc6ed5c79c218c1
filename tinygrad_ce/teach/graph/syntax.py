"""The expression in the user's source that made a node, and the names in and around it.

Python keeps the line and columns of each instruction. They lead to a node of the syntax tree.
"""

import ast
import collections
import dis
import functools
import itertools
from collections.abc import Set
from dataclasses import dataclass, field
from types import CodeType
from typing import Any

from ...engine.tools import Position
from .source import source_at, text_of, tree_of

# These instructions compute an expression. Others only have the columns of one: in
# `for row in X[ix]`, the loop takes rows at the columns of X[ix], but not with the index ix.
_COMPUTING = ("CALL", "PRECALL", "BINARY", "UNARY", "COMPARE", "LOAD_ATTR", "SEND")
_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Module)
LOOPS = (ast.For, ast.While, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
MAX_NAME = 32  # characters of an expression that serves as a name


@dataclass(frozen=True)
class Snippet:
    """One expression of the user's code. It is empty if Python kept no source.

    >>> x = tg.ones(2, requires_grad=True)
    >>> y = 1 + x.exp()
    >>> snippet = snippet_at(y.grad_fn.inputs[1].position)
    >>> snippet.text, snippet.callee, ast.unparse(snippet.statement)
    ('x.exp()', 'exp', 'y = 1 + x.exp()')
    """

    node: ast.AST | None = None  # an expression, or a statement such as `total += x`
    statement: ast.stmt | None = None  # the innermost one around it
    target: str = ""  # the variable that it is assigned to
    unpacked: list[str] = field(default_factory=list)  # the h and c of `h, c = cell(x)`
    returned: Set[str] = frozenset()  # the variables that its function returns

    @functools.cached_property
    def text(self) -> str:
        return ast.unparse(self.node) if self.node else ""

    @functools.cached_property
    def name(self) -> str:
        """The expression as a name: "(h @ W)" or "log(p)". Long operands are left out."""
        if not isinstance(self.node, ast.expr):
            return ""
        text = self.text
        parts = [part for part in (self.owner, *operands_of(self.node)) if part]
        for part in sorted(map(ast.unparse, parts), key=len, reverse=True):
            text = text.replace(part, "…", 1) if len(text) > MAX_NAME else text
        is_bracketed = isinstance(self.node, ast.Call | ast.Subscript | ast.Attribute)
        return "" if len(text) > MAX_NAME else text if is_bracketed else f"({text})"

    @property
    def is_returned(self) -> bool:
        return isinstance(self.statement, ast.Return) and self.statement.value is self.node

    @property
    def owner(self) -> ast.expr | None:
        """The x of `x.sum()` and of `x.T`."""
        named = self.node.func if isinstance(self.node, ast.Call) else self.node
        return named.value if isinstance(named, ast.Attribute) else None

    @property
    def callee(self) -> str:
        """The "sum" of `x.sum()` and of `sum(x)`, or "" if this is not a call."""
        return last_name(self.node.func) if isinstance(self.node, ast.Call) else ""


def instruction_at(position: Position) -> tuple[tuple[Any, ...], bool]:
    """Its lines and columns, and whether it computes. An offset may shift as Python warms up."""
    code, offset = position
    spans, opcodes = _instructions(code)
    opcode = opcodes[: offset // 2 + 1].rstrip(b"\0")[-1]  # zeros pad an instruction
    return spans[offset // 2], dis.opname[opcode].startswith(_COMPUTING)


def blocks_around(position: Position) -> list[ast.AST]:
    """The loops and the simple statement of one function around an instruction, outermost first."""
    (line, end_line, column, end_column), is_computing = instruction_at(position)
    if (source := source_at(position)) is None or column is None:
        return []

    def holds(node: Any) -> bool:
        starts_before = (node.lineno, node.col_offset) <= (line, column)
        return starts_before and (end_line, end_column) <= (node.end_lineno, node.end_col_offset)

    found: list[ast.AST] = []
    for node in filter(holds, _indexed("\n".join(source.lines)).blocks):
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            found = []
        elif isinstance(node, ast.For) and is_computing and holds(node.iter):
            continue  # that runs once, before the loop
        elif isinstance(node, LOOPS) or not hasattr(node, "body"):
            found.append(node)
    return found


def snippet_at(position: Position) -> Snippet:
    """The expression that was running. It is empty if its line has changed since then."""
    (line, end_line, column, end_column), is_computing = instruction_at(position)
    source = source_at(position)
    if source is None or column is None or not is_computing:
        return Snippet()
    file = _indexed("\n".join(source.lines))
    # A call that is chained over several lines starts at its method's name, so go by the end.
    ending_there = reversed(file.by_end[end_line, end_column])  # the innermost first
    node = next((n for n in ending_there if (n.lineno, n.col_offset) <= (line, column)), None)
    if node is None:
        return Snippet()
    target, statement = file.target_of(node), file.around(node, ast.stmt)
    assert isinstance(statement, ast.stmt)
    unpacked = [*map(_assigned_name, items_of(target))]
    returned = file.returned[file.around(node, *_SCOPES)]
    return Snippet(node, statement, _assigned_name(target), unpacked, returned)


def loop_variables(code: CodeType) -> set[str]:
    """The variables of the `for` statements in a function, a script or a cell."""
    lines = {line for _, _, line in code.co_lines()}
    loops = (node for node in _indexed(text_of(code)).blocks if isinstance(node, ast.For))
    targets = (loop.target for loop in loops if loop.lineno in lines)
    return {variable(part) for target in targets for part in ast.walk(target)}


@functools.lru_cache(1024)
def variable(node: ast.AST | None) -> str:
    """The text of an expression that can name a tensor, such as x, self.W or X[ix], or else ""."""
    match node:
        case ast.Name(name):
            return name
        case ast.Attribute(owner) | ast.Subscript(owner) if variable(owner):
            computed = ast.Call | ast.BinOp | ast.Compare | ast.List | ast.ListComp
            is_plain = not any(isinstance(part, computed) for part in ast.walk(node))
            return ast.unparse(node) if is_plain else ""
    return ""


def last_name(node: ast.AST | None) -> str:
    """The "F" of `F`, and the "functional" of `nn.functional`."""
    return node.attr if isinstance(node, ast.Attribute) else variable(node)


def items_of(node: ast.AST | None) -> list[ast.expr]:
    return node.elts if isinstance(node, ast.Tuple | ast.List) else []


def operands_of(node: ast.AST | None) -> list[ast.expr]:
    """What an operator works on, or a call's positional arguments up to any `*args`."""
    match node:
        case ast.BinOp(left, _, right) | ast.AugAssign(left, _, right):
            return [left, right]
        case ast.UnaryOp(_, operand) | ast.Subscript(operand):
            return [operand]
        case ast.Call(_, args):
            return [*itertools.takewhile(lambda arg: not isinstance(arg, ast.Starred), args)]
        case ast.IfExp(_, first, second):
            return [first, second]
    return items_of(node)


def _assigned_name(target: ast.AST | None) -> str:
    """Assigning to `_`, `x[0]` or `w.data` gives a tensor no name."""
    name = variable(target)
    return "" if name == "_" or "[" in name or name.endswith((".data", ".grad")) else name


class _FileIndex:
    """The syntax tree of a file or a cell, with tables for finding things in it."""

    def __init__(self, text: str) -> None:
        self.parents: dict[ast.AST, ast.AST] = {}
        self.by_end: dict[object, list[ast.expr | ast.AugAssign]] = collections.defaultdict(list)
        self.returned: dict[ast.AST, set[str]] = collections.defaultdict(set)  # by function
        self.blocks: list[ast.AST] = []  # statements and comprehensions, outer ones first
        for node in ast.walk(tree_of(text)):
            self.parents |= dict.fromkeys(ast.iter_child_nodes(node), node)
            if isinstance(node, (ast.stmt, *LOOPS)):
                self.blocks.append(node)
            if isinstance(node, ast.expr | ast.AugAssign):
                self.by_end[node.end_lineno, node.end_col_offset].append(node)
            elif isinstance(node, ast.Return):
                names = map(variable, [node.value, *operands_of(node.value)])
                self.returned[self.around(node, *_SCOPES)].update(names)

    def around(self, node: ast.AST, *kinds: type) -> ast.AST:
        while not isinstance(node, kinds):
            node = self.parents[node]
        return node

    def target_of(self, node: ast.expr | ast.AugAssign) -> ast.expr | None:
        """What the value of an expression is assigned to."""
        if isinstance(node, ast.AugAssign):
            return node.target
        match parent := self.parents[node]:
            case ast.Assign([target, *_]) | ast.AnnAssign(target) | ast.NamedExpr(target):
                return target if node is parent.value else None
            case ast.IfExp(condition) if node is not condition:
                return self.target_of(parent)
            case ast.Tuple(values) | ast.List(values):  # c, d = a + b, a * b
                targets = items_of(self.target_of(parent))
                return targets[values.index(node)] if len(targets) == len(values) else None
        return None


_indexed = functools.lru_cache(16)(_FileIndex)


@functools.lru_cache(64)
def _instructions(code: CodeType) -> tuple[list[tuple[Any, ...]], bytes]:
    """The span and the opcode of every two bytes."""
    return list(code.co_positions()), code.co_code[::2]
