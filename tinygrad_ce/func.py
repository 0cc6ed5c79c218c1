"""Both modes of automatic differentiation, as functions of functions, like `torch.func`.

An argument or a result is a tensor, or tuples, lists and dicts of tensors. No `.grad` changes.
"""

import functools
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from .autograd import functional
from .compat.unsupported import explain_missing_names
from .engine import Array, Node, Value, mode, node_of, snapshot, topological_order
from .engine.tangents import Tangents
from .engine.trees import leaves, mapped
from .ops.arguments import operand
from .ops.shapes import stack
from .tensor import Tensor

__all__ = ["grad", "jacfwd", "jacrev", "jvp", "vjp"]
Function = Callable[..., Any]
Argnums = int | tuple[int, ...]


def jvp(
    func: Function, primals: Any, tangents: Any, *, strict: bool = False, has_aux: bool = False
) -> tuple[Any, ...]:
    """Forward mode: `func(*primals)`, and its derivative in the direction `tangents`.

    It takes one pass, and keeps no graph.

    >>> x, t = tg.tensor([1.0, 2.0]), tg.tensor([1.0, 10.0])
    >>> tg.func.jvp(tg.square, (x,), (t,))
    (tensor([1., 4.]), tensor([ 2., 40.]))
    """
    if not isinstance(primals, tuple) or not isinstance(tangents, tuple):
        raise TypeError("jvp takes tuples of primals and tangents. Write jvp(f, (x,), (t,)).")
    primals = _trees(primals)
    direction = _matching("tangents", _trees(tangents), primals)
    result, aux, (derivatives,) = _forward(func, primals, [direction], has_aux, strict)
    return result, _shaped_like(result, derivatives), *aux


def vjp(func: Function, *primals: Any, has_aux: bool = False) -> tuple[Any, ...]:
    """Reverse mode: `func(*primals)`, and a function from its gradient to those of the primals.

    >>> y, back = tg.func.vjp(tg.square, tg.tensor([1.0, 2.0]))
    >>> back(tg.tensor([1.0, 10.0]))
    (tensor([ 2., 40.]),)
    """
    start, was_enabled = Node(), mode.grad_enabled
    with mode.set("grad_enabled", True), mode.set("needs_graph", True):
        inputs = mapped(_trees(primals), Tensor, lambda x: functional.variable(x, was_enabled))
        result, *aux = _call(func, inputs, has_aux)
        xs, ys = _tensors(inputs), _tensors(result)
        nodes = topological_order(node for y in ys if (node := node_of(y)))
    # A result has a graph only if it depends on an outer tensor that needs a gradient.
    is_linked = was_enabled and any(node.serial < start.serial for node in nodes)

    def back(cotangents: Any, retain_graph: bool = True, create_graph: bool | None = None) -> Any:
        vs = _matching("cotangents", _trees([cotangents]), [result])
        if create_graph is None:
            create_graph = mode.grad_enabled and (is_linked or any(v.requires_grad for v in vs))
        return _shaped_like(inputs, functional.times_jacobian(vs, ys, xs, create_graph))

    shown, *aux = (result, *aux) if is_linked else mapped((result, *aux), Tensor, Tensor.detach)
    return shown, back, *aux


def grad(func: Function, argnums: Argnums = 0, has_aux: bool = False) -> Function:
    """A function that gives the gradient of `func`, whose result is one number.

    >>> tg.func.grad(tg.func.grad(lambda x: x**3))(tg.tensor(2.0))
    tensor(12.)
    """

    def gradients(func: Function, primals: tuple[Any, ...]) -> tuple[Any, ...]:
        y, back, *aux = vjp(func, *primals, has_aux=has_aux)
        if not isinstance(y, Tensor) or y.ndim:
            given = f"shape {y.shape}" if isinstance(y, Tensor) else f"a {type(y).__name__}"
            raise RuntimeError(
                f"grad needs one number, but got {given}. Add .sum(), or use jacrev."
            )
        return y, aux, [_tensors(back(np.ones((), y.dtype)))]

    return _derivative(func, argnums, gradients)


def jacrev(
    func: Function, argnums: Argnums = 0, *, has_aux: bool = False, chunk_size: int | None = None
) -> Function:
    """A function that gives the Jacobian of `func`: one backward pass for each number it returns.

    >>> tg.func.jacrev(tg.square)(tg.tensor([1.0, 2.0]))
    tensor([[2., 0.],
            [0., 4.]])
    """

    def rows(func: Function, primals: tuple[Any, ...]) -> tuple[Any, ...]:
        result, back, *aux = vjp(func, *primals, has_aux=has_aux)
        found = (_tensors(back(_shaped_like(result, unit))) for unit in _basis(result))
        return result, aux, _blocks(list(found), result, primals, axis=0)

    return _derivative(func, argnums, rows)


def jacfwd(
    func: Function, argnums: Argnums = 0, has_aux: bool = False, *, randomness: str = "error"
) -> Function:
    """A function that gives the Jacobian of `func`: one tangent for each number of its input.

    >>> tg.func.jacfwd(tg.square)(tg.tensor([1.0, 2.0]))
    tensor([[2., 0.],
            [0., 4.]])
    """
    if randomness not in ("error", "same"):
        raise ValueError('jacfwd calls the function once, so write randomness="same".')

    def columns(func: Function, primals: tuple[Any, ...]) -> tuple[Any, ...]:
        result, aux, found = _forward(func, primals, _basis(primals), has_aux)
        return result, aux, zip(*_blocks(found, primals, result, axis=-1), strict=True)

    return _derivative(func, argnums, columns)


def _forward(
    func: Function,
    primals: tuple[Any, ...],
    directions: Sequence[Sequence[Tensor]],
    has_aux: bool,
    strict: bool = False,
) -> tuple[Any, Any, list[Sequence[Tensor]]]:
    """The result, what came with it, and the derivatives of its tensors in each direction."""
    if mode.tangents or mode.needs_graph:  # an outer transform will differentiate this one
        result, back, *aux = vjp(func, *primals, has_aux=has_aux)
        with mode.set("needs_graph", True):
            _, transposed = vjp(back, mapped(result, Tensor, lambda y: y.new_zeros(y.shape)))
            found = [transposed(_shaped_like(primals, each)) for each in directions]
        return result, aux, list(map(_tensors, found))
    inputs = mapped(primals, Tensor, functional.variable)
    xs = _tensors(inputs)
    seeds = [[snapshot(each[i], x.dtype) for each in directions] for i, x in enumerate(xs)]
    given = _tensors([primals, directions])
    tangents = Tangents(zip(xs, seeds, strict=True), any(x.requires_grad for x in given))
    with mode.set("grad_enabled", True), mode.set("tangents", tangents):
        result, *aux = _call(func, inputs, has_aux)
        ys = _tensors(result)
        found = [tangents.of(y) for y in ys]
    if strict and None in found:
        raise RuntimeError("A result does not depend on the primals. Pass strict=False for zeros.")
    columns: list[Sequence[Array]] = [
        [np.zeros(y.shape, y.dtype)] * len(directions) if each is None else each
        for y, each in zip(ys, found, strict=True)
    ]
    result, *aux = mapped((result, *aux), Tensor, tangents.finished)
    rows = zip(*columns, strict=True)
    return result, aux, [[tangents.finished(Value.wrap(t)) for t in row] for row in rows]


def _derivative(func: Function, argnums: Argnums, differentiate: Function) -> Function:
    """`differentiate` gives the result, the extra result, and a block for each output and input."""
    chosen = argnums if isinstance(argnums, tuple) else (argnums,)

    @functools.wraps(func, updated=())
    def derivative(*args: Any, **options: Any) -> Any:
        if len({i % len(args) for i in chosen if -len(args) <= i < len(args)}) != len(chosen):
            raise ValueError(
                f"argnums={argnums} must pick different ones of {len(args)} arguments."
            )

        def of_chosen(*primals: Any) -> Any:
            given = list(args)
            for i, primal in zip(chosen, primals, strict=True):
                given[i] = primal
            return func(*given, **options)

        primals = _trees(args[i] for i in chosen)
        result, aux, blocks = differentiate(of_chosen, primals)
        form = primals if isinstance(argnums, tuple) else primals[0]
        found = _shaped_like(result, [_shaped_like(form, row) for row in blocks])
        return (found, *aux) if aux else found

    return derivative


def _call(func: Function, inputs: Any, has_aux: bool) -> tuple[Any, ...]:
    """The function's result, followed by the extra result if it has one."""
    given = func(*inputs)
    if has_aux and not (isinstance(given, tuple) and len(given) == 2):
        raise TypeError("With has_aux=True the function must return a pair, (result, aux).")
    results: tuple[Any, ...] = given if has_aux else (given,)
    if not _tensors(results[0]):
        raise TypeError(
            f"The function returned {results[0]!r:.60}, which has no tensor to differentiate. "
            "Return tensors, without .item() or .numpy()."
        )
    return results


def _basis(tree: Any) -> list[list[Tensor]]:
    """For each number in the tree, tensors of the tree's shapes with a 1 at only that place."""
    xs = _tensors(tree)
    ends = np.cumsum([x.numel() for x in xs])
    if not all(x.numel() for x in xs):
        raise ValueError("A Jacobian needs tensors that hold numbers, but one of them is empty.")
    parts = np.split(np.eye(ends[-1], dtype=bool), ends[:-1], axis=1)
    return [
        [Value.wrap(p[k].reshape(x.shape).astype(x.dtype)) for p, x in zip(parts, xs, strict=True)]
        for k in range(ends[-1])
    ]


def _blocks(found: Sequence[Sequence[Tensor]], seeded: Any, other: Any, axis: int) -> list[Any]:
    """A Jacobian's blocks, from what each vector of `_basis(seeded)` gave for the `other` side."""
    blocks, start = [], 0
    for a in _tensors(seeded):
        passes, start = found[start : start + a.numel()], start + a.numel()
        blocks.append(
            [
                stack(parts, axis).view(b.shape + a.shape if axis else a.shape + b.shape)
                for b, *parts in zip(_tensors(other), *passes, strict=True)
            ]
        )
    return blocks


def _matching(name: str, given: Any, needed: Any) -> list[Tensor]:
    shapes, needed_shapes = (mapped(list(t), Tensor, lambda x: x.shape) for t in (given, needed))
    if repr(shapes) != repr(needed_shapes):
        raise ValueError(f"The {name} have the shapes {shapes}, but must have {needed_shapes}.")
    return _tensors(given)


def _trees(values: Iterable[Any]) -> tuple[Any, ...]:
    """Numbers, lists of numbers and arrays become tensors."""
    trees = (mapped(value, np.ndarray, operand) for value in values)
    return tuple(tree if _tensors(tree) else operand(tree) for tree in trees)


def _tensors(tree: Any) -> list[Tensor]:
    return list(leaves(tree, Tensor))


def _shaped_like(tree: Any, values: Iterable[Any]) -> Any:
    rest = iter(values)
    return mapped(tree, Tensor, lambda _: next(rest))


explain_missing_names(globals())
