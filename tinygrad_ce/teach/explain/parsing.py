"""A typed formula as a graph. Python's parser reads it, and nothing in it is ever executed."""

import ast
import unicodedata
import warnings
from collections.abc import Callable, Sequence
from typing import NoReturn

import numpy as np

from ...creation import tensor
from ...engine.tools import Array, node_of, topological_order
from ...nn import functional as F
from ...ops import activations, arithmetic, comparison, pointwise, products, reductions, sorting
from ...ops.arguments import operand
from ...ops.shapes import stack
from ...tensor import Tensor

Function = Callable[..., Tensor]
MAX_LENGTH, MAX_DEPTH, MAX_POWER, MAX_VALUES = 5000, 100, 1000, 1000
OPERATORS: dict[type, Function] = {
    ast.Add: arithmetic.add,
    ast.Sub: arithmetic.sub,
    ast.Mult: arithmetic.mul,
    ast.Div: arithmetic.div,
    ast.Pow: arithmetic.pow,
    ast.MatMult: products.matmul,
}
LOSSES: dict[str, Function] = {
    "cross_entropy": F.cross_entropy,
    "nll_loss": F.nll_loss,
    "mse_loss": F.mse_loss,
    "mse": F.mse_loss,
    "binary_cross_entropy": F.binary_cross_entropy,
    "bce": F.binary_cross_entropy,
    "binary_cross_entropy_with_logits": F.binary_cross_entropy_with_logits,
    "bce_with_logits": F.binary_cross_entropy_with_logits,
}
UNARY: dict[str, Function] = {
    **{name: getattr(pointwise, name) for name in pointwise.__all__ if name != "atan2"},
    **{name: getattr(F, name) for name in ("relu", "leaky_relu", "sigmoid", "tanh", "gelu")},
    **{name: getattr(F, name) for name in ("softplus", "softmax", "log_softmax")},
    **{"sum": reductions.sum, "mean": reductions.mean, "logsumexp": activations.logsumexp},
    **{"max": sorting.amax, "min": sorting.amin},
}
BINARY: dict[str, Function] = {
    "max": comparison.maximum,
    "min": comparison.minimum,
    "dot": products.matmul,
    **LOSSES,
}


def variables_in(assignments: Sequence[str]) -> dict[str, Tensor]:
    """A leaf for each "name=value"."""
    variables = {}
    for assignment in assignments:
        name, sign, text = (part.strip() for part in assignment.partition("="))
        key = unicodedata.normalize("NFKC", name)  # as Python's parser does
        if not sign or not name.isidentifier():
            raise ValueError(f"{assignment[:60]!r} is not name=value. Write w=2 or x=1,2,3.")
        if key in variables:
            raise ValueError(f"{name} has two values. Give it one.")
        variables[key] = tensor(numbers_in(text), requires_grad=True, name=name)
    return variables


def graph_of(expression: str, variables: dict[str, Tensor]) -> Tensor:
    """The expression's value, computed from these leaves.

    >>> graph_of("relu(w*x + b)**2", variables_in(["w=2", "x=3", "b=-1"]))
    tensor(25., grad_fn=<pow>)
    """
    result = _FormulaParser(expression, variables).value()
    if not result.requires_grad:
        raise ValueError(f"{expression.strip()[:60]!r} has no variable to differentiate. Use one.")
    for node in topological_order(filter(None, [node_of(result)])):
        node.position = None  # the formula was typed, so no line of Python stands for its ops
    return result


def numbers_in(text: str) -> Array:
    """The array that "2", "1,2,3" or "[[1,2],[3,4]]" stands for."""
    return _FormulaParser(text, None).value().numpy()


class _FormulaParser:
    def __init__(self, text: str, variables: dict[str, Tensor] | None) -> None:
        self.text, self.variables = " ".join(text.replace("−", "-").split()), variables

    def value(self) -> Tensor:
        if len(self.text) > MAX_LENGTH:
            self.fail(MAX_LENGTH, f"This is longer than {MAX_LENGTH:,} characters. Shorten it")
        try:
            with warnings.catch_warnings(action="ignore"):
                tree = ast.parse(self.text, mode="eval")
        except (RecursionError, MemoryError):
            self.fail(1, f"This is nested more than {MAX_DEPTH} deep. Simplify it")
        except (SyntaxError, ValueError) as error:
            column = getattr(error, "offset", None) or len(self.text)
            self.fail(column, f"This cannot be read: {getattr(error, 'msg', error)}")
        return operand(self.read(tree.body, 0))

    def fail(self, column: ast.expr | int, cause: str) -> NoReturn:
        if not isinstance(column, int):  # the parser counts bytes
            column = len(self.text.encode()[: column.col_offset].decode()) + 1
        start, end = max(column - 30, 0), column + 30
        around = "…" * bool(start) + self.text[start:end] + "…" * (end < len(self.text))
        raise ValueError(f'At column {column} of "{around}": {cause.rstrip(".")}.')

    def read(self, node: ast.expr, depth: int) -> Tensor | float:
        if depth > MAX_DEPTH:
            self.fail(node, f"This is nested more than {MAX_DEPTH} deep. Simplify it")
        match node:
            case ast.Constant(int(number) | float(number)) if not isinstance(number, bool):
                if abs(number) > 1e300:
                    self.fail(node, "This number is too large. Keep it below 1e300")
                return float(number)
            case ast.Name(name) if self.variables is not None:
                if name not in self.variables:
                    self.fail(node, f"{name} has no value. Add one, such as {name}=1")
                return self.variables[name]
            case ast.List(items) | ast.Tuple(items):
                return self.apply(node, _array, *(self.read(item, depth + 1) for item in items))
            case ast.UnaryOp(ast.UAdd(), inner):
                return self.read(inner, depth + 1)
            case ast.UnaryOp(ast.USub(), inner):
                return self.apply(node, arithmetic.neg, self.read(inner, depth + 1))
            case ast.BinOp(left, sign, right) if type(sign) in OPERATORS:
                a, b = self.read(left, depth + 1), self.read(right, depth + 1)
                if isinstance(sign, ast.Pow) and np.any(np.abs(np.asarray(b)) > MAX_POWER):
                    self.fail(right, f"This power is too large. Keep it within ±{MAX_POWER}")
                return self.apply(node, OPERATORS[type(sign)], a, b)
            case ast.BinOp(_, ast.BitXor(), right):
                self.fail(right, "Write a power with **, not ^")
            case ast.Call(ast.Name(name), args, []):
                return self.call(node, name, [self.read(arg, depth + 1) for arg in args])
        allowed = "numbers and lists" if self.variables is None else "+ - * / ** @ and functions"
        self.fail(node, f"This is not supported. Use {allowed}")

    def call(self, node: ast.expr, name: str, args: list[Tensor | float]) -> Tensor | float:
        function = {1: UNARY, 2: BINARY}.get(len(args), {}).get(name)
        if function is None and name in UNARY | BINARY:
            self.fail(node, f"{name} takes {'one argument' if name in UNARY else 'two arguments'}")
        if function is None:
            self.fail(node, f"There is no function {name}. Use {', '.join(UNARY | BINARY)}")
        if name in LOSSES:  # a target is data, and a whole number for each row is a class
            x, target = map(operand, args)
            is_class = name == "nll_loss" or (name == "cross_entropy" and target.shape != x.shape)
            classes = np.arange(x.size(-1) if x.ndim else 0)
            if is_class and not np.isin(target.numpy(), classes).all():
                self.fail(node, f"The target {target.tolist()} is out of range. Classes start at 0")
            args[1] = tensor(target, np.int64 if is_class else None, name=target.name)
        return self.apply(node, function, *args)

    def apply(self, node: ast.expr, function: Function, *args: Tensor | float) -> Tensor | float:
        try:
            result = operand(function(*args))
        except (ValueError, TypeError, IndexError) as error:
            self.fail(node, str(error))
        return result if result.requires_grad or result.ndim else result.item()


def _array(*items: Tensor | float) -> Tensor:
    result = stack(items)
    if result.ndim > 2 or result.numel() > MAX_VALUES:
        raise ValueError(f"This list is too large. Give up to {MAX_VALUES:,} numbers, in rows")
    return result
