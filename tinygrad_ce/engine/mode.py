"""What the engine is doing right now. Each thread has its own answer."""

from __future__ import annotations

import contextlib
import contextvars
import functools
import threading
import weakref
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import numpy as np

T = TypeVar("T")
# Ops run in a copy of this context, where an infinity or a NaN shows in the values and raises no
# warning, as in PyTorch. That is ten times cheaper than entering np.errstate for each op.
QUIET = contextvars.Context()
QUIET.run(np.seterr, all="ignore")


class Mode(threading.local):
    """Each attribute costs a search for the thread. Code that runs for every op therefore takes
    `mode.__dict__` once, and uses that.
    """

    def __init__(self) -> None:
        self.grad_enabled = True
        self.running: Any = None  # the node whose forward function or rule is at work
        self.scope: Any = None  # the `Scope` of the module call that new nodes belong to
        self.recorder: Callable[[Any, Any, Any], Any] | None = None  # see marks.py
        self.tangents: Any = None  # these two are for forward mode: see tangents.py
        self.needs_graph = False
        self.observers: tuple[Callable[[str, Any], None], ...] = ()  # see `notify`

    def notify(self, event: str, subject: object) -> None:
        """Tell the observers, such as `tg.watch`, of a backward pass, a step or a forward call."""
        for observe in self.observers:
            observe(event, subject)

    @contextlib.contextmanager
    def observed_by(self, observer: Callable[[str, Any], None]) -> Iterator[None]:
        """Add an observer for a `with` block, which may end in any order and in any thread."""
        now = self.__dict__
        try:
            now["observers"] += (observer,)
            yield
        finally:
            now["observers"] = tuple(each for each in now["observers"] if each is not observer)

    def set(self, name: str, value: object) -> Setting:
        """Change one setting for the length of a `with` block."""
        return Setting(name, value)


mode = Mode()


def inside(node: Any, function: Callable[..., T], grad_enabled: bool, *args: Any) -> T:
    """`function(node, *args)`, as that node's forward or backward step, with no NumPy warnings."""
    now = mode.__dict__
    outer, was_enabled = now["running"], now["grad_enabled"]
    try:
        now["running"], now["grad_enabled"] = node, grad_enabled
        result = QUIET.copy().run(function, node, *args)
        now["running"], now["grad_enabled"] = outer, was_enabled  # Ctrl-C may skip the `finally`
        return result
    finally:
        now["running"], now["grad_enabled"] = outer, was_enabled


class _SureExit:
    """An `__exit__` method that does its work even if Ctrl-C comes just before or inside it.

    A `with` statement looks up `__exit__` before it calls `__enter__`, and drops it when it ends,
    in whatever way. A weak reference tells us of that moment. A traceback cannot delay it, since
    no frame holds the object that is dropped.
    """

    def __get__(self, setting: Setting | None, owner: type | None = None) -> Callable[..., None]:
        if setting is None:  # contextlib.ExitStack takes the method from the class
            return Setting.leave
        depth = len(setting.before)
        leave = functools.partial(setting.leave)
        setting.watchers[depth] = weakref.ref(leave, functools.partial(setting.restore, depth))
        return leave


class Setting:
    """A `with` block in which one attribute of `mode` has another value."""

    def __init__(self, name: str, value: object) -> None:
        self.name, self.value = name, value
        self.before: list[object] = []  # one value for each open block, since blocks can nest
        self.watchers: dict[int, object] = {}

    def __enter__(self) -> None:
        self.before.append(getattr(mode, self.name))
        setattr(mode, self.name, self.value)

    __exit__ = _SureExit()

    def leave(self, *error: object) -> None:
        self.restore(len(self.before) - 1)

    def restore(self, depth: int, *unused: object) -> None:
        """Go back to the time when `depth` blocks were open. Doing it twice does no harm."""
        if 0 <= depth < len(self.before):
            setattr(mode, self.name, self.before[depth])
            del self.before[depth:]
        self.watchers.pop(depth, None)
