"""The one hook: while `mode.recorder` is set, it is handed every op and every primitive.

Formulas and compiled steps are both made this way. With no recorder, nothing here does anything.
"""

import functools
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

from .mode import mode

P = ParamSpec("P")
T = TypeVar("T")


def primitive(function: Callable[P, T]) -> Callable[P, T]:
    """Mark a function on ndarrays that a recorder takes as one call, as it takes NumPy's own."""

    @functools.wraps(function)
    def hooked(*args: P.args, **options: P.kwargs) -> Any:
        recorder = mode.recorder
        return function(*args, **options) if recorder is None else recorder(function, args, options)

    return hooked


def called(name: str, value: T) -> T:
    """Give a part of a rule a name, which its printed formula then uses.

    >>> tg.called("p", 0.25)
    0.25
    """
    return value if mode.recorder is None else mode.recorder(called, (name, value), {})


def reads_as(plain: Callable[[], Any], careful: T) -> T:
    """Compute `careful`, but print the formula of `plain()`, which is the same mathematically.

    >>> x = 1e-20
    >>> float(tg.reads_as(lambda: np.exp(x) - 1, np.expm1(x)))
    1e-20
    """
    return careful if mode.recorder is None else mode.recorder(reads_as, (plain, careful), {})
