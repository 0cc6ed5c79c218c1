"""How outside data becomes an array of ours, and which float type a result has."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .graph import Array, Operand, Value
from .hook import primitive


class Default:
    dtype: np.dtype[Any] = np.dtype(np.float32)


@primitive
def snapshot(data: Operand, dtype: Any = None) -> Array:
    """A private copy of numbers, so that the caller cannot change an array inside a graph."""
    array = np.array(data, dtype)
    if array.dtype.kind not in "biuf":
        raise TypeError(
            f"A tensor holds real numbers, but got {type(data).__name__} data of dtype "
            f"{array.dtype}. Convert it to floats, integers or booleans first."
        )
    return array if array.dtype.isnative else array.astype(array.dtype.newbyteorder())


def unwrap(data: Operand) -> Array:
    """`data` with each tensor in it, also inside lists and tuples, replaced by its array."""
    if isinstance(data, Value):
        return data._array
    if type(data) in (list, tuple) and not set(map(type, data)) <= {int, float}:
        return type(data)(map(unwrap, data))
    return data


def float_dtype(arrays: Sequence[Array]) -> np.dtype[Any] | None:
    """The widest float type among `arrays`. As in PyTorch, a 0-d array widens no larger one."""
    floats = [array for array in arrays if array.dtype.kind == "f"]
    dtypes = [array.dtype for array in floats if array.ndim] or [array.dtype for array in floats]
    return max(dtypes, default=None)
