"""Matrix products, and Einstein summation, which is made of them."""

import math
import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ..engine import Array, Operand, op, reads_as
from ..engine.marks import fast_path, runs_in_numpy
from ..engine.types import Tensor
from .arguments import operand
from .pieces import SMALL_PRODUCT

__all__ = ["bmm", "dot", "einsum", "matmul", "mm", "mv", "outer"]

SMALL = 4096  # elements of a product. np.dot starts sooner than @, but first fills them with zeros.
THIN = 16  # rows, columns or terms
Label = str | int  # a letter, or the position of a dimension in "...", counted from the right
_TERM = re.compile(r"([a-zA-Z]*)(\.\.\.)?([a-zA-Z]*)")


def _rows(x: Array) -> Array:
    """All leading dimensions as one, so that a whole batch is a single matrix product."""
    return x if x.ndim == 2 else np.reshape(x, (math.prod(x.shape[:-1]), x.shape[-1]))


@fast_path
def thin_product(a: Array, b: Array) -> Array:
    """a @ b, as a few small products if that is possible, so that BLAS's threads stay asleep."""
    rows = SMALL_PRODUCT // b.size
    if rows * THIN // 2 < len(a):
        return a @ b
    return np.concatenate([a[top : top + rows] @ b for top in range(0, len(a), rows)])


def _times_matrix(x: Array, matrix: Array) -> Array:
    is_plain = type(x) is type(matrix) and runs_in_numpy(x) and x.ndim == matrix.ndim == 2
    if is_plain and x.size * matrix.shape[1] > SMALL_PRODUCT and min(len(x), *matrix.shape) <= THIN:
        return thin_product(x, matrix)
    # np.dot takes a 1 × 1 matrix for a number, and if that is 0, it loses a NaN on the other side.
    if is_plain and len(matrix) > 1 and len(x) * matrix.shape[1] <= SMALL:
        return x.dot(matrix)
    if x.ndim <= 2 or matrix.ndim != 2:
        return x @ matrix
    product = np.reshape(_rows(x) @ matrix, (*x.shape[:-1], matrix.shape[1]))
    return reads_as(lambda: x @ matrix, product)


@op(
    symbol="@",
    keeps_layout=False,
    needs="The last size of the first must equal the number of rows of the second, and any batch "
    "sizes must broadcast. Transpose one with .T, or use * to multiply element by element.",
)
def matmul(a: Array, b: Array) -> Array:
    """`a @ b`, for vectors, matrices and batches of matrices.

    >>> tg.matmul([[1.0, 2.0], [3.0, 4.0]], [1.0, 1.0])
    tensor([3., 7.])
    """
    return _times_matrix(a, b) if np.ndim(a) and np.ndim(b) else np.matmul(a, b)


@matmul.rule("a")
def matmul_grad_a(g: Array, out: Array, a: Array, b: Array) -> Array:
    if b.ndim == 1:
        return g * b if a.ndim == 1 else g[..., None] * b
    if a.ndim == 1:
        return b @ g if b.ndim == 2 else (b @ g[..., None])[..., 0]
    return _times_matrix(g, b.mT)


@matmul.rule("b")
def matmul_grad_b(g: Array, out: Array, a: Array, b: Array) -> Array:
    if a.ndim == 1:
        return g * a if b.ndim == 1 else a[:, None] * g[..., None, :]
    if b.ndim == 1:
        return a.T @ g if a.ndim == 2 else (a.mT @ g[..., None])[..., 0]
    return _times_matrix(_rows(a).T, _rows(g)) if b.ndim == 2 else a.mT @ g


@op(
    needs="The input must be (…, in_features), the weight (out_features, in_features) and the "
    "bias (out_features,). Reshape the input, or change the layer's in_features.",
    keeps_layout=False,
)
def linear(x: Array, weight: Array, bias: Array | None = None) -> Array:
    """`x @ weight.T + bias`, as one node.

    >>> F.linear([[1.0, 2.0]], [[3.0, 4.0]], [0.5])
    tensor([[11.5]])
    """
    if weight.ndim != 2 or (bias is not None and bias.shape not in ((), (1,), weight.shape[:1])):
        raise ValueError("the weight is not a matrix, or the bias does not match it")
    product = _times_matrix(x, weight.T)
    return product if bias is None else product + bias


@linear.rule("x")
def linear_grad_x(g: Array, out: Array, x: Array, weight: Array, bias: Array) -> Array:
    return _times_matrix(g, weight)


@linear.rule("weight")
def linear_grad_weight(g: Array, out: Array, x: Array, weight: Array, bias: Array) -> Array:
    return _times_matrix(_rows(g).T, _rows(x))


@linear.rule("bias")
def linear_grad_bias(g: Array, out: Array, x: Array, weight: Array, bias: Array) -> Array:
    return g


def _matmul_of(name: str, *ranks: int) -> Callable[[Operand, Operand], Tensor]:
    def product(input: Operand, other: Operand) -> Tensor:
        a, b = operand(input), operand(other)
        if (a.ndim, b.ndim) != ranks or a.shape[:-2] != b.shape[:-2]:
            raise ValueError(
                f"{name} takes {ranks[0]} and {ranks[1]} dimensions and does not broadcast, but "
                f"got shapes {a.shape} and {b.shape}. Use @ instead."
            )
        return matmul(a, b)

    product.__name__ = product.__qualname__ = name
    product.__doc__ = f"`matmul`, for tensors of {ranks[0]} and {ranks[1]} dimensions only."
    return product


dot, mv = _matmul_of("dot", 1, 1), _matmul_of("mv", 2, 1)
mm, bmm = _matmul_of("mm", 2, 2), _matmul_of("bmm", 3, 3)


def outer(input: Operand, vec2: Operand) -> Tensor:
    """The product of each element of one vector with each of another.

    >>> tg.outer([1, 2], [3, 4]).tolist()
    [[3, 4], [6, 8]]
    """
    return operand(input).reshape(-1, 1) * operand(vec2).reshape(-1)


class Factor(NamedTuple):
    """A tensor, with a label for each of its dimensions."""

    tensor: Tensor
    labels: list[Label]

    def ordered(self, labels: list[Label]) -> Tensor:
        order = [self.labels.index(label) for label in labels]
        return self.tensor if labels == self.labels else self.tensor.permute(order)

    def summed_except(self, needed: Sequence[Label]) -> "Factor":
        dims = [i for i, label in enumerate(self.labels) if label not in needed]
        total = self.tensor.sum(dims).to(self.tensor) if dims else self.tensor
        return Factor(total, [label for label in self.labels if label in needed])


def einsum(equation: str, *operands: Operand) -> Tensor:
    """Multiply the operands, and sum over each letter that is missing after the arrow.

    With no arrow, the result has the letters that appear once, in alphabetical order.

    >>> tg.einsum("ij,j->i", [[1, 2], [3, 4]], [1, 1])
    tensor([3, 7])
    """
    inputs, arrow, output = equation.replace(" ", "").partition("->")
    texts, first = inputs.split(","), operands[0] if len(operands) == 1 else None
    if isinstance(first, list | tuple) and all(hasattr(part, "shape") for part in first):
        operands = tuple(first)
    if len(texts) != len(operands):
        raise ValueError(
            f"einsum got {len(operands)} operand(s) for {equation!r}. Give one a term."
        )
    factors = [_labelled(operand(x), text) for x, text in zip(operands, texts, strict=True)]
    sizes = _sizes(factors)
    hidden = sum(isinstance(label, int) for label in sizes)
    if not arrow:
        output = "..." + "".join(sorted(c for c in inputs if c.isalpha() and inputs.count(c) == 1))
    wanted = _labels(output, hidden)
    if len(set(wanted)) < len(wanted) or not set(wanted) <= set(sizes):
        raise ValueError(f"einsum got the output {output!r}. Use the inputs' letters, each once.")

    result, *rest = (_without_broadcast(_diagonal(factor), sizes) for factor in factors)
    while rest:  # from left to right
        factor, *rest = rest
        result = _contract(result, factor, wanted + [c for t in rest for c in t.labels], sizes)
    return result.summed_except(wanted).ordered(wanted)


def _labels(text: str, hidden: int) -> list[Label]:
    if not (match := _TERM.fullmatch(text)):
        raise ValueError(f"einsum cannot read {text!r}. Use letters, and at most one '...'.")
    before, dots, after = match.groups()
    return [*before, *range(-hidden if dots else 0, 0), *after]


def _labelled(x: Tensor, text: str) -> Factor:
    labels = _labels(text, x.ndim - len(text.replace("...", "")))
    if len(labels) != x.ndim:
        raise ValueError(f"einsum got {text!r} for shape {x.shape}. Give one letter a dimension.")
    return Factor(x, labels)


def _sizes(factors: list[Factor]) -> dict[Label, int]:
    """The size of each label. A size of 1 broadcasts between operands, but not within one."""
    sizes: dict[Label, int] = {}
    for x, labels in factors:
        for label, size in zip(labels, x.shape, strict=True):
            known = sizes.setdefault(label, size)
            if size != x.shape[labels.index(label)] or (size != known and 1 not in (size, known)):
                name = label if isinstance(label, str) else "..."
                raise ValueError(f"einsum got sizes {known} and {size} for {name!r}. Match them.")
            sizes[label] = size if known == 1 else known
    return sizes


def _diagonal(factor: Factor) -> Factor:
    """A repeated letter, as in "ii", picks the elements whose indices are equal."""
    sizes = dict(zip(factor.labels, factor.tensor.shape, strict=True))
    if len(sizes) == len(factor.labels):
        return factor
    grid = dict(zip(sizes, np.indices(tuple(sizes.values()), sparse=True), strict=True))
    return Factor(factor.tensor[tuple(grid[label] for label in factor.labels)], list(sizes))


def _without_broadcast(factor: Factor, sizes: dict[Label, int]) -> Factor:
    own = zip(factor.labels, factor.tensor.shape, strict=True)
    return factor.summed_except([label for label, size in own if size == sizes[label]])


def _contract(a: Factor, b: Factor, needed: list[Label], sizes: dict[Label, int]) -> Factor:
    """One batched matrix product: (batch, rows, inner) @ (batch, inner, columns)."""
    a, b = a.summed_except(needed + b.labels), b.summed_except(needed + a.labels)
    batch = [label for label in a.labels if label in b.labels and label in needed]
    inner = [label for label in a.labels if label in b.labels and label not in needed]
    rows = [label for label in a.labels if label not in b.labels]
    columns = [label for label in b.labels if label not in a.labels]

    def matrices(factor: Factor, first: list[Label], second: list[Label]) -> Tensor:
        merged = [math.prod(sizes[label] for label in group) for group in (first, second)]
        return factor.ordered(batch + first + second).reshape([sizes[c] for c in batch] + merged)

    product = matrices(a, rows, inner) @ matrices(b, inner, columns)
    labels = batch + rows + columns
    return Factor(product.reshape([sizes[label] for label in labels]), labels)
