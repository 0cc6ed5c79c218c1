"""Comparing and choosing. The gradient goes to whichever value was chosen."""

import numpy as np

from ..engine import Array, Op, Operand, Value, array_of, op, primitive, reads_as
from ..engine.dtypes import comparable
from ..engine.marks import fast_path, runs_in_numpy
from ..engine.types import Tensor
from .arguments import operand
from .shapes import astype, contiguous

__all__ = [
    "allclose", "clamp", "eq", "equal", "ge", "gt", "is_tensor", "isclose", "isfinite", "isinf",
    "isnan", "le", "logical_and", "logical_not", "logical_or", "lt", "masked_fill", "maximum",
    "minimum", "ne",
]  # fmt: skip

BROADCAST = (
    "They do not broadcast: counted from the right, sizes must be equal or 1. "
    "Line them up with reshape or unsqueeze."
)
WITHOUT_GRADIENT: dict[np.ufunc, Op] = {}
_INTEGERS = {size: np.dtype(f"i{size}") for size in (1, 2, 4, 8)}


def without_gradient(ufunc: np.ufunc) -> Op:
    """An op that gives booleans or integers, and so is never part of a graph."""
    forward = (lambda x: ufunc(x)) if ufunc.nin == 1 else (lambda a, b: ufunc(*comparable(a, b)))
    forward.__name__ = ufunc.__name__
    WITHOUT_GRADIENT[ufunc] = op(needs=BROADCAST)(forward)
    return WITHOUT_GRADIENT[ufunc]


eq, ne = without_gradient(np.equal), without_gradient(np.not_equal)
lt, le = without_gradient(np.less), without_gradient(np.less_equal)
gt, ge = without_gradient(np.greater), without_gradient(np.greater_equal)
isnan, isinf, isfinite = map(without_gradient, (np.isnan, np.isinf, np.isfinite))
logical_and, logical_or, logical_not = map(
    without_gradient, (np.logical_and, np.logical_or, np.logical_not)
)
bitwise_and, bitwise_or, bitwise_xor, bitwise_not = map(
    without_gradient, (np.bitwise_and, np.bitwise_or, np.bitwise_xor, np.invert)
)


def caret(a: Tensor, b: Operand) -> Tensor:
    """`a ^ b`, which beginners write for a power."""
    if a.is_floating_point():
        raise TypeError("In Python, ^ is exclusive or, and takes no floats. For a power, write **.")
    return bitwise_xor(a, b)


@op
@primitive
def zero_unless(x: Array, mask: Array) -> Array:
    """`x` where the mask is true and 0 elsewhere, even if `x` is infinite or NaN there."""
    # np.where(mask, x, 0) is the same, but it branches on each element: ten times slower.
    x = x if type(x) is np.ndarray else np.asarray(x)
    return (x.view(_INTEGERS[x.itemsize]) * mask).view(x.dtype)


@zero_unless.rule("x")
def zero_unless_grad(g: Array, out: Array, x: Array, mask: Array) -> Array:
    return zero_unless(g, mask)


@op(symbol="·")
def mul_or_zero(a: Array, b: Array) -> Array:
    """`a * b`, except that a zero `a` gives 0 whatever `b` is. It is how a rule avoids 0·∞."""
    if runs_in_numpy(a) and a.ndim:
        return masked_product(a, b)
    return zero_unless.forward(a * b, a != 0)


@fast_path
def masked_product(a: Array, b: Array) -> Array:
    """a * b, with 0 wherever a is 0."""
    product, nonzero = a * b, a != 0
    has_no_zero = np.count_nonzero(nonzero) == a.size
    return product if has_no_zero else zero_unless.forward(product, nonzero)


@mul_or_zero.rule("a")
def mul_or_zero_grad_a(g: Array, out: Array, a: Array, b: Array) -> Array:
    return mul_or_zero(g, b)


@mul_or_zero.rule("b")
def mul_or_zero_grad_b(g: Array, out: Array, a: Array, b: Array) -> Array:
    return mul_or_zero(a, g)


@op(needs=BROADCAST)
def where(condition: Array, a: Array, b: Array) -> Array:
    """`a` where the condition is true, and `b` elsewhere.

    >>> x = tg.tensor([-1.0, 2.0])
    >>> tg.where(x > 0, x, 0.0)
    tensor([0., 2.])
    """
    if np.result_type(condition).kind == "f":
        raise TypeError("where needs a condition of booleans, but got floats. Write x != 0.")
    return np.where(condition, a, b)


@where.rule("a")
def where_grad_a(g: Array, out: Array, condition: Array, a: Array, b: Array) -> Array:
    return reads_as(
        lambda: np.where(condition, g, 0), zero_unless(g, np.not_equal(condition, False))
    )


@where.rule("b")
def where_grad_b(g: Array, out: Array, condition: Array, a: Array, b: Array) -> Array:
    return reads_as(lambda: np.where(condition, 0, g), zero_unless(g, np.logical_not(condition)))


def with_zero_gradient(result: Tensor, *inputs: Operand) -> Tensor:
    """`result`, joined to the graph of `inputs`. As in PyTorch, they get zeros and not None."""
    for x in inputs:
        if getattr(x, "requires_grad", False):
            result = where(False, astype(x, result.dtype), result)
    return result


def masked_fill(input: Operand, mask: Operand, value: Operand) -> Tensor:
    """`input`, with `value` wherever the mask is true.

    >>> tg.masked_fill([1.0, 2.0], [True, False], -np.inf)
    tensor([-inf,   2.])
    """
    x = operand(input)
    return contiguous(astype(where(mask, value, x), x.dtype))


@op(symbol="max", needs=BROADCAST)
def maximum(a: Array, b: Array) -> Array:
    """The larger of each pair. A tie shares the gradient equally.

    >>> tg.maximum([1.0, 5.0], [3.0, 2.0])
    tensor([3., 5.])
    """
    return np.maximum(a, b)


@op(symbol="min", needs=BROADCAST)
def minimum(a: Array, b: Array) -> Array:
    """The smaller of each pair. A tie shares the gradient equally.

    >>> tg.minimum([1.0, 5.0], [3.0, 2.0])
    tensor([1., 2.])
    """
    return np.minimum(a, b)


@maximum.rule("a")
@minimum.rule("b")
def grad_where_a_is_larger(g: Array, out: Array, a: Array, b: Array) -> Array:
    a, b = comparable(a, b)
    return np.where(a == b, g / 2, zero_unless(g, a > b))


@maximum.rule("b")
@minimum.rule("a")
def grad_where_b_is_larger(g: Array, out: Array, a: Array, b: Array) -> Array:
    a, b = comparable(a, b)
    return np.where(a == b, g / 2, zero_unless(g, a < b))


@op(needs=BROADCAST)
def clamp(x: Array, min: Array | None = None, max: Array | None = None) -> Array:
    """`x` limited to lie between two bounds, each a number, a tensor or None.

    >>> tg.clamp([-2.0, 0.5, 3.0], min=0, max=1)
    tensor([0. , 0.5, 1. ])
    """
    if min is None and max is None:
        raise TypeError("clamp got no bound. Give min, max or both.")
    raised = x if min is None else np.maximum(x, min)
    return raised if max is None else np.minimum(raised, max)


@clamp.rule("x")
def clamp_grad_x(g: Array, out: Array, x: Array, min: Array, max: Array) -> Array:
    inside = x <= max if min is None else x >= min if max is None else (x >= min) & (x <= max)
    return zero_unless(g, inside)


@clamp.rule("min")
def clamp_grad_min(g: Array, out: Array, x: Array, min: Array, max: Array) -> Array:
    return zero_unless(g, x < min if max is None else (x < min) & (min < max))


@clamp.rule("max")
def clamp_grad_max(g: Array, out: Array, x: Array, min: Array, max: Array) -> Array:
    return zero_unless(g, x > max if min is None else (x > max) | (min > max))


def isclose(
    input: Operand, other: Operand, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False
) -> Tensor:
    """Where |input − other| ≤ atol + rtol·|other|.

    >>> tg.isclose([1.0, 2.0], [1.0, 2.1])
    tensor([ True, False])
    """
    arrays = array_of(operand(input)), array_of(operand(other))
    return operand(np.isclose(*arrays, rtol, atol, equal_nan))


def allclose(
    input: Operand, other: Operand, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False
) -> bool:
    """Whether `isclose` is true for every element.

    >>> tg.allclose([0.1 + 0.2], [0.3])
    True
    """
    return bool(isclose(input, other, rtol, atol, equal_nan).all())


def equal(input: Operand, other: Operand) -> bool:
    """Whether shapes and values are the same.

    >>> tg.equal([1, 2], [1, 2])
    True
    """
    a, b = operand(input), operand(other)
    return a.shape == b.shape and bool((a == b).all())


def is_tensor(obj: object) -> bool:
    """Whether this is a tensor.

    >>> tg.is_tensor([1.0])
    False
    """
    return isinstance(obj, Value)
