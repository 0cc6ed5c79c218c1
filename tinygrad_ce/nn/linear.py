"""The fully connected layer."""

from typing import Any

from ..creation import zeros
from ..engine import Operand
from ..ops.products import linear
from ..ops.shapes import astype
from ..tensor import Tensor
from .module import Module, Parameter


class Linear(Module):
    """`x @ weight.T + bias`. Both start uniform within ±1/√in_features, as in PyTorch.

    >>> nn.Linear(2, 3)([[0.5, -1.0]]).shape
    (1, 3)
    """

    def __init__(
        self,
        in_features: int,
        out_features: int,
        bias: bool = True,
        device: object = None,
        dtype: Any = None,
    ) -> None:
        self.in_features, self.out_features = in_features, out_features
        self.weight = Parameter(zeros(out_features, in_features, dtype=dtype, device=device))
        self.bias = Parameter(zeros(out_features, dtype=dtype)) if bias else None
        self.reset_parameters()

    def reset_parameters(self) -> None:
        bound = max(self.in_features, 1) ** -0.5
        for parameter in self.parameters():
            parameter.uniform_(-bound, bound)

    def forward(self, input: Operand) -> Tensor:
        return linear(astype(input, self.weight._array.dtype), self.weight, self.bias)

    def extra_repr(self) -> str:
        sizes = f"in_features={self.in_features}, out_features={self.out_features}"
        return f"{sizes}, bias={self.bias is not None}"
