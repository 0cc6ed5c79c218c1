"""Runs the cells of a lesson, which share their variables as in a notebook.

A cell's id is "VISIT/NAME", and a new VISIT starts with no variables. Each reply is
`cell {id, …}`, with one of:

    text       more of what the cell printed
    picture    {svg} or {html}
    end        the last reply: {}, {verdict: "right" | "wrong" | "unanswered"},
               {home: why a browser cannot run it} or {error: {message, line | null, place}}
"""

import ast
import builtins
import contextlib
import functools
import io
import linecache
import symtable
import sys
import time
import traceback
import types
from collections.abc import Callable, Iterator
from typing import Any

from tinygrad_ce.engine import mode
from tinygrad_ce.teach.graph.source import forget_sources

from . import rich
from .program import described, prepared

MAX_TEXT, MAX_PICTURES = 30_000, 40
FREE_WRITES, PAUSE = 500, 0.1  # after so many writes, text is sent every so many seconds
AT_HOME = "To run it on your computer or in Colab, press “Download notebook” at the lesson's end."


class CellOutput(io.TextIOBase):
    """Sends text as it is printed, but never so much that the page cannot answer Stop."""

    def __init__(self, send: Callable[..., None]) -> None:
        self.send, self.text = send, ""
        self.writes, self.pictures, self.due = 0, 0, 0.0

    def write(self, text: str) -> int:
        self.text += text
        self.writes += 1
        if self.writes < FREE_WRITES or time.monotonic() > self.due:
            self.send_text()
        return len(text)

    def send_text(self) -> None:
        if self.text:
            self.send(text=self.text[-MAX_TEXT:])
        self.text, self.due = "", time.monotonic() + PAUSE

    def show(self, picture: rich.Picture) -> None:
        self.pictures += 1
        if self.pictures > MAX_PICTURES:
            raise RuntimeError(f"A cell can show {MAX_PICTURES} pictures. Show fewer.")
        self.send_text()
        self.send(picture=picture)


class Notebook:
    def __init__(self, send: Callable[..., None]) -> None:
        self.send = send
        self.visit: str | None = None

    def _reset(self) -> None:
        prepared("")  # undoes the settings that the last lesson made
        mode.grad_enabled, mode.observers = True, ()
        self.main = types.ModuleType("__main__")
        self.cells: set[str] = set()
        self.at_home: dict[str, str] = {}  # a name that was never set, and the package it needed

    def run(self, id: str, code: str) -> None:
        visit, _, name = id.partition("/")
        if visit != self.visit:
            self.visit = visit
            self._reset()
        self.cells.add(name)
        output = CellOutput(functools.partial(self.send, type="cell", id=id))
        with (
            contextlib.redirect_stdout(output),
            contextlib.redirect_stderr(output),
            replaced(vars(sys), "stdin", io.StringIO()),
            replaced(sys.modules, "__main__", self.main),
            rich.showing(output.show),
        ):
            end = self._end_of(name, code)
        output.send_text()
        output.send(end=end)

    def _end_of(self, name: str, code: str) -> dict[str, object]:
        stored: set[str] = set()
        try:
            stored = names_set_in(code, name)
            linecache.cache[name] = len(code), None, [f"{x}\n" for x in code.split("\n")], name
            forget_sources()
            execute(ast.parse(code, name), name, vars(self.main))
            verdict = vars(self.main).get("verdict") if "verdict" in stored else None
            return {} if verdict is None else {"verdict": mark_of(verdict)}
        except BaseException as error:
            if package := self._missing_package(error):
                self.at_home |= dict.fromkeys(stored, package)
                why = f"It needs {package}, which this page does not have."
                if isinstance(error, NameError):
                    why = f"It uses {error.name}, from a cell that needs {package}."
                return {"home": f"This cell is for home. {why} {AT_HOME}"}
            return {"error": self._described(error, name)}

    def _missing_package(self, error: BaseException) -> str | None:
        if isinstance(error, ModuleNotFoundError):
            package = (error.name or "a package").partition(".")[0]
            return None if package in sys.modules else package  # a wrong name inside one of ours
        return self.at_home.get(error.name or "") if isinstance(error, NameError) else None

    def _described(self, error: BaseException, name: str) -> dict[str, object]:
        frames = traceback.extract_tb(error.__traceback__)
        places = [(x.filename, x.lineno) for x in frames if x.filename in self.cells]
        if isinstance(error, SyntaxError) and error.filename == name:
            places, message = [(name, error.lineno)], f"{type(error).__name__}: {error.msg}"
            if error.msg == "invalid decimal literal":
                message += ". Write a product with a star: 2 * a, and not 2a."
        elif isinstance(error, ModuleNotFoundError):
            message = f"ModuleNotFoundError: No module named {error.name!r}"
        else:
            message = str(described(error)["message"])
        return {
            "message": message,
            "line": next((line for cell, line in reversed(places) if cell == name), None),
            "place": "{}, line {}: ".format(*places[-1]) if places else "",
        }


@contextlib.contextmanager
def replaced(names: dict[str, Any], name: str, value: object) -> Iterator[None]:
    before, names[name] = names[name], value
    try:
        yield
    finally:
        names[name] = before


def names_set_in(code: str, name: str) -> set[str]:
    table = symtable.symtable(code, name, "exec")
    return {x.get_name() for x in table.get_symbols() if x.is_assigned() or x.is_imported()}


def execute(tree: ast.Module, name: str, namespace: dict[str, Any]) -> None:
    """Run a cell, and display the value of an expression that ends it."""
    last = tree.body.pop() if tree.body and isinstance(tree.body[-1], ast.Expr) else None
    exec(compile(tree, name, "exec", dont_inherit=True), namespace)
    if isinstance(last, ast.Expr):
        value = eval(
            compile(ast.Expression(last.value), name, "eval", dont_inherit=True), namespace
        )
        if value is not None:
            vars(builtins)["display"](value)


def mark_of(verdict: object) -> str:
    """Of one verdict, or of a report that holds several."""
    parts = getattr(verdict, "verdicts", {None: verdict}).values()
    is_blank = all(getattr(part, "mistake", None) == "unanswered" for part in parts)
    return "right" if verdict else "unanswered" if is_blank else "wrong"
