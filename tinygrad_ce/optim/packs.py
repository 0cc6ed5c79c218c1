"""Small parameters step together, as one flat array: a dozen NumPy calls in all, not for each."""

import itertools
from collections.abc import Callable
from typing import Any

import numpy as np

from ..engine import Array
from ..tensor import Tensor

State = dict[str, Any]  # numbers, and arrays with one element for each weight
SMALL = 2**14  # elements. For a larger parameter, the copy costs more than the calls that it saves.


class Pack:
    """Parameters of one dtype that have always stepped at the same times, and their joint state."""

    def __init__(self, members: list[Tensor], states: list[State]) -> None:
        self.members = members
        self.layout = layout_of(members)
        self.dtype = members[0].dtype
        edges = itertools.accumulate((p.numel() for p in members), initial=0)
        self.spans = list(itertools.starmap(slice, itertools.pairwise(edges)))
        self.state = {
            key: np.concatenate([s[key] for s in states], None, dtype=self.dtype)
            if isinstance(value, np.ndarray)
            else value
            for key, value in states[0].items()
        }

    def join(self, arrays: list[Array]) -> Array:
        return np.concatenate(arrays, None) if len(arrays) > 1 else np.reshape(arrays[0], -1)

    def split(self, flat: Array) -> list[Array]:
        parts = zip(self.spans, self.layout, strict=True)
        return [flat[span].reshape(shape) for span, (shape, _) in parts]

    def states(self) -> dict[Tensor, State]:
        """Each member's part of the state."""
        states: dict[Tensor, State] = {p: {} for p in self.members}
        for key, value in self.state.items():
            parts = self.split(value) if isinstance(value, np.ndarray) else [value] * len(states)
            for state, part in zip(states.values(), parts, strict=True):
                state[key] = part
        return states


def layout_of(params: list[Tensor]) -> list[tuple[tuple[int, ...], Any]]:
    return [(p._array.shape, p._array.dtype) for p in params]


def packed(params: list[Tensor], state_of: Callable[[Tensor], State]) -> list[Pack]:
    """Put together the small parameters that have the same dtype and step count."""
    alike: dict[Any, dict[Tensor, State]] = {}
    for p in params:
        state = state_of(p)
        numbers = [value for value in state.values() if not isinstance(value, np.ndarray)]
        alike.setdefault((p.dtype, *numbers) if p.numel() <= SMALL else id(p), {})[p] = state
    return [Pack(list(states), list(states.values())) for states in alike.values()]
