"""The cost of a gradient, against counts by hand and against what PyTorch saves."""

import numpy as np
import pytest

import tinygrad_ce as tg
from tests.helpers import leaf

F = tg.nn.functional
ARRAY = 4 * 4 * 8  # bytes


@pytest.mark.parametrize(
    ("function", "arrays"),
    [
        (lambda h, w, data: h + h - w, 0),
        (lambda h, w, data: h.reshape(-1).mean() + h.floor(), 0),  # they read only shapes
        (lambda h, w, data: h.tanh(), 1),
        (lambda h, w, data: h.sigmoid() @ w, 1),
        (lambda h, w, data: h.relu() @ w, 1),
        (lambda h, w, data: h.sin() @ w, 2),
        (lambda h, w, data: h @ data, 0),
        (lambda h, w, data: h @ w.T, 1),  # a view of a weight is that weight
        (lambda h, w, data: h @ h.T, 1),
        (lambda h, w, data: h[0].sin(), 1),  # one row holds on to the whole array
        (lambda h, w, data: F.dropout(h), 1),
        (lambda h, w, data: tg.nn.Dropout()(h), 1),
        (lambda h, w, data: h * data.named("mask"), 0),
        (lambda h, w, data: h.sort(1).values, 1),
        (lambda h, w, data: F.cross_entropy(h, [0, 1, 2, 3]), 1),
    ],
)
def test_it_counts_what_the_rules_read(function, arrays):
    w = leaf(np.eye(4))
    y = function(w + 1, w, tg.ones(4, 4).double())
    assert tg.explain(y.sum()).cost.kept_bytes == arrays * ARRAY


def test_forward_mode_takes_a_pass_for_each_input_and_reverse_mode_for_each_output():
    x, w = leaf([1.0, 2.0]), leaf(np.ones((5, 2)))
    cost = tg.explain(w @ x + tg.ones(5), mode="forward", wrt=x).cost
    assert (cost.forward_passes, cost.reverse_passes) == (12, 5)


def test_a_function_keeps_what_it_saved_and_is_not_run_again():
    calls = []

    class Scaled(tg.autograd.Function):
        @staticmethod
        def forward(ctx, x, w):
            ctx.save_for_backward(x, w)
            ctx.factor = w * 2
            return x * ctx.factor

        @staticmethod
        def backward(ctx, g):
            calls.append(g)
            return g * ctx.factor, 2 * g * ctx.saved_tensors[0]

    w = leaf(np.eye(4))
    (loss := Scaled.apply(w + 1, w).sum()).backward()
    assert (tg.explain(loss).cost.kept_bytes, len(calls)) == (2 * ARRAY, 1)


@pytest.mark.parametrize("activation", ["ReLU", "Tanh", "Sigmoid", "GELU"])
def test_an_mlp_keeps_what_pytorch_saves(activation):
    torch = pytest.importorskip("torch")

    def network(nn):
        act = getattr(nn, activation)
        return nn.Sequential(nn.Linear(5, 16), act(), nn.Linear(16, 9), act(), nn.Linear(9, 3))

    theirs, x, saved = network(torch.nn), torch.randn(7, 5), []
    with torch.autograd.graph.saved_tensors_hooks(lambda t: saved.append(t) or t, lambda t: t):
        theirs(x).square().sum()
    sizes = {t.untyped_storage().data_ptr(): t.untyped_storage().nbytes() for t in saved}
    given = {t.data_ptr() for t in (x, *theirs.parameters())}
    ours = network(tg.nn)
    optimizer = tg.optim.Adam(ours.parameters())
    for _ in range(2):  # an optimizer moves the weights in memory
        loss = ours(tg.randn(7, 5)).square().sum()
        assert tg.explain(loss).cost.kept_bytes == sum(sizes[at] for at in sizes.keys() - given)
        loss.backward()
        optimizer.step()
