"""Losses as JSON, which has no NaN."""

import math
from collections.abc import Sequence

import numpy as np

MAX_CURVE = 200


def finite(number: float) -> float | None:
    return number if math.isfinite(number) else None


def curve_of(losses: Sequence[float]) -> list[tuple[int, float | None]]:
    """Evenly spaced losses with their indices, up to the last that is finite."""
    end = int(np.flatnonzero(np.isfinite(losses)).max(initial=0))
    steps = [*range(0, end, 1 << (end // MAX_CURVE).bit_length()), end]
    return [(step, finite(losses[step])) for step in steps]
