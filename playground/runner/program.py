"""The student's text as code that can pause, and its errors as messages."""

import ast
import linecache
import traceback

from tinygrad_ce import alias_torch
from tinygrad_ce.engine.dtypes import Default
from tinygrad_ce.teach.graph.source import forget_sources

from .pausing import Pausable

FILE = "program.py"
HINTS: dict[type[BaseException], str] = {
    EOFError: "The playground has no keyboard for input(). Write the value in the program.",
    MemoryError: "This is too large for the playground. Use fewer units, layers or points.",
    SystemExit: "The program ended itself here, with sys.exit().",
}
INSTEAD = {
    "matplotlib": "Delete the plotting lines, or draw with tinygrad_ce.teach.plot.",
    "sklearn": 'For data, use x, y = toy("moons"), after: from tinygrad_ce.teach.toys import toy',
}
# NumPy's words for a size that does not fit in 32 bits.
TOO_LARGE = "array is too big", "Maximum allowed", "iterator is too large"
_DEFAULTS = {name: value for name, value in vars(Default).items() if name[0] != "_"}


def prepared(text: str) -> Pausable:
    """Compile a program, and undo the settings that the one before it made."""
    lines = [f"{line}\n" for line in text.split("\n")]
    linecache.cache[FILE] = len(text), None, lines, FILE
    forget_sources()
    compile(text, FILE, "exec", dont_inherit=True)  # an `await` of its own is an error, as at home
    tree = ast.parse(text, FILE)
    for name, value in _DEFAULTS.items():
        setattr(Default, name, value)
    names = [x.name for x in ast.walk(tree) if isinstance(x, ast.alias)]
    names += [x.module or "" for x in ast.walk(tree) if isinstance(x, ast.ImportFrom)]
    if any(name.partition(".")[0] == "torch" for name in names):
        alias_torch()
        Default.typed_floats_follow = True
    for statement in tree.body:  # its value shows, as that of a cell's last line does
        if isinstance(statement, ast.Expr):
            show = ast.copy_location(ast.Name("__show__", ast.Load()), statement)
            statement.value = ast.copy_location(ast.Call(show, [statement.value], []), statement)
    return Pausable(text, tree, FILE)


def described(error: BaseException) -> dict[str, object]:
    """The message, the line and the student's own part of the traceback."""
    frames = [x for x in traceback.extract_tb(error.__traceback__) if x.filename == FILE]
    line, text = frames[-1].lineno if frames else None, str(error)
    if isinstance(error, SyntaxError) and error.filename == FILE:
        line, text = error.lineno, error.msg
    if isinstance(error, ValueError) and text.startswith(TOO_LARGE):
        error = MemoryError()
    name = "MemoryError" if isinstance(error, MemoryError) else type(error).__name__
    hint = next((hint for kind, hint in HINTS.items() if isinstance(error, kind)), "")
    if isinstance(error, ModuleNotFoundError):
        text = text.partition("\n")[0]  # Pyodide goes on to suggest a download
        advice = INSTEAD.get((error.name or "").partition(".")[0], "Run this one at home.")
        hint = f"The playground has only NumPy and the core of tinygrad_ce. {advice}"
    message = f"{name}: {text[:2000]}".removesuffix(": ")
    return {
        "message": f"{message.removesuffix('.')}. {hint}" if hint else message,
        "line": line,
        "traceback": "".join(traceback.format_list(frames[-20:])),
    }
