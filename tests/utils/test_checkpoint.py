import numpy as np
import pytest

import tinygrad_ce as tg
from tests.helpers import peak_memory
from tests.ops.table import DIFFERENTIABLE
from tinygrad_ce import nn
from tinygrad_ce.utils.checkpoint import checkpoint, checkpoint_sequential

BLOCKS = {
    "plain": lambda: [nn.Linear(32, 32), nn.Tanh()],
    "dropout": lambda: [nn.Linear(32, 32), nn.ReLU(), nn.Dropout(0.1)],
    "both": lambda: [nn.Linear(32, 32), nn.BatchNorm1d(32), nn.ReLU(), nn.Dropout(0.1)],
}


@pytest.mark.parametrize("block", BLOCKS.values(), ids=BLOCKS)
def test_32_layers_need_under_a_third_of_the_memory_and_get_the_same_gradients(block):
    def train(run):
        tg.manual_seed(0)
        model = nn.Sequential(*(nn.Sequential(*block()) for _ in range(32)))
        x = tg.randn(1024, 32)
        peak = peak_memory(lambda: run(model, x).square().mean().backward())
        return peak, [*(p.grad for p in model.parameters()), *model.buffers(), tg.rand(1)]

    whole, expected = train(lambda model, x: model(x))
    peak, found = train(lambda model, x: checkpoint_sequential(model, 6, x))
    assert peak < whole / 3
    assert all(tg.equal(a, b) for a, b in zip(found, expected, strict=True))


@pytest.mark.parametrize("case", DIFFERENTIABLE, ids=repr)
def test_every_op_gives_the_same_gradient_inside_a_checkpoint(case):
    def gradients(run):
        inputs = case.tensors()
        wanted = [x for x in inputs if x.requires_grad]
        return tg.autograd.grad(run(*inputs).sin().sum(), wanted, materialize_grads=True)

    for a, b in zip(gradients(case), gradients(lambda *xs: checkpoint(case, *xs)), strict=True):
        np.testing.assert_array_equal(a, b)


def test_nested_checkpoints_with_several_results_have_second_derivatives():
    def inner(x, scale):
        return {"a": (x * scale).sin(), "b": [x.exp()]}

    def outer(x):
        parts = checkpoint(inner, x * x, scale=3, use_reentrant=False)
        return parts["a"] * parts["b"][0]

    x = tg.tensor([0.3, -0.7], requires_grad=True)
    assert tg.autograd.gradgradcheck(lambda x: checkpoint(outer, x), (x,))
    assert tg.allclose(tg.func.jacfwd(outer)(x), tg.func.jacrev(outer)(x))


def test_neither_the_function_nor_a_users_forward_runs_again_and_later_writes_do_no_harm():
    calls = []

    class Double(tg.autograd.Function):
        forward = staticmethod(lambda ctx, x: (calls.append("forward"), 2 * x)[1])
        backward = staticmethod(lambda ctx, g: 2 * g)

    w = tg.tensor(3.0, requires_grad=True)
    y = checkpoint(lambda: (calls.append("function"), Double.apply(w * w) ** 2)[1])
    with tg.no_grad():
        w += 1
    y.backward()
    assert calls == ["function", "forward"]
    assert w.grad == 16 * 3**3


def test_an_inner_tensor_keeps_its_gradient_only_if_it_asks():
    x = tg.tensor(2.0, requires_grad=True)
    a, b, y = checkpoint(lambda: (a := x * x, b := a * 3, b * b))
    a.retain_grad()
    y.backward()
    assert (a.grad.item(), b.grad) == (72, None)
    with pytest.raises(RuntimeError, match="second time"):
        y.backward()


def test_a_loop_that_keeps_its_losses_holds_flat_memory():
    w = tg.ones(1, requires_grad=True)

    def loop(steps):
        losses = []
        for _ in range(steps):
            losses.append(checkpoint(lambda x: (x * w).tanh().sum(), tg.randn(50_000)))
            losses[-1].backward()

    assert peak_memory(lambda: loop(40)) < 1.2 * peak_memory(lambda: loop(10))


def test_too_many_segments_are_refused():
    with pytest.raises(ValueError, match="Choose 1 to 2"):
        checkpoint_sequential([tg.exp, tg.exp], 3, tg.ones(1))
