"""Turning the recording of graphs off and on, for this thread only."""

from collections.abc import Callable
from typing import Any

from ..engine import mode


class _Switch:
    """A `with` block, or a decorator, that sets whether graphs are recorded."""

    def __init__(self, enabled: bool) -> None:
        self.enabled = enabled
        self.before: list[bool] = []

    def __enter__(self) -> None:
        self.before.append(mode.grad_enabled)
        mode.grad_enabled = self.enabled

    def __exit__(self, *error: object) -> None:
        mode.grad_enabled = self.before.pop()

    def __call__(self, function: Callable[..., Any]) -> Callable[..., Any]:
        return mode.set("grad_enabled", self.enabled)(function)


def no_grad(function: Callable[..., Any] | None = None) -> Any:
    """Record no graph, in a `with` block or a decorated function.

    >>> w = tg.tensor(1.0, requires_grad=True)
    >>> with tg.no_grad():
    ...     w -= 0.25
    >>> w
    tensor(0.75, requires_grad=True)
    """
    return _Switch(False) if function is None else _Switch(False)(function)


def enable_grad(function: Callable[..., Any] | None = None) -> Any:
    """Record graphs again, inside `no_grad`.

    >>> with tg.no_grad(), tg.enable_grad():
    ...     tg.is_grad_enabled()
    True
    """
    return _Switch(True) if function is None else _Switch(True)(function)


class set_grad_enabled(_Switch):
    """Turn recording on or off from now on or, in a `with` block, until its end.

    >>> with tg.set_grad_enabled(False):
    ...     tg.is_grad_enabled()
    False
    """

    def __init__(self, mode: bool) -> None:
        super().__init__(bool(mode))
        super().__enter__()

    def __enter__(self) -> None:
        """The switch was thrown when it was made."""

    def __call__(self, function: Callable[..., Any]) -> Callable[..., Any]:
        self.__exit__()
        return super().__call__(function)


def is_grad_enabled() -> bool:
    """Whether this thread is recording graphs.

    >>> tg.is_grad_enabled()
    True
    """
    return mode.grad_enabled


inference_mode = no_grad
