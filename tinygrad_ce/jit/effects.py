"""Effects that a replay would skip. Each is refused, with the user's line and the mend."""

import linecache
import os
import random
import sys
import time
import traceback
import types
from collections.abc import Iterator
from typing import Any, NoReturn

import numpy as np

from ..engine import mode
from ..engine.graph import PACKAGE
from ..tracing.tape import Untraceable
from .reach import Reach
from .recorder import Recorder

FOREIGN = (
    "It draws from a random generator that is not tinygrad_ce's, so every replay would get the "
    "same numbers. Use tg.rand or tg.randn, or draw outside the step and pass the numbers in."
)
ITERATOR = "It advances an iterator, and a replay would not. Call next() outside the step."
CLOCK = "It reads the clock, and a replay would not. Do that outside the step."
_CAUSES = {os.urandom: FOREIGN, input: ITERATOR, time.time: CLOCK, time.time_ns: CLOCK}
_CAUSES |= {time.perf_counter: CLOCK, time.monotonic: CLOCK}
_CHANGES = {"append", "extend", "insert", "pop", "add", "remove", "clear", "appendleft", "+="}


class Changed(Untraceable):
    """A container outside the step has grown or shrunk."""

    def __init__(self, what: str, name: str | None = None) -> None:
        super().__init__(
            f"It changes the contents of {what}, and a replay would not. "
            "Return the value, and store it outside the step."
        )
        self.name = name or what


class Tripwire:
    """Stands in for an iterator or a foreign generator, so that using it does no harm."""

    def __init__(self, recorder: Recorder, cause: str) -> None:
        self._recorder, self._cause = recorder, cause

    def _trip(self, *args: Any, **options: Any) -> NoReturn:
        self._recorder.refuse(self._cause)

    __call__ = __iter__ = __next__ = __getattr__ = _trip


def hazard(value: object) -> str | None:
    """Why `value` needs a tripwire, if it does."""
    if isinstance(value, types.MethodType | types.BuiltinMethodType | types.MethodWrapperType):
        value = value.__self__
    if isinstance(value, random.Random) or type(value).__module__.startswith("numpy.random"):
        return FOREIGN
    return ITERATOR if isinstance(value, Iterator) else None


def _global_streams() -> list[Any]:
    return [random.getstate(), *(np.asarray(part).tolist() for part in np.random.get_state())]


class Watch:
    """A `with` block around the user's function, for effects that no stand-in can see."""

    def __init__(self, recorder: Recorder, reach: Reach) -> None:
        self.recorder, self.reach = recorder, reach

    def __enter__(self) -> None:
        self.streams = _global_streams()
        self.grad_enabled = mode.grad_enabled
        self.is_profiling = sys.getprofile() is None  # a profiler that is at work stays
        if self.is_profiling:
            sys.setprofile(self._on_call)

    def __exit__(self, *error: object) -> None:
        if self.is_profiling:
            sys.setprofile(None)
        # Our own steps never draw from those, so there a change is another thread's doing.
        is_ours = all(code.co_filename.startswith(PACKAGE) for code in self.reach.users_code)
        if _global_streams() != self.streams and not (is_ours and self.reach.users_code):
            self.recorder.refusal = Untraceable(FOREIGN)
        if mode.grad_enabled != self.grad_enabled:
            raise Untraceable("It leaves gradients switched over. Use `with tg.no_grad():`.")
        if self.recorder.refusal is not None:  # even if the function caught it
            raise self.recorder.refusal

    def _on_call(self, frame: Any, event: str, function: Any) -> None:
        cause = _CAUSES.get(function) if event == "c_call" and mode.recorder else None
        # Loggers and the garbage collector's callbacks read the clock too, and do no harm.
        if cause and (cause != CLOCK or frame.f_code in self.reach.users_code):
            self.recorder.refuse(cause)

    def explained(self, error: Exception) -> Untraceable:
        """The error, with the line of the user's that caused it."""
        frames = getattr(error, "stack", None) or traceback.walk_tb(error.__traceback__)
        places = [(frame.f_code, line) for frame, line in frames]
        files = {code.co_filename for code in self.reach.users_code}
        inside = [(code.co_filename, line) for code, line in places if code.co_filename in files]
        if inside:
            file, line = inside[-1]
        else:
            name = getattr(error, "name", "random")
            file, line = self.reach.line_of(name, _CHANGES if name != "random" else set())
        text = linecache.getline(file, line).strip()
        return Untraceable(f"tg.jit cannot replay {file}:{line}, `{text}`. {error}")
