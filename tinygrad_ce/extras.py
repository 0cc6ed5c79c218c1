"""The one-line message for a feature whose optional packages are not installed."""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def needs_extra(extra: str, feature: str) -> Iterator[None]:
    """Wrap the imports of an optional feature, so that a missing package says how to get it."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"{feature} needs {error.name}, which is not installed. "
            f'In your clone of tinygrad_ce, run: pip install ".[{extra}]"',
            name=error.name,
        ) from None
