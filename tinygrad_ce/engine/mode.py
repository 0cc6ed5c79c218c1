"""What the engine is doing right now. Each thread has its own answer."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .graph import Node, Scope


class Mode(threading.local):
    grad_enabled = True
    running: Node | None = None  # the node whose forward function or rule is at work
    scope: Scope | None = None  # the module call that new nodes belong to
    recorder: Callable[[Any, Any, Any], Any] | None = None  # see hook.py

    @contextmanager
    def set(self, setting: str, value: object) -> Iterator[None]:
        """Change one setting for the length of a `with` block, or of a decorated function."""
        before = getattr(self, setting)
        setattr(self, setting, value)
        try:
            yield
        finally:
            setattr(self, setting, before)


mode = Mode()
