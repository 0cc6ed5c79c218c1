"""Forward mode as steps, and the evaluation traces of both modes."""

from unicodedata import normalize

import numpy as np
import pytest

import tinygrad_ce as tg
from tests.helpers import close, leaf
from tests.ops.table import DIFFERENTIABLE

F = tg.nn.functional


def forward(y, x, **options):
    return tg.explain(y, mode="forward", wrt=x, **options)


@pytest.mark.parametrize("case", DIFFERENTIABLE, ids=repr)
def test_tangents_agree_with_reverse_mode(case):
    inputs, rng = case.tensors(), np.random.default_rng(1)
    y = case(*inputs) * 1
    g = rng.normal(size=y.shape)
    y.backward(tg.tensor(g))
    for x in (x for x in inputs if x.grad is not None):
        steps = forward(y, x, tangent=(v := rng.normal(size=x.shape)))
        close(np.sum(g * steps[-1].tangent), np.sum(x.grad.numpy() * v), 1e-8, atol=1e-10)
        assert "bytes of intermediate values" in " ".join(str(steps).split())


@pytest.mark.parametrize(
    ("function", "formula"),
    [
        (lambda x, b: x.relu(), "(∂x/∂t)·[x > 0]"),  # although max(t, 0) fits some tangents
        (lambda x, b: x + b, "∂x/∂t"),  # although b is 0
        (lambda x, b: x @ tg.eye(2).double().named("W"), "(∂x/∂t) @ W"),  # although W is Wᵀ
        (lambda x, b: F.linear(x, tg.eye(2).double().named("W"), b + 1), "(∂x/∂t) @ Wᵀ"),
        (lambda x, b: x.sort(1).values, "gather(∂x/∂t, indices)"),  # it does not sort the tangent
        (lambda x, b: x.softmax(1), "(∂x/∂t)·y − Σ((∂x/∂t)·y, axis=1)·y"),
        (lambda x, b: x.log_softmax(1), "Jacobian × ∂x/∂t"),
        (lambda x, b: F.cross_entropy(x, [0, 1]), "Σ((∂x/∂t)·(p − y)/N)"),
    ],
)
def test_a_formula_holds_for_every_tangent(function, formula):
    x = leaf([[2.0, 1.0], [0.5, 3.0]], name="x")
    y = function(x, leaf([0.0, 0.0])).named("y")
    assert forward(y, x, tangent=np.zeros((2, 2)))[-1].edges[0].formula == formula


def test_the_default_direction_is_named_and_nothing_changes():
    x, norm = leaf([[1.0, 2.0], [4.0, 3.0], [0.0, 9.0]], name="x"), tg.nn.BatchNorm1d(2).double()
    y = norm(x)
    mean, steps = norm.running_mean.tolist(), forward(y, x)
    assert "only x[0, 0], the first of the 6 numbers of x" in str(steps)
    assert (x.grad, norm.weight.grad) == (None, None)
    assert norm.running_mean.tolist() == mean
    nudge = tg.tensor([[1e-6, 0], [0, 0], [0, 0]])
    slope = (norm(x + nudge) - norm(x - nudge)) / 2e-6
    close(steps[-1].tangent, slope.detach().numpy(), 1e-6, atol=1e-9)


def test_wrt_may_lie_in_the_middle_and_behind_a_recurrent_layer(tmp_path):
    h = tg.nn.GRU(2, 3).double()(tg.randn(4, 1, 2).double())[0]
    loss = tg.nn.LSTM(3, 2).double()(h)[0].sum()
    steps = forward(loss, h)
    close(steps[-1].tangent, tg.autograd.grad(loss, h)[0][0, 0, 0].item())
    assert not steps[0].tangent.any()
    assert "Forward mode from h to loss" in steps.save(tmp_path / "a.html").read_text("utf-8")


def test_bad_arguments_say_what_to_give():
    x, data = leaf([1.0, 2.0], name="x"), tg.tensor([3.0, 4.0], name="data")
    y = (x * data).sum()
    for options, message in [
        ({"mode": "forward"}, "as wrt=x"),
        ({"mode": "forward", "wrt": "x"}, "as wrt=x"),
        ({"mode": "forward", "wrt": leaf(1.0)}, "not in the graph of y"),
        ({"mode": "forward", "wrt": data}, "requires_grad=True"),
        ({"wrt": x}, 'add mode="forward"'),
        ({"tangent": [1, 0]}, 'add mode="forward"'),
        ({"mode": "backward"}, 'Give "reverse" or "forward"'),
        ({"mode": "forward", "wrt": x, "tangent": 1}, r"shape \(\) for x, which has shape \(2,\)"),
    ]:
        with pytest.raises((ValueError, TypeError), match=message):
            tg.explain(y, **options)
    with pytest.raises(ValueError, match=r"x has shape \(2,\). Use scalar tensors"):
        tg.explain(y).trace()


def baydin():
    x1, x2 = leaf(2.0, name="x1"), leaf(5.0, name="x2")
    return (tg.log(x1) + x1 * x2 - tg.sin(x2)).named("y"), x1


TABLE_2 = """Forward mode from x1 to y

Evaluation trace
  The pass starts from x1. A dot marks the derivative by x1.
    Primal                   Tangent
    v₋₁ = x1       = 2       v̇₋₁ = ẋ1              = 1
    v₀ = x2        = 5       v̇₀ = ẋ2               = 0
    v₁ = log(v₋₁)  = 0.693   v̇₁ = v̇₋₁/v₋₁          = 0.5
    v₂ = v₋₁·v₀    = 10      v̇₂ = v̇₋₁·v₀ + v̇₀·v₋₁  = 5
    v₃ = sin(v₀)   = -0.959  v̇₃ = v̇₀·cos(v₀)       = 0
    v₄ = v₁ + v₂   = 10.693  v̇₄ = v̇₁ + v̇₂          = 5.5
    v₅ = v₄ − v₃   = 11.652  v̇₅ = v̇₄ − v̇₃          = 5.5
    y = v₅         = 11.652  ẏ = v̇₅                = 5.5"""
TABLE_3 = """Backpropagation from y

Evaluation trace
  A bar marks the derivative of y. Read the adjoints upward.
    Primal                   Adjoint
    v₋₁ = x1       = 2       x̄1 = v̄₋₁            = 5.5
    v₀ = x2        = 5       x̄2 = v̄₀             = 1.716
    v₁ = log(v₋₁)  = 0.693   v̄₋₁ = v̄₋₁ + v̄₁/v₋₁  = 5.5
    v₂ = v₋₁·v₀    = 10      v̄₋₁ = v̄₂·v₀         = 5
                             v̄₀ = v̄₀ + v̄₂·v₋₁    = 1.716
    v₃ = sin(v₀)   = -0.959  v̄₀ = v̄₃·cos(v₀)     = -0.284
    v₄ = v₁ + v₂   = 10.693  v̄₁ = v̄₄             = 1
                             v̄₂ = v̄₄             = 1
    v₅ = v₄ − v₃   = 11.652  v̄₄ = v̄₅             = 1
                             v̄₃ = −v̄₅            = -1
    y = v₅         = 11.652  v̄₅ = ȳ              = 1"""


def test_the_example_of_baydin_and_others_gives_their_two_tables():
    y, x1 = baydin()
    for steps, table in [(forward(y, x1), TABLE_2), (tg.explain(y), TABLE_3)]:
        assert normalize("NFD", str(steps.trace())) == normalize("NFD", table)


def test_a_trace_is_mathematics_in_latex_and_a_table_elsewhere(tmp_path):
    trace = tg.explain(baydin()[0]).trace()
    assert r"\(\bar{x}_{1} = {\bar{v}}_{-1}\)" in trace.save(tmp_path / "a.tex").read_text("utf-8")
    assert "| v₀ = x2 | \\= 5 |" in trace.save(tmp_path / "a.md").read_text("utf-8")
    assert "<td>v₀ = x2<td>= 5<td>" in trace._repr_html_()
