"""A view remembers where it was taken from, so that a write to it can reach its base."""

from __future__ import annotations

import weakref
from typing import TYPE_CHECKING, Any, NamedTuple

from ..engine import Op, Operand, Value

if TYPE_CHECKING:
    from ..tensor import Tensor


class View(NamedTuple):
    base: weakref.ref[Tensor]  # weak, or a kept loss.detach() would keep the loss's whole graph
    op: Op | None  # None for detach()
    options: dict[str, Any]
    outer: View | None  # the base's own view, which outlives a base that was only a temporary


def view_of(base: Tensor, op: Op, **options: Any) -> Tensor:
    """Apply an op that only rearranges or picks out elements, and remember that."""
    result = op(base, **options)
    if isinstance(base, Value):
        result._view = View(weakref.ref(base), op, options, base._view)
    return result


def detach(input: Operand) -> Tensor:
    """The same values, outside the graph. A write to the result changes `input` too.

    >>> tg.tensor([1.0], requires_grad=True).detach()
    tensor([1.])
    """
    result = Value.wrap(input._array)
    result._view = View(weakref.ref(input), None, {}, input._view)
    return result
