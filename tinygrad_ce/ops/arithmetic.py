"""The arithmetic operators."""

import numpy as np

from ..engine import Array, Operand, op, reads_as
from ..engine.types import Tensor
from .comparison import BROADCAST

__all__ = [
    "floor_divide", "fmod", "mul", "neg", "pow", "reciprocal", "remainder", "rsqrt", "square",
]  # fmt: skip


@op(symbol="+", needs=BROADCAST, reusable=True)
def add(a: Array, b: Array) -> Array:
    """`a + b`.

    >>> tg.add([1.0, 2.0], 10)
    tensor([11., 12.])
    """
    return a + b


@add.rule("a", "b")
def add_grad(g: Array, out: Array, a: Array, b: Array) -> Array:
    return g


@op(symbol="−", needs=BROADCAST, reusable=True)
def sub(a: Array, b: Array) -> Array:
    """`a - b`.

    >>> tg.sub([1.0, 2.0], 1)
    tensor([0., 1.])
    """
    return a - b


@sub.rule("a")
def sub_grad_a(g: Array, out: Array, a: Array, b: Array) -> Array:
    return g


@sub.rule("b")
def sub_grad_b(g: Array, out: Array, a: Array, b: Array) -> Array:
    return -g


@op(symbol="−", reusable=True)
def neg(x: Array) -> Array:
    """`-x`.

    >>> tg.neg([1.0, -2.0])
    tensor([-1.,  2.])
    """
    return -x


@neg.rule("x")
def neg_grad(g: Array, out: Array, x: Array) -> Array:
    return -g


@op(symbol="×", needs=BROADCAST)
def mul(a: Array, b: Array) -> Array:
    """`a * b`, element by element.

    >>> tg.mul([1.0, 2.0], [3.0, 4.0])
    tensor([3., 8.])
    """
    return a * b


@mul.rule("a")
def mul_grad_a(g: Array, out: Array, a: Array, b: Array) -> Array:
    return g * b


@mul.rule("b")
def mul_grad_b(g: Array, out: Array, a: Array, b: Array) -> Array:
    return g * a


@op(symbol="÷", needs=BROADCAST)
def div(a: Array, b: Array) -> Array:
    """`a / b`.

    >>> tg.div([1.0, 2.0], 4)
    tensor([0.25, 0.5 ])
    """
    return np.divide(a, b)


@div.rule("a")
def div_grad_a(g: Array, out: Array, a: Array, b: Array) -> Array:
    return g / b


@div.rule("b")
def div_grad_b(g: Array, out: Array, a: Array, b: Array) -> Array:
    return -g * out / b  # −a/b², without a square that could overflow


@op(symbol="^", needs=BROADCAST)
def pow(x: Array, exponent: Array) -> Array:
    """`x ** exponent`.

    >>> tg.pow([2.0, 3.0], 2)
    tensor([4., 9.])
    """
    # `**` is faster than np.power for a square or a root, but it would square booleans to int8.
    is_numeric = hasattr(x, "dtype") and x.dtype.kind != "b"
    try:
        return x**exponent if is_numeric else np.power(x, exponent)
    except ValueError:
        np.broadcast_shapes(np.shape(x), np.shape(exponent))  # raises if the shapes are the cause
        raise RuntimeError(
            "pow got integers and a negative exponent, but the result would not be an integer. "
            "Convert the base with .float()."
        ) from None


@pow.rule("x")
def pow_grad_x(g: Array, out: Array, x: Array, exponent: Array) -> Array:
    # The derivative of x⁰ is 0 even at x = 0, where n·xⁿ⁻¹ would be 0·∞.
    if isinstance(exponent, int | float):
        return g * exponent * x ** (exponent - 1) if exponent else np.zeros_like(g)
    lower = exponent - 1
    safe = np.where((exponent == 0) & (x == 0), 0, lower)
    return g * exponent * x ** reads_as(lambda: lower, safe)


@pow.rule("exponent")
def pow_grad_exponent(g: Array, out: Array, x: Array, exponent: Array) -> Array:
    # 0ⁿ does not change with n ≥ 0, where xⁿ·log x would be 0·∞.
    safe = np.where((x == 0) & (exponent >= 0), np.ones_like(out), x)  # with the dtype of `out`
    return g * out * np.log(reads_as(lambda: x, safe))


@op(symbol="//", needs=BROADCAST)
def floor_divide(a: Array, b: Array) -> Array:
    """`a // b`.

    >>> tg.floor_divide([7, -7], 2)
    tensor([ 3, -4])
    """
    return np.floor_divide(a, b)


@floor_divide.rule("a", "b")
def floor_divide_grad(g: Array, out: Array, a: Array, b: Array) -> Array:
    return np.zeros_like(g)


@op(symbol="mod", needs=BROADCAST)
def remainder(a: Array, b: Array) -> Array:
    """`a % b`.

    >>> tg.remainder([7, -7], 2)
    tensor([1, 1])
    """
    return np.remainder(a, b)


@remainder.rule("a")
def remainder_grad_a(g: Array, out: Array, a: Array, b: Array) -> Array:
    return g


@remainder.rule("b")
def remainder_grad_b(g: Array, out: Array, a: Array, b: Array) -> Array:
    return -g * np.floor_divide(a, b)


@op(needs=BROADCAST)
def fmod(a: Array, b: Array) -> Array:
    """The remainder with the sign of `a`. That of `a % b` has the sign of `b`.

    >>> tg.fmod([7, -7], 2)
    tensor([ 1, -1])
    """
    return np.fmod(a, b)


@fmod.rule("a")
def fmod_grad_a(g: Array, out: Array, a: Array, b: Array) -> Array:
    return g


@fmod.rule("b")
def fmod_grad_b(g: Array, out: Array, a: Array, b: Array) -> Array:
    return -g * np.round((a - out) / b)


def square(input: Operand) -> Tensor:
    """x².

    >>> tg.square([2.0, 3.0])
    tensor([4., 9.])
    """
    return pow(input, 2)


def reciprocal(input: Operand) -> Tensor:
    """1/x.

    >>> tg.reciprocal([2.0, 4.0])
    tensor([0.5 , 0.25])
    """
    return div(1, input)


def rsqrt(input: Operand) -> Tensor:
    """1/√x.

    >>> tg.rsqrt(4.0)
    tensor(0.5)
    """
    return pow(input, -0.5)
