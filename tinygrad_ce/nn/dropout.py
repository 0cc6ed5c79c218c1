"""Dropout (Srivastava et al., 2014)."""

from ..creation import rand
from ..engine import Operand
from ..ops import writes
from ..ops.arguments import operand
from ..tensor import Tensor
from .module import Module


def dropout(input: Operand, p: float = 0.5, training: bool = True, inplace: bool = False) -> Tensor:
    """Zero each element with probability `p`, and scale the rest so that the mean stays.

    >>> set(F.dropout(tg.ones(100), 0.5).tolist())
    {0.0, 2.0}
    """
    x = operand(input)
    _check(p)
    if not training or p == 0:
        return x
    factors = (rand(x.shape) >= p).to(x) * (1 / (1 - p) if p < 1 else 0)
    factors.name = "mask"
    return writes.write(x, factors.mul) if inplace else x * factors


def _check(p: float) -> None:
    if not 0 <= p <= 1:
        raise ValueError(f"dropout got p={p}. Use a probability from 0 to 1.")


class Dropout(Module):
    """`dropout` as a module. After `eval()` it changes nothing.

    >>> nn.Dropout(0.5).eval()([1.0, 2.0])
    tensor([1., 2.])
    """

    def __init__(self, p: float = 0.5, inplace: bool = False) -> None:
        _check(p)
        self.p, self.inplace = p, inplace

    def forward(self, input: Operand) -> Tensor:
        return dropout(input, self.p, self.training, self.inplace)
