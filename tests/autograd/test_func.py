"""Forward mode against reverse mode, and all of `tg.func` against PyTorch."""

import numpy as np
import pytest

import tinygrad_ce as tg
from tests.helpers import peak_memory
from tests.ops.table import DIFFERENTIABLE
from tinygrad_ce import nn
from tinygrad_ce.engine.trees import leaves
from tinygrad_ce.func import grad, jacfwd, jacrev, jvp, vjp


@pytest.mark.parametrize("case", DIFFERENTIABLE, ids=repr)
def test_forward_mode_agrees_with_reverse_mode(case):
    inputs = case.tensors()
    varied = tuple(i for i, x in enumerate(inputs) if x.requires_grad)
    rng = np.random.default_rng(0)
    tangents = tuple(np.array(rng.normal(size=inputs[i].shape)) for i in varied)

    def function(*xs):
        given = dict(zip(varied, xs, strict=True))
        return case(*(given.get(i, x) for i, x in enumerate(inputs)))

    value, pushed = jvp(function, tuple(inputs[i] for i in varied), tangents)
    result = case(*inputs)
    weights = np.array(rng.normal(size=result.shape))
    pulled = tg.autograd.grad(result, [inputs[i] for i in varied], weights, materialize_grads=True)
    assert tg.equal(value, result)
    assert (pushed.shape, pushed.dtype) == (result.shape, result.dtype)
    expected = sum((g * t).sum().item() for g, t in zip(pulled, tangents, strict=True))
    assert (pushed * weights).sum().item() == pytest.approx(expected, rel=1e-10, abs=1e-12)


def test_a_users_op_gets_forward_mode_from_its_rule():
    @tg.op
    def cubes_times(x, w):
        return x**3 @ w

    cubes_times.rule("x")(lambda g, out, x, w: g @ w.T * 3 * x**2)
    cubes_times.rule("w")(lambda g, out, x, w: (x**3).T @ g)
    x, w, dx, dw = np.random.default_rng(0).normal(size=(4, 3, 3))
    tangent = jvp(cubes_times, (x, w), (dx, dw))[1]
    np.testing.assert_allclose(tangent, 3 * x**2 * dx @ w + x**3 @ dw, rtol=1e-12)


@pytest.mark.parametrize("needs_gradient", [False, True])
def test_memory_does_not_grow_with_depth(needs_gradient):
    layer = nn.Linear(64, 64).requires_grad_(needs_gradient)
    x = tg.randn(256, 64)

    def peak(depth):
        def network(h):
            for _ in range(depth):
                h = layer(h).tanh().view(-1).view(256, 64) + h
            return h

        return peak_memory(lambda: jvp(network, (x,), (x,)))

    assert peak(100) < 1.1 * peak(4)


def two(a, b):
    return (a @ b).sin(), {"norm": (a * a).sum() * b}


def written(lib, x):
    y = lib.zeros(2, 3, dtype=x.dtype)
    y[0] = x[1] * 2
    y[1] += y[0].exp()
    return y.T


def scalar(x, scale=1.0):
    return (x.sin() * x[0]).sum() * scale


PROGRAMS = [
    "f.jvp(two, (a, b), (a * 2, b + 1))",
    "f.jvp(lambda x: (x.exp(), x * 2), (a,), (a,), has_aux=True)",
    "f.jvp(lambda x: b * 2, (a,), (a,))",
    "f.jvp(lambda x: x, (a,), (a * 2,))",
    "f.jvp(lambda x: x.detach() * x, (a,), (a,))",
    "f.jvp(lambda x: written(lib, x), (a,), (a * 3,))",
    "f.jvp(lambda p: p['w'] @ p['v'], ({'w': a, 'v': b},), ({'w': a, 'v': -b},))",
    "f.vjp(two, a, b)[1]((a[:, 0], {'norm': b}))",
    "f.grad(scalar)(a, scale=3.0)",
    "f.grad(lambda p, q: scalar(p[0] @ p[1]) * q.sum(), argnums=(1, 0))([a, b], b)",
    "f.grad(lambda x: (scalar(x), x * 2), has_aux=True)(a)",
    "f.grad(lambda x, y: y.sum())(a, b)",
    *(f"f.{name}(two, argnums=(0, 1))(a, b)" for name in ("jacfwd", "jacrev")),
    *(f"f.{name}(two, argnums=1)(a, b)" for name in ("jacfwd", "jacrev")),
    "f.jacrev(two, argnums=-1)(a, b)",
    *(f"f.{name}(two, has_aux=True)(a, b)" for name in ("jacfwd", "jacrev")),
    *(
        f"f.{x}(f.{y}(scalar))(a)"
        for x in ("jacfwd", "jacrev")
        for y in ("jacfwd", "jacrev", "grad")
    ),
    "f.jacfwd(f.jacfwd(f.jacrev(scalar)))(b)",
    "f.jacfwd(f.jacrev(f.jacfwd(scalar)))(b)",
    "f.jvp(f.grad(scalar), (a,), (a * a,))",
    "f.jvp(lambda x: f.vjp(lambda y: y.sin(), x)[1](x), (a,), (a,))",
    "f.jvp(lambda x: f.jvp(lambda y: x * y * y, (b,), (b,))[1], (a,), (a,))",
    "f.jvp(lambda x: x * f.grad(lambda y: (x * x).sum())(b), (a,), (a,))",
    "f.grad(lambda x: f.jvp(lambda y: (x * y).tanh(), (b,), (b,))[1].sum())(a)",
    "f.grad(lambda x: (x * f.grad(lambda y: (x + y).sum())(x)).sum())(a)",
    "lib.autograd.grad(f.grad(lambda x: scalar(x * w))(a).sum(), w)",
    "lib.no_grad()(f.jacfwd(two))(a, w)",
    "lib.no_grad()(f.jacrev(f.grad(scalar)))(a)",
]


@pytest.mark.parametrize("program", PROGRAMS)
def test_the_same_as_pytorch(program):
    torch = pytest.importorskip("torch")

    def run(lib):
        rng = np.random.default_rng(1)
        a, b = lib.tensor(rng.normal(size=(2, 3))), lib.tensor(rng.normal(size=3))
        w = b.clone().requires_grad_()
        return eval(program, {**globals(), "lib": lib, "f": lib.func, "a": a, "b": b, "w": w})

    ours, theirs = run(tg), run(torch)
    pairs = list(zip(leaves(ours, tg.Tensor), leaves(theirs, torch.Tensor), strict=True))
    assert pairs
    assert isinstance(ours, tuple) == isinstance(theirs, tuple)
    for mine, other in pairs:
        assert (mine.shape, mine.requires_grad) == (other.shape, other.requires_grad)
        np.testing.assert_allclose(mine.detach(), other.detach(), rtol=1e-10, atol=1e-13)


def test_a_jacobian_calls_the_function_once_so_all_columns_share_one_dropout_mask():
    model = nn.Sequential(nn.BatchNorm1d(3), nn.Dropout(0.5)).double()
    x = tg.randn(4, 3).double()
    tg.manual_seed(0)
    forward = jacfwd(model)(x)
    assert model[0].num_batches_tracked == 1
    tg.manual_seed(0)
    assert tg.allclose(forward, jacrev(model)(x))
    assert all(p.grad is None for p in model.parameters())


def test_training_through_forward_mode_raises_rather_than_losing_the_gradient():
    layer, x = nn.Linear(2, 1), tg.ones(2)
    slope = jvp(layer, (x,), (x,))[1]
    with tg.watch() as run, pytest.raises(RuntimeError, match="call the function again"):
        (slope + layer(x)).backward()
    assert not len(run.losses)
    with pytest.raises(RuntimeError, match="keeps no graph"):
        tg.autograd.grad(slope, layer.weight, allow_unused=True)


class Double(tg.autograd.Function):
    forward = staticmethod(lambda ctx, x: 2 * x)
    backward = staticmethod(lambda ctx, g: 2 * g.detach())


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: jvp(tg.exp, x, x), r"Write jvp\(f, \(x,\), \(t,\)\)"),
        (lambda x: jvp(tg.exp, (x,), (x[:1],)), "must have"),
        (lambda x: jvp(tg.add, (x, x), (x,)), "must have"),
        (lambda x: jvp(tg.exp, (x.long(),), (x,)), "float"),
        (lambda x: jvp(lambda y: y.sum().item(), (x,), (x,)), "no tensor"),
        (lambda x: jvp(lambda y: x * 2, (x,), (x,), strict=True), "does not depend"),
        (lambda x: jvp(tg.no_grad(tg.exp), (x,), (x,)), "would stop a tangent"),
        (lambda x: jvp(tg.no_grad(lambda y: y[0]), (x,), (x,)), "would stop a tangent"),
        (lambda x: jvp(Double.apply, (x,), (x,)), "cannot pass Double"),
        (lambda x: vjp(tg.exp, x)[1](x[:1]), "must have"),
        (lambda x: grad(tg.exp)(x), "one number"),
        (lambda x: grad(tg.sum, has_aux=True)(x), "pair"),
        (lambda x: grad(tg.sum, argnums=1)(x), "argnums"),
        (lambda x: jacfwd(tg.exp)(x[:0]), "empty"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(Exception, match=message):
        call(tg.ones(2))
