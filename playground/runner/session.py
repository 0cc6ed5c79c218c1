"""Runs one program at a time, in slices, and answers the page's messages between them."""

import contextlib
import functools
import gc
import io
import json
import sys
import time
import types
from collections.abc import Callable, Coroutine, Generator, Iterator
from typing import Any

import numpy as np

from tinygrad_ce import Tensor
from tinygrad_ce.engine import mode
from tinygrad_ce.nn import Module
from tinygrad_ce.optim import Optimizer
from tinygrad_ce.teach.watch.run import watch

from . import rich
from .display import Display, Output
from .pausing import Pausable
from .program import described, prepared

FRAME = 1 / 15  # seconds
MAX_WEIGHTS = 500_000  # A step of a larger network takes seconds in a browser.
MAX_FIRST_PASSES = 8  # If step 0 has more backward passes, their loop cannot pause.
CANNOT_PAUSE = (
    "This training loop cannot pause, so Step and Pause do nothing, and Play starts the program "
    "again. Use a for or while loop, at the top level or in a function that you call by its name."
)


class Held(BaseException):
    """Ends a program that should wait at step 0, but cannot."""


@types.coroutine
def wait() -> Generator[None, None, None]:
    yield


def _is_trained(value: object) -> bool:
    return (
        value.requires_grad if isinstance(value, Tensor) else isinstance(value, Module | Optimizer)
    )


class Session:
    """Call `receive` with each message, and `advance` for as long as `state` is "running"."""

    def __init__(self, post: Callable[[str], None]) -> None:
        self.post = post
        self.program: Coroutine[None, None, None] | None = None
        self.text = ""
        self.code: Pausable
        self._reset()

    def _reset(self) -> None:
        self.state, self.frame_due = "ended", np.inf
        self.has_overflowed = self.is_held = False
        self.pause_after: int | None = None  # a number of backward passes
        if self.program:
            with contextlib.suppress(BaseException), self._redirected():
                self.program.close()
        mode.grad_enabled, mode.observers = True, ()
        self.program, self.run, self.checked = None, watch(), set[object]()
        self.main = types.ModuleType("__main__")
        vars(self.main).update(__is_due__=self._is_due, __wait__=wait, __show__=self._show)
        self.display = Display(self.run, vars(self.main), Output(self._frame_if_late))
        gc.collect()

    def send(self, **message: object) -> None:
        self.post(json.dumps(message, allow_nan=False))

    def receive(self, text: str) -> None:
        match json.loads(text):
            case {"type": "run", "code": code} as message:
                self._start(code, 0 if message.get("paused") else None)
            case {"type": "pause"} if self.program:
                self.pause_after = -1
            case {"type": "end"} if self.state == "running":
                self._reset()
                self.send(type="state", state=self.state)
            case {"type": "resume"} if self.program:
                self._resume(None)
            case {"type": "step"} if self.program:
                self._resume(len(self.run.recorder.losses))
            case {"type": "resume"} if self.is_held:
                self._start(self.text, None)
            case {"type": "resume" | "step"}:
                self.send(type="state", state=self.state)
            case {"type": "inside", "model": model, "point": point}:
                with self._answering(type="inside"), self._looking():
                    self.send(type="inside", html=self.display.shown[model].inside(point))
            case {"type": "cell", "id": cell, "code": code}:
                self._notebook.run(cell, code)

    @functools.cached_property
    def _notebook(self) -> Any:
        from .cells import Notebook

        return Notebook(self.send)

    def _start(self, text: str, pause_after: int | None) -> None:
        self._reset()
        self.text, self.program, self.frame_due = text, self._main(text), 0
        self._resume(pause_after)

    def _resume(self, pause_after: int | None) -> None:
        self.pause_after, self.state = pause_after, "running"
        self.display.trained_at = time.monotonic()
        self.send(type="state", state="running")

    def advance(self) -> None:
        """Run until the next frame, a pause or the end."""
        assert self.program is not None
        try:
            with self._redirected():
                self.program.send(None)
        except BaseException as error:
            self.state, self.program = "paused" if self.is_held else "ended", None
            if isinstance(error, SystemExit) and not error.code:
                self.display.output.text += "The program ended itself with sys.exit().\n"
            elif not isinstance(error, StopIteration | Held):
                self.send(type="error", **described(error))
        self._frame()
        if self.state != "running":
            self.send(type="state", state=self.state)

    async def _main(self, text: str) -> None:
        self.code = vars(self.main)["__pausing__"] = prepared(text)
        with self.run, mode.observed_by(self._observe):
            if loops := eval(
                self.code.code, vars(self.main)
            ):  # a coroutine, if it has a checkpoint
                await loops

    def _is_due(self, line: int, is_outermost: bool, variables: tuple[str, ...]) -> bool:
        self.display.line = line
        if (
            self.pause_after is not None
            and (passes := len(self.run.recorder.losses)) > self.pause_after
        ):
            # A loop may go over several models, which should all be at the same step.
            steps = tracks[-1].steps if (tracks := self.display.tracks()) else None
            if not steps or (len(steps) > 1 and steps[-1] == passes - 1):
                self.state = "paused"
            elif is_outermost or len(steps) == 1:
                frame = sys._getframe(1)
                values = [frame.f_locals.get(name) for name in variables]
                self.state = "running" if any(map(_is_trained, values)) else "paused"
        return self.state != "running" or time.monotonic() >= self.frame_due

    def _observe(self, event: str, subject: Any) -> None:
        if event == "backward":
            if not (self.has_overflowed or np.isfinite(self.run.recorder.losses[-1:]).all()):
                self.has_overflowed, self.pause_after = True, -1
            with self._looking(), contextlib.suppress(Exception):  # the next frame reports it
                self.display.on_backward(self._variables)
            if self.pause_after == 0:
                self._hold_if_it_cannot_pause()
            self._frame_if_late()
        elif event == "module" and id(subject[0]) not in self.checked:
            self.checked.add(id(subject[0]))
            if (count := sum(x.numel() for x in subject[0].parameters())) > MAX_WEIGHTS:
                raise MemoryError(f"The model has {count:,} weights, of at most {MAX_WEIGHTS:,}")

    def _hold_if_it_cannot_pause(self) -> None:
        if self.code.is_in_a_plain_loop() or len(self.run.recorder.losses) > MAX_FIRST_PASSES:
            self.is_held = True
            raise Held

    def _variables(self) -> dict[str, object]:
        """The tensors and models of the running functions. An outer function's names win."""
        frames = [x for x in self.code.frames() if x.f_code.co_name != "<module>"]
        pairs = (pair for frame in frames for pair in frame.f_locals.items())
        return {name: x for name, x in pairs if issubclass(type(x), Tensor | Module)}

    def _show(self, value: object) -> None:
        if picture := rich.shown(value):
            self.display.add_picture(picture)

    def _frame_if_late(self) -> None:
        """Some loops reach no checkpoint."""
        if time.monotonic() > self.frame_due + FRAME / 4:
            self._frame()

    def _frame(self) -> None:
        start, self.frame_due = time.monotonic(), np.inf
        pictures = self.display.new_pictures()
        try:
            with self._looking():
                frame = self.display.frame(self.state)
            if self.is_held:
                frame["findings"] = [{"title": "cannot pause", "text": CANNOT_PAUSE, "line": None}]
            self.send(**frame, pictures=pictures)
        except Exception as error:  # the program is not at fault, so it goes on
            failure = {"title": "no picture", "text": described(error)["message"], "line": None}
            output = self.display.output.text
            self.send(type="frame", models=[], findings=[failure], output=output, pictures=pictures)
        # The findings can take a second, but are rare. So they do not put off the next frame.
        start += self.display.findings_took
        self.frame_due = start + max(FRAME, 3 * (time.monotonic() - start))

    @contextlib.contextmanager
    def _looking(self) -> Iterator[None]:
        with mode.set("observers", ()), mode.set("grad_enabled", True), np.errstate(all="ignore"):
            yield

    @contextlib.contextmanager
    def _answering(self, **reply: object) -> Iterator[None]:
        try:
            yield
        except IndexError:
            self.send(**reply, message="That point is not in the picture. Choose another.")
        except Exception as error:
            self.send(**reply, message=str(error) or type(error).__name__)

    @contextlib.contextmanager
    def _redirected(self) -> Iterator[None]:
        before = sys.stdin, sys.stdout, sys.stderr, sys.modules["__main__"]
        sys.stdin, sys.modules["__main__"] = io.StringIO(), self.main
        sys.stdout = sys.stderr = self.display.output
        try:
            with rich.showing(self.display.add_picture):
                yield
        finally:
            sys.stdin, sys.stdout, sys.stderr, sys.modules["__main__"] = before
