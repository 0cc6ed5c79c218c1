"""Derivatives returned as values. Of these functions, only `backward` changes a `.grad`."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from ..creation import ones_like, tensor, zeros, zeros_like
from ..engine import Array, Node, Operand, Value, lifetime, mode, node_of, walk
from ..engine.accumulation import add
from ..engine.walk import seed
from ..ops.arguments import operand
from ..ops.shapes import clone, stack
from ..tensor import Tensor


def grad(
    outputs: Tensor | Sequence[Tensor],
    inputs: Tensor | Iterable[Tensor],
    grad_outputs: Operand | None = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    *,
    allow_unused: bool = False,
    materialize_grads: bool = False,
) -> tuple[Any, ...]:
    """The gradient of the outputs' sum, weighted by `grad_outputs`, for each of the inputs.

    With `create_graph` the gradients have graphs of their own. An input that the outputs do not
    depend on is an error, or None with `allow_unused`, or zeros with `materialize_grads`.

    >>> x = tg.tensor(2.0, requires_grad=True)
    >>> (slope,) = tg.autograd.grad(x**3, x, create_graph=True)
    >>> slope.item(), tg.autograd.grad(slope, x)[0].item()
    (12.0, 12.0)
    """
    outputs, inputs = _as_list(outputs), _as_list(inputs)
    targets = [_input_node(x, position) for position, x in enumerate(inputs)]
    ends = set(targets)
    seeds: dict[Node, Array] = {}
    for output, weights in zip(outputs, _weights(grad_outputs, outputs), strict=True):
        node, start = seed(output, weights, create_graph)
        seeds[node] = add(seeds[node], start) if node in seeds else start
    arrived, walked = {}, []
    for step in walk(seeds, create_graph, ends, is_training=True):
        if step.node in ends:
            arrived[step.node] = step.upstream
        if step.shares or step.node not in ends:  # the walk may stop at an input
            walked.append(step.node)

    gradients: list[Tensor | None] = []
    for position, (x, node) in enumerate(zip(inputs, targets, strict=True)):
        if node in arrived:
            found = arrived[node]
            gradients.append(clone(found) if isinstance(found, Value) else Value.wrap(found))
        elif allow_unused or materialize_grads:
            gradients.append(zeros_like(x) if materialize_grads else None)
        else:
            raise RuntimeError(
                f"The outputs were not computed from input {position}, so it has no gradient. "
                "Leave it out, or pass allow_unused=True to get None for it."
            )
    lifetime.release(walked, seeds, create_graph if retain_graph is None else retain_graph)
    return tuple(gradients)


def jacobian(func: Callable[..., Any], inputs: Operand, create_graph: bool = False) -> Any:
    """Every partial derivative of `func`, in a tensor of shape `output.shape + input.shape`.

    A tuple of inputs, or of outputs, gives a tuple of Jacobians.

    >>> tg.autograd.jacobian(lambda z: z.softmax(0), tg.tensor([0.0, 0.0]))
    tensor([[ 0.25, -0.25],
            [-0.25,  0.25]])
    """
    with mode.set("grad_enabled", True):
        xs = [variable(x, create_graph) for x in _as_tuple(inputs)]
        outputs = func(*xs)
        blocks = [jacobian_blocks(operand(y), xs, create_graph) for y in _as_tuple(outputs)]
    rows = tuple(row if isinstance(inputs, tuple) else row[0] for row in blocks)
    return rows if isinstance(outputs, tuple) else rows[0]


def hessian(func: Callable[..., Any], inputs: Operand, create_graph: bool = False) -> Any:
    """Every second derivative of a scalar function, which is the Jacobian of its gradient.

    >>> tg.autograd.hessian(lambda x: (x**3).sum(), tg.tensor([1.0, 2.0]))
    tensor([[ 6.,  0.],
            [ 0., 12.]])
    """

    def scalar(*xs: Tensor) -> Tensor:
        y = operand(func(*xs))
        if y.numel() != 1:
            raise ValueError(f"hessian needs one number, but got shape {y.shape}. Add .sum().")
        return y.reshape(())

    def gradient(*xs: Tensor) -> Any:
        return jacobian(scalar, xs if isinstance(inputs, tuple) else xs[0], create_graph=True)

    return jacobian(gradient, inputs, create_graph)


def vjp(
    func: Callable[..., Any], inputs: Operand, v: Any = None, create_graph: bool = False
) -> tuple[Any, Any]:
    """The result of `func`, and `v` times its Jacobian. That is what one backward pass computes.

    >>> tg.autograd.functional.vjp(tg.square, tg.tensor([1.0, 2.0]), tg.tensor([1.0, 10.0]))
    (tensor([1., 4.]), tensor([ 2., 40.]))
    """
    with mode.set("grad_enabled", True):
        xs = [variable(x, create_graph) for x in _as_tuple(inputs)]
        outputs = func(*xs)
        ys = _as_tuple(outputs)
        products = times_jacobian(_vectors(v, ys), ys, xs, create_graph)
    return _like(outputs, ys, create_graph), _like(inputs, products, create_graph)


def jvp(
    func: Callable[..., Any], inputs: Operand, v: Any = None, create_graph: bool = False
) -> tuple[Any, Any]:
    """The result of `func`, and its Jacobian times `v`: the derivative in the direction `v`.

    >>> tg.autograd.functional.jvp(tg.sum, tg.tensor([1.0, 2.0]), tg.tensor([1.0, 10.0]))
    (tensor(3.), tensor(11.))
    """
    with mode.set("grad_enabled", True):
        xs = [variable(x, create_graph) for x in _as_tuple(inputs)]
        outputs = func(*xs)
        ys = _as_tuple(outputs)
        # u·J is linear in u, so its own backward pass multiplies by J from the other side.
        us = [zeros_like(y, requires_grad=True) for y in ys]
        products = times_jacobian(
            _vectors(v, xs), times_jacobian(us, ys, xs, True), us, create_graph
        )
    return _like(outputs, ys, create_graph), _like(outputs, products, create_graph)


def _vectors(v: Any, tensors: Sequence[Tensor]) -> tuple[Any, ...]:
    if v is None and [t.numel() for t in tensors] != [1]:
        raise RuntimeError("v may be left out only for a single number. Give a v of its shape.")
    vectors = _as_tuple(ones_like(tensors[0]) if v is None else v)
    given, needed = ([operand(t).shape for t in side] for side in (vectors, tensors))
    if given != needed:
        raise RuntimeError(f"v has shapes {given}, but must have {needed}.")
    return vectors


def times_jacobian(
    vs: Sequence[Tensor], ys: Sequence[Tensor], xs: Sequence[Tensor], create_graph: bool
) -> tuple[Tensor, ...]:
    used = [i for i, y in enumerate(ys) if y.requires_grad]
    outputs, weights = [ys[i] for i in used], [operand(vs[i]) for i in used]
    return grad(outputs, xs, weights, True, create_graph, materialize_grads=True)


def _like(form: object, tensors: Sequence[Tensor], keep_graph: bool) -> Any:
    results = tuple(t if keep_graph else t.detach() for t in tensors)
    return results if isinstance(form, tuple) else results[0]


def jacobian_blocks(y: Tensor, xs: list[Tensor], create_graph: bool = False) -> tuple[Tensor, ...]:
    """One backward walk for each element of `y` gives one row of each input's Jacobian."""
    if not y.requires_grad or not y.numel():
        return tuple(zeros(y.shape + x.shape, dtype=x.dtype) for x in xs)
    rows = []
    for element in np.ndindex(y.shape):
        selector = np.zeros(y.shape)
        selector[element] = 1
        rows.append(grad(y, xs, selector, True, create_graph, materialize_grads=True))
    return tuple(stack([row[i] for row in rows]).view(y.shape + x.shape) for i, x in enumerate(xs))


def variable(data: Operand, create_graph: bool = False) -> Tensor:
    """A copy to differentiate by. With `create_graph` it stays linked to the graph of `data`."""
    x = operand(data)
    return clone(x) if create_graph and x.requires_grad else tensor(x, requires_grad=True)


def _input_node(x: object, position: int) -> Node:
    if not isinstance(x, Tensor) or (node := node_of(x)) is None or not x.requires_grad:
        raise RuntimeError(
            f"Input {position} is not a tensor that needs a gradient. "
            "Make it with requires_grad=True, before computing the outputs."
        )
    return node


def _weights(grad_outputs: Operand | None, outputs: list[Tensor]) -> Sequence[Operand | None]:
    if grad_outputs is None:
        return [None] * len(outputs)
    weights: Sequence[Operand | None] = [grad_outputs]
    # For a single output, a list of numbers is its weights, and [tensor] is a list of weights.
    if isinstance(grad_outputs, list | tuple) and (
        len(outputs) > 1 or all(w is None or hasattr(w, "shape") for w in grad_outputs)
    ):
        weights = grad_outputs
    if len(weights) != len(outputs):
        raise ValueError(f"grad got {len(weights)} grad_outputs for {len(outputs)} outputs.")
    return weights


def _as_list(tensors: Any) -> list[Tensor]:
    return [tensors] if hasattr(tensors, "shape") or np.isscalar(tensors) else list(tensors)


def _as_tuple(values: object) -> tuple[Any, ...]:
    return values if isinstance(values, tuple) else (values,)


def backward(
    tensors: Tensor | Sequence[Tensor],
    grad_tensors: Tensor | Sequence[Tensor | None] | None = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
) -> None:
    """One backward pass from several tensors, each weighted by its gradient if that is given."""
    outputs = [tensors] if isinstance(tensors, Tensor) else tensors
    weights = [grad_tensors] if isinstance(grad_tensors, Tensor) else grad_tensors
    pairs = zip(outputs, weights or [None] * len(outputs), strict=True)
    total = sum((y.view(()) if g is None else (y * g).sum() for y, g in pairs), zeros(()))
    total.backward(None, retain_graph, create_graph)
