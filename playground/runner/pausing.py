"""Loops that can pause, with no threads and no help from the browser.

The program runs as a coroutine, and each pass of a loop ends with a chance to wait. A function that
has a loop, or calls one that has, is compiled a second time as a coroutine. The program's own calls
await that form. The function itself stays plain, for callers such as `Module.__call__`.
Every line and column stays as it was.
"""

import ast
import inspect
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from types import CodeType, CoroutineType, FrameType, FunctionType, MethodType
from typing import Any

from tinygrad_ce.teach.graph.syntax import LOOPS, last_name

# No `await` may stand in these, unless they are changed themselves.
_SCOPES = ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Lambda, ast.GeneratorExp
_COROUTINE = "async def f():\n try: pass\n except StopIteration: return __pausing__.stopped()"


def _own_nodes(scope: ast.AST) -> Iterator[ast.AST]:
    for node in ast.iter_child_nodes(scope):
        yield node
        if not isinstance(node, _SCOPES):
            yield from _own_nodes(node)


def _parsed(text: str, at: ast.AST) -> Any:
    statement = ast.parse(text).body[0]
    for part in ast.walk(statement):
        ast.copy_location(part, at)
    return statement


def _first_line(function: ast.FunctionDef) -> int:
    return min((node.lineno for node in function.decorator_list), default=function.lineno)


def _functions_that_loop(tree: ast.Module) -> list[ast.FunctionDef]:
    """Those with a loop, and those that call one of their names. A generator cannot await."""
    found: list[ast.FunctionDef] = []
    bodies = {x: list(_own_nodes(x)) for x in ast.walk(tree) if isinstance(x, ast.FunctionDef)}
    while True:
        names = {function.name for function in found}
        more = [
            function
            for function, nodes in bodies.items()
            if not any(isinstance(x, ast.Yield | ast.YieldFrom) for x in nodes)
            and any(isinstance(x, ast.For | ast.While) or _callee(x) in names for x in nodes)
        ]
        if more == found:
            return found
        found = more


def _callee(node: ast.AST) -> str:
    return last_name(node.func) if isinstance(node, ast.Call) else ""


class Checkpoints(ast.NodeTransformer):
    """Changes the loops and the calls of one scope, and not of the scopes inside it."""

    def __init__(self, names: set[str], function: str = "") -> None:
        self.names, self.function, self.depth = names, function, 0

    def visit(self, node: ast.AST) -> ast.AST | list[ast.AST]:
        if isinstance(node, _SCOPES):
            return node
        if isinstance(node, ast.Continue):
            return [self._checkpoint(node), node]
        if isinstance(node, ast.Call):
            return self._awaited(node)
        if not isinstance(node, ast.For | ast.While):
            return self.generic_visit(node)
        self.depth += 1
        self.generic_visit(node)
        node.body.append(self._checkpoint(node))
        self.depth -= 1
        return node

    def _checkpoint(self, at: ast.stmt) -> Any:
        targets = ast.walk(at.target) if isinstance(at, ast.For) else ()
        variables = tuple(x.id for x in targets if isinstance(x, ast.Name))
        is_due = f"__is_due__({at.lineno}, {self.depth == 1}, {variables})"
        return _parsed(f"if {is_due}: await __wait__()", at)

    def _awaited(self, call: ast.Call) -> ast.AST:
        """The call is still made from the program's frame, whatever the function is."""
        self.generic_visit(call)
        is_recursive = isinstance(call.func, ast.Name) and call.func.id == self.function
        if (
            is_recursive or _callee(call) not in self.names
        ):  # deep awaits overflow a browser's stack
            return call
        chosen = _parsed("__pausing__.form_of()", call.func).value
        chosen.args, call.func = [call.func], chosen
        awaited: ast.Call = _parsed("__pausing__.result(await __pausing__.started())", call).value
        awaited.args[0].value.args = [call]  # type: ignore[attr-defined]
        return awaited


@dataclass
class _Stopped:
    """A coroutine would turn a StopIteration into a RuntimeError, so it returns this instead."""

    error: Any


async def _ready(value: object) -> object:
    return value


class Pausable:
    """A compiled program. Its globals need `__is_due__`, `__wait__`, and this as `__pausing__`."""

    def __init__(self, text: str, tree: ast.Module, file: str) -> None:
        self.text, self.file = text, file
        self.loops = [node for node in ast.walk(tree) if isinstance(node, LOOPS)]
        self.functions = {(x.name, _first_line(x)) for x in _functions_that_loop(tree)}
        self.names = {name for name, _ in self.functions}
        self.coroutines: dict[tuple[str, int], CodeType] = {}
        Checkpoints(self.names).visit(tree)
        self.code = self._compiled(tree)

    def _compiled(self, tree: ast.Module) -> CodeType:
        flags = ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
        code: CodeType = compile(tree, self.file, "exec", flags, dont_inherit=True)
        return code

    def _coroutine(self, key: tuple[str, int]) -> CodeType:
        """It is compiled in its place in the program, so that it has the same closure."""
        tree = ast.parse(self.text)
        for parent in list(ast.walk(tree)):
            for block in (x for _, x in ast.iter_fields(parent) if isinstance(x, list)):
                for i, node in enumerate(block):
                    if isinstance(node, ast.FunctionDef) and (node.name, _first_line(node)) == key:
                        body, new = ast.Module(node.body, []), _parsed(_COROUTINE, node)
                        Checkpoints(self.names, node.name).visit(body)
                        new.body[0].body = body.body
                        vars(new).update(vars(node), body=new.body)
                        block[i] = new
        codes = [self._compiled(tree)]
        for code in codes:
            codes += [constant for constant in code.co_consts if isinstance(constant, CodeType)]
        return next(code for code in codes if (code.co_name, code.co_firstlineno) == key)

    def form_of(self, function: Any) -> Any:
        """The coroutine function that does the same, or else the function itself."""
        if type(function) is MethodType:
            return MethodType(self.form_of(function.__func__), function.__self__)
        if type(function) is not FunctionType or function.__code__.co_filename != self.file:
            return function
        if (key := (function.__code__.co_name, function.__code__.co_firstlineno)) in self.functions:
            if key not in self.coroutines:
                self.coroutines[key] = self._coroutine(key)
            plain, code = function, self.coroutines[key]
            function = FunctionType(code, plain.__globals__, closure=plain.__closure__)
            function.__defaults__, function.__kwdefaults__ = (
                plain.__defaults__,
                plain.__kwdefaults__,
            )
        return function

    def started(self, value: object) -> Any:
        is_ours = type(value) is CoroutineType and value.cr_code in self.coroutines.values()
        return value if is_ours else _ready(value)

    def stopped(self) -> _Stopped:
        return _Stopped(sys.exception())

    def result(self, value: object) -> object:
        if type(value) is _Stopped:
            raise value.error
        return value

    def frames(self) -> Iterator[FrameType]:
        """The program's calls that are running now, innermost first."""
        frame: FrameType | None = sys._getframe()
        while frame := frame and frame.f_back:
            if frame.f_code.co_filename == self.file:
                yield frame

    def is_in_a_plain_loop(self) -> bool:
        """Whether the running code is inside a loop that keeps it from every checkpoint."""
        can_wait = is_in_comprehension = False
        for frame in self.frames():
            code, line = frame.f_code, frame.f_lineno
            for loop in self.loops:
                if not code.co_firstlineno <= loop.lineno <= line <= (loop.end_lineno or 0):
                    continue
                if not isinstance(loop, ast.For | ast.While):
                    is_in_comprehension = True
                elif code.co_flags & inspect.CO_COROUTINE:
                    can_wait = True
                elif not code.co_flags & inspect.CO_GENERATOR:  # that gives way to its caller
                    return True
        return is_in_comprehension and not can_wait
