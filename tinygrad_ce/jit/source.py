"""Writing recorded calls as a Python function, which reads like backpropagation done by hand."""

import collections
import keyword
import math
import operator
import re
from collections.abc import Collection
from typing import Any

import numpy as np

from ..engine.tools import leaves
from ..tracing.tape import Call, Function
from ..tracing.traced import OPERATORS
from .buffers import Buffers
from .recorder import EFFECTS, VIEWS, ZERO_UNLESS, expect

MAX_INLINE = 60  # characters of an expression that is written inside another
LARGE = 2**15  # bytes. Such an array is overwritten or freed early, while it is still in the cache.
HUGE = 2**18  # bytes. It is freed at once, and not with the others at the end of its section.
SIGNS = {
    function: sign
    for name, (ufunc, sign) in OPERATORS.items()
    for function in (ufunc, getattr(operator, f"__{name}__"))
    if sign != "abs"
}
_PRECEDENCE = {"**": 6, "*": 4, "/": 4, "//": 4, "%": 4, "@": 4, "+": 3, "-": 3}  # the others: 1
_METHODS = (np.reshape, np.ravel, np.astype, np.transpose, np.dot, np.clip, np.generic.item)
_AUGMENTED = (np.add, np.subtract, np.multiply, np.divide)
_REDUCTIONS = {np.sum: np.add, np.prod: np.multiply, np.max: np.maximum, np.min: np.minimum}
_REDUCES = [ufunc.reduce for ufunc in _REDUCTIONS.values()]
ATOM, UNARY = 9, 5


class Program:
    """`step(*inputs)` returns the outputs, or None if a check fails. It may overwrite `owned`."""

    def __init__(self, calls: list[Call], outputs: Collection[Call], owned: set[Call]) -> None:
        self.inputs = [call for call in calls if call.function is None]
        live = set(outputs)  # the calls that an output, a check or a random stream depends on
        for call in reversed(calls):
            if call in live or call.function in (expect, *EFFECTS):
                live.update([call, *call.sources])
        self.calls = [call for call in calls if call in live and call.function is not None]
        self.outputs, self.owned = list(outputs), owned
        self.users: dict[Call, list[Call]] = collections.defaultdict(list)
        for call in self.calls:
            for source in call.sources:
                self.users[source].append(call)

    def built(self) -> tuple[Function, str]:
        """The function, and its text. A small product runs as `.dot`, but reads better as `@`."""
        writer = _Writer(self)
        exec(compile(writer.text, "<tg.jit>", "exec"), writer.namespace)
        shown = _Writer(self, is_shown=True) if ".dot(" in writer.text else writer
        return writer.namespace.pop("step"), shown.text


class _Writer:
    def __init__(self, program: Program, is_shown: bool = False) -> None:
        self.program, self.namespace, self.is_shown = program, dict[str, Any](np=np), is_shown
        self.taken = collections.Counter(["np", "step", "slice", "float", *keyword.kwlist])
        self.helpers: dict[int, str] = {}
        self.inlined: set[Call] = set()  # written inside another line
        self.held: dict[Call, list[str]] = {}  # each large array that variables still hold
        self.buffers = Buffers(program.calls, program.outputs)
        self.written = {call: (self._new_name(call.name), ATOM) for call in program.inputs}
        self.order = {call: i for i, call in enumerate(program.calls)}
        checks = (i for call, i in self.order.items() if call.function is expect)
        self.last_check = max(checks, default=-1)
        self.owned = set(program.owned)
        parameters = ", ".join(self.written[call][0] for call in program.inputs)
        body, note, last = list[str](), None, -1
        for call in program.calls:
            if line := self._statement(call):
                if call.note != note and (call.note or note):
                    body += self._freed(last, 0)
                    body += ["", f"# {_one_line(call.note) or 'checks, or the update'}"]
                note, last = call.note, self.order[call]
                body += [line, *self._freed(last, HUGE)]
        results = "".join(f"{self.written[call][0]}, " for call in program.outputs)
        lines = [f"def step({parameters}):", *body, "", f"return ({results.rstrip()})"]
        given = [f"# {name} is {_description(value)}" for name, value in self.namespace.items()][1:]
        text = "\n    ".join(lines).replace("\n    \n", "\n\n")
        self.text = "\n".join(["import numpy as np", *given, "", "", text, ""])

    def _new_name(self, hint: str | None) -> str:
        stem = (hint or "t").replace("Σ", "sum_").replace("ŷ", "y_hat")
        stem = re.sub(r"\W+", "_", stem, flags=re.A).strip("_")[:30] or "t"
        stem = re.sub(r"^(d_|)(\d+)_([^_]+)", r"\1\3_\2", stem)  # 0.bias becomes bias_0
        stem = f"t{stem}" if stem[0].isdigit() else stem
        name = stem
        while self.taken[name]:
            self.taken[stem] += 1
            name = f"{stem}{self.taken[stem]}"
        self.taken[name] = 1
        return name

    def _statement(self, call: Call) -> str | None:
        """The line for a call, or None if it is written inside the line of its one user."""
        if call.function is expect:
            value, recorded = call.args
            if isinstance(recorded, bool):
                return f"if {'not ' * recorded}{self._text(value)}: return None"
            return f"if {self._text(value, 2)} != {self._text(recorded)}: return None"
        if line := self._in_place(call):
            return line
        if line := self._overwriting(call):
            return line
        text, _ = self.written[call] = self._expression(call)
        users = self.program.users[call]
        is_named = call.name or call.hint or call in self.program.outputs
        # A random draw, or a read of an array that will be overwritten, must keep its position.
        is_pinned = call.function in EFFECTS or any(
            source in self.owned and source not in self.program.outputs for source in call.sources
        )
        can_inline = len(users) == 1 and not is_named and not is_pinned
        if can_inline and _is_large(call):  # out= needs a name
            can_inline = call not in dict(self.buffers.could_hold(users[0]))
        if can_inline and users[0].note == call.note and len(text) <= MAX_INLINE:
            self.inlined.add(call)
            return None
        if call.value is None:
            return text
        return f"{self._variable(call, [])} = {text}"

    def _variable(self, call: Call, aliases: list[str], name: str = "") -> str:
        """The variable for a call. `aliases` are the variables that already hold its array."""
        name = name or self._new_name(call.name or call.hint)
        self.written[call] = name, ATOM
        if _is_large(call) and call not in self.program.outputs:
            self.held[call] = [*dict.fromkeys([*aliases, name])]
        return name

    def _freed(self, line: int, min_bytes: int) -> list[str]:
        """`del` for the arrays of at least this size that are not read after this line."""
        done = [
            held
            for held in self.held
            if held.value.nbytes >= min_bytes and self._last_line(held) <= line
        ]
        names = [name for held in done for name in self.held.pop(held)]
        return [f"del {', '.join(names)}"] if done else []

    def _overwriting(self, call: Call) -> str | None:
        """`t += bias` or `np.exp(t, out=t)`, if `t` is large and no later line reads its memory."""
        for operand, aliases in self.buffers.could_hold(call) if _is_large(call) else ():
            used = (alias for alias in aliases if self.program.users[alias])
            if operand not in self.held or max(map(self._last_line, used)) > self.order[call]:
                continue
            target, args = self._text(operand), list(map(self._text, call.args))
            keeps_name = not call.name and call.hint in (None, operand.hint)
            if call.function in _AUGMENTED and args[0] == target and keeps_name:
                self._variable(call, self.held.pop(operand), target)
                return f"{target} {SIGNS[call.function]}= {args[1]}"
            name = self._variable(call, self.held.pop(operand))
            return f"{name} = {self._text(call.function)}({', '.join(args)}, out={target})"
        return None

    def _last_line(self, call: Call) -> float:
        users = self.program.users[call]  # an inlined one runs in the line of its own user
        lines = (self._last_line(u) if u in self.inlined else self.order[u] for u in users)
        return max(lines, default=math.inf)

    def _in_place(self, call: Call) -> str | None:
        """`mean *= 0.9`, for an array that the replay owns, after the last check."""
        target = call.args[0] if call.function in _AUGMENTED else None
        if not isinstance(target, Call) or target not in self.owned:
            return None
        fits = (target.value.shape, target.value.dtype) == (call.value.shape, call.value.dtype)
        users = self.program.users[target]
        is_kept = target in self.program.outputs or any(user.function in VIEWS for user in users)
        if not fits or is_kept or users[-1] is not call or self.order[call] < self.last_check:
            return None
        self.written[call] = self.written[target]
        self.owned.add(call)
        return f"{self._text(target)} {SIGNS[call.function]}= {self._text(call.args[1])}"

    def _expression(self, call: Call) -> tuple[str, int]:
        function, args, options = call.function, call.args, call.options
        if self.is_shown and function is np.dot and _are_matrices(args):
            function = np.matmul
        # On NumPy's scalars an operator and its ufunc agree, but not on two of Python's.
        is_numpy = any(hasattr(getattr(arg, "value", arg), "dtype") for arg in args)
        if function in SIGNS and not options and (is_numpy or not isinstance(function, np.ufunc)):
            sign = SIGNS[function]
            if len(args) == 1:
                return sign + self._text(args[0], UNARY + 1), UNARY
            precedence = _PRECEDENCE.get(sign, 1)
            left = self._text(args[0], precedence + (precedence in (1, 6)))
            return f"{left} {sign} {self._text(args[1], precedence + 1)}", precedence
        if function is operator.getitem:
            key = args[1] if isinstance(args[1], tuple) and args[1] else None
            inside = ", ".join(map(self._index, key or args[1:])) + "," * (len(key or ()) == 1)
            return f"{self._text(args[0], ATOM)}[{inside}]", ATOM
        if function is np.transpose and len(args) == 1 and not options:
            return f"{self._text(args[0], ATOM)}.T", ATOM
        if (
            function is ZERO_UNLESS and call.value.size <= 2000
        ):  # np.where is faster on small arrays
            function, args = np.where, (args[1], args[0], 0)
        is_only_checked = all(user.function is expect for user in self.program.users[call])
        if function is np.any and len(args) == 1 and not options and is_only_checked:
            function = np.any if call in self.program.outputs else np.count_nonzero
        if function in _REDUCTIONS and len(args) == 1:  # this skips a slow Python wrapper
            function, options = _REDUCTIONS[function].reduce, {"axis": None, **options}
        if options.get("keepdims") is False and function in _REDUCES:  # the default
            options = {key: value for key, value in options.items() if key != "keepdims"}
        parts = [*map(self._text, args), *(f"{key}={self._text(v)}" for key, v in options.items())]
        if function in _METHODS and isinstance(args[0], Call) and is_numpy and not options:
            return f"{self._text(args[0], ATOM)}.{function.__name__}({', '.join(parts[1:])})", ATOM
        return f"{self._text(function)}({', '.join(parts)})", ATOM

    def _index(self, part: object) -> str:
        if not isinstance(part, slice):
            return "..." if part is ... else self._text(part)
        bounds = [part.start, part.stop] + ([] if part.step is None else [part.step])
        return ":".join("" if bound is None else self._text(bound) for bound in bounds)

    def _text(self, value: Any, precedence: int = 0) -> str:
        """The text for an argument, in brackets if its own precedence is below `precedence`."""
        if isinstance(value, Call):
            text, own = self.written[value]
            return text if own >= precedence else f"({text})"
        if value is None or value is ... or type(value) in (bool, int, float, str):
            text = literal(value)
            return f"({text})" if text[0] == "-" and precedence > UNARY else text
        if type(value) is slice:
            return f"slice{self._text((value.start, value.stop, value.step))}"
        if type(value) in (tuple, list) or (isinstance(value, tuple) and any(leaves(value, Call))):
            comma = "," if len(value) == 1 and type(value) is tuple else ""
            items = ", ".join(map(self._text, value)) + comma
            maker = "" if type(value) in (tuple, list) else self._text(type(value))
            return f"[{items}]" if type(value) is list else f"{maker}({items})"
        if type(value) is dict:
            return f"{{{', '.join(f'{self._text(k)}: {self._text(v)}' for k, v in value.items())}}}"
        if isinstance(owner := getattr(value, "__self__", None), np.ufunc):
            return f"{self._text(owner)}.{value.__name__}"
        name = value.name if isinstance(value, np.dtype) else getattr(value, "__name__", "constant")
        if isinstance(value, np.dtype) or vars(np).get(name) is value:
            return f"np.{name}"
        if id(value) not in self.helpers:
            self.namespace[self.helpers.setdefault(id(value), self._new_name(name))] = value
        return self.helpers[id(value)]


def _is_large(call: Call) -> bool:
    return getattr(call.value, "nbytes", 0) >= LARGE


def _are_matrices(args: tuple[Any, ...]) -> bool:
    return all(np.ndim(getattr(arg, "value", arg)) == 2 for arg in args)


def literal(value: object) -> str:
    """Source for a Python constant. `repr` alone fails for infinities and NaN."""
    return re.sub(r"^(-?)(inf|nan)$", r"\1np.\2", repr(value))


def _one_line(text: str) -> str:
    """The text with no line breaks, so that it cannot end its comment and become code."""
    return "".join(sign if sign.isprintable() else " " for sign in text)


def _description(value: object) -> str:
    if callable(value):
        summary = (value.__doc__ or "a function").strip().partition("\n")[0]
        return _one_line(summary.replace("`", ""))
    if isinstance(value, np.ndarray) and value.size >= 16:
        return f"an array of shape {value.shape}"
    return " ".join(_one_line(repr(value)).split())
