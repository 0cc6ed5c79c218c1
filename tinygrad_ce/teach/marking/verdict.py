"""What every check of a student's work gives."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from .. import render  # noqa: F401 (once it is loaded, a verdict prints in any encoding)

T = TypeVar("T")


@dataclass(frozen=True)
class Verdict:
    ok: bool
    mistake: str | None
    message: str

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        name = "" if self.mistake == "unknown" else f" ({self.mistake})"
        return self.message if self.ok else f"Not yet{name}. {self.message}"


RIGHT = Verdict(True, None, "Right.")
UNANSWERED = Verdict(False, "unanswered", "Replace each ... with your answer.")


def is_unanswered(answer: object) -> bool:
    return any(map(is_unanswered, answer)) if isinstance(answer, list | tuple) else answer is ...


def check_answer(
    answer: T, is_right: Callable[[T], object], hint: str | Callable[[T], str]
) -> Verdict:
    """Mark an exercise whose answer is not a gradient. `is_right` never sees a `...`.

    `hint` is a text, or a function of a wrong answer that says what that answer did.

    >>> from tinygrad_ce.teach import check_answer
    >>> check_answer(0.5, lambda rate: abs(1 - 8 * rate) < 1, "Each step overshoots.")
    Not yet. Each step overshoots.
    >>> check_answer(3, lambda x: x**2 == 4, lambda x: f"Its square is {x**2}.")
    Not yet. Its square is 9.
    """
    if is_unanswered(answer):
        return UNANSWERED
    try:
        if is_right(answer):
            return RIGHT
        return Verdict(False, "unknown", hint(answer) if callable(hint) else hint)
    except (TypeError, ValueError, IndexError, RuntimeError) as error:  # such as a wrong shape
        advice = "" if callable(hint) else f"{hint}\n"
        return Verdict(False, "unknown", f"{advice}Trying your answer gave an error: {error}")
