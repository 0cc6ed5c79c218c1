"""Random numbers. Every draw goes through `sample`, so that a compiled step draws new numbers."""

import math
import operator
import os
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any, Self, TypeAlias

import numpy as np

from ..compat.devices import check_device
from ..engine import Array, DType, Operand, Shape, Value, array_of, primitive
from ..engine.conversion import snapshot
from ..engine.marks import refuse
from ..engine.types import Tensor
from .arguments import operand
from .comparison import with_zero_gradient
from .writes import assign

__all__ = ["Generator", "bernoulli", "initial_seed", "manual_seed", "multinomial", "seed"]

MANY_DRAWS = 2048  # below this, drawing fewer bits saves less time than its extra calls cost
Scalar: TypeAlias = "float | Tensor"


class Generator:
    """A stream of random numbers that is separate from the global one. The numbers are NumPy's.

    As in PyTorch, a new one starts from the same seed in every run.

    >>> a, b = tg.Generator().manual_seed(7), tg.Generator().manual_seed(7)
    >>> bool(tg.rand(1, generator=a) == tg.rand(1, generator=b))
    True
    """

    def __init__(self, device: object = None) -> None:
        check_device(device)
        self._first_seed: int | None = 0
        self._stream: np.random.Generator | None = None  # numpy.random is slow to import

    @property
    def stream(self) -> "np.random.Generator":
        if self._stream is None:
            self._stream = np.random.default_rng(self.initial_seed())
        return self._stream

    def manual_seed(self, seed: int) -> Self:
        reseed(self, operator.index(seed))
        return self

    def initial_seed(self) -> int:
        """The seed that this stream started from."""
        if self._first_seed is None:
            self._first_seed = int.from_bytes(os.urandom(8))
        return self._first_seed

    def seed(self) -> int:
        """Restart from a seed that differs in every run, and return it."""
        return self.manual_seed(int.from_bytes(os.urandom(8))).initial_seed()


def bookmark(generator: Generator) -> Any:
    """Where the generator is in its stream of numbers, for `rewind`."""
    return generator.stream, generator.stream.bit_generator.state


def rewind(marks: dict[Generator, Any]) -> None:
    for generator, (stream, state) in marks.items():
        generator._stream, stream.bit_generator.state = stream, state


@primitive
def reseed(generator: Generator, seed: int) -> None:
    generator._first_seed = seed % 2**64
    generator._stream = np.random.default_rng(generator._first_seed)


default_generator = Generator()
default_generator._first_seed = None  # the global stream differs from run to run


def manual_seed(seed: int) -> Generator:
    """Restart the global stream, so that a run can be repeated.

    >>> _ = tg.manual_seed(0); first = tg.randn(1)
    >>> _ = tg.manual_seed(0); bool(tg.randn(1) == first)
    True
    """
    return default_generator.manual_seed(seed)


initial_seed, seed = default_generator.initial_seed, default_generator.seed
random = SimpleNamespace(manual_seed=manual_seed, initial_seed=initial_seed, seed=seed)


@primitive
def sample(
    generator: Generator | None,
    method: str | Callable[..., Array],
    *args: object,
    **options: object,
) -> Array:
    """Draw from the given stream, or from the global one.

    `method` names a method of `numpy.random.Generator`, or is a function that takes one first.
    """
    stream = (generator or default_generator).stream
    draw = getattr(type(stream), method) if isinstance(method, str) else method
    return np.asarray(draw(stream, *args, **options))


def survivors(stream: "np.random.Generator", p: float, shape: Shape) -> Array:
    """Booleans that are each False with probability `p`. It is `random(shape) >= p`, but faster.

    The first byte of a uniform number nearly always decides, so we draw the rest only for ties.
    """
    size = math.prod(shape)
    if size < MANY_DRAWS:
        return stream.random(shape) >= p
    first_bytes = stream.bit_generator.random_raw(-(-size // 8)).view(np.uint8)[:size]
    threshold, rest = divmod(256 * float(p), 1)
    kept, ties = first_bytes > int(threshold), np.flatnonzero(first_bytes == int(threshold))
    kept[ties] = stream.random(ties.size) >= rest
    return kept.reshape(shape)


def floats(generator: Generator | None, method: str, shape: Shape, dtype: DType) -> Array:
    """Draw in the wanted precision: rounding a float64 could turn a uniform number into 1."""
    if dtype == np.float16:  # which NumPy cannot draw
        drawn = sample(generator, method, shape)
        return np.astype(np.floor(drawn * 2048) / 2048 if method == "random" else drawn, dtype)
    if dtype not in (np.float32, np.float64):
        raise TypeError(f"Random floats need a float dtype, but got {dtype}. Or use randint.")
    return sample(generator, method, shape, dtype=dtype)


@primitive
def _search(edges: Array, points: Array) -> Array:
    rows = zip(np.atleast_2d(edges), np.atleast_2d(points), strict=True)
    found = [np.searchsorted(row, row[-1] * where, side="right") for row, where in rows]
    return np.array(found, np.int64).reshape(points.shape)


def draws(generator: Generator | None, weights: Array, count: int, replacement: bool) -> Array:
    """`count` indices along the last axis, each drawn in proportion to its weight."""
    weights = weights / np.max(weights, axis=-1, keepdims=True)  # so that their sum is finite
    if replacement:
        points = sample(generator, "random", (*weights.shape[:-1], count))
        return _search(np.cumsum(weights, -1), points)
    # Sorting by weight / exponential noise is the same as drawing one by one without replacement.
    speeds = weights / sample(generator, "standard_exponential", weights.shape)
    return np.argsort(-speeds, -1)[..., :count]


def multinomial(
    input: Operand,
    num_samples: int,
    replacement: bool = False,
    *,
    generator: Generator | None = None,
) -> Tensor:
    """Indices drawn in proportion to the weights in a vector, or in each row of a matrix.

    >>> tg.multinomial([0.0, 1.0, 0.0], 1)
    tensor([1])
    """
    weights = np.astype(array_of(operand(input)), np.float64)
    if weights.ndim not in (1, 2):
        raise ValueError(f"multinomial got shape {weights.shape}. Give a vector or a matrix.")
    unusable = ~np.isfinite(weights) | (weights < 0)
    refuse(unusable, weights, "multinomial got the weight {}. Give probabilities, not logits.")
    needed, found = 1 if replacement else num_samples, np.sum(weights > 0, axis=-1)
    refuse(found < needed, found, f"multinomial needs {needed} weights above 0, but got {{}}.")
    return Value.wrap(snapshot(draws(generator, weights, num_samples, replacement)))


def bernoulli(
    input: Operand, p: float | None = None, *, generator: Generator | None = None
) -> Tensor:
    """1 with each probability in `input`, and otherwise 0. If `p` is given, it replaces them all.

    >>> tg.bernoulli([0.0, 1.0])
    tensor([0., 1.])
    """
    x = operand(input)
    blank = Value.wrap(np.zeros(x.shape, x.dtype))
    return with_zero_gradient(bernoulli_(blank, x if p is None else p, generator=generator), x)


def bernoulli_(tensor: Tensor, p: Operand = 0.5, *, generator: Generator | None = None) -> Tensor:
    chances = array_of(operand(p))
    is_valid = (chances >= 0) & (chances <= 1)
    refuse(~is_valid, chances, "bernoulli got the probability {}. Give numbers from 0 to 1.")
    return assign(tensor, ..., sample(generator, "random", tensor.shape) < chances)


def normal_(
    tensor: Tensor, mean: Scalar = 0, std: Scalar = 1, *, generator: Generator | None = None
) -> Tensor:
    noise = floats(generator, "standard_normal", tensor.shape, tensor.dtype)
    return assign(tensor, ..., mean + std * noise)


def uniform_(
    tensor: Tensor, a: Scalar = 0, b: Scalar = 1, *, generator: Generator | None = None
) -> Tensor:
    noise = floats(generator, "random", tensor.shape, tensor.dtype)
    return assign(tensor, ..., a + (b - a) * noise)


def random_(
    tensor: Tensor,
    low: int | None = None,
    to: int | None = None,
    *,
    generator: Generator | None = None,
) -> Tensor:
    """Fill with integers, as `random_(to)` or `random_(low, to)`. `to` is left out."""
    if to is None:
        low, to = 0, low
    if to is None and tensor.is_floating_point():  # every integer that the dtype holds exactly
        to = 2 ** (np.finfo(tensor.dtype).nmant + 1) + 1
    elif to is None:
        to = 2 if tensor.dtype == bool else np.iinfo(tensor.dtype).max + 1
    return assign(tensor, ..., sample(generator, "integers", low or 0, to, tensor.shape))
