"""`check_rule` on rules that are worked out here by hand."""

import numpy as np
import pytest

import tinygrad_ce as tg

X = np.array([[0.5, 1.0, 2.0], [0.25, 0.0, 3.0]])
W, B = np.arange(12.0).reshape(3, 4), np.ones(3)


@pytest.mark.parametrize("convert", [np.array, lambda x: tg.tensor(x).float()])
@pytest.mark.parametrize(
    ("mistake", "forward", "backward", "inputs"),
    [
        (None, lambda x: np.exp(-(x**2)), lambda g, x: -2 * g * x * np.exp(-(x**2)), [X]),
        (None, np.log, lambda g, x: g / x, [X * 1e-8 + 1e-9]),
        (None, np.sqrt, lambda g, x: g / (2 * np.sqrt(x)), [X * 1e6]),
        (None, lambda x: x * (x > 0), lambda g, x: g * (x > 0), [X]),
        (None, lambda x: (x**2).sum() + 1e4, lambda g, x: 2 * g * x, [X]),
        (None, lambda x, w: x @ w, lambda g, x, w: (g @ w.T, x.T @ g), [X, W]),
        (None, lambda x, b: x + b, lambda g, x, b: (g, g.sum(0)[None]), [X, B]),
        ("missing-upstream", lambda x: (x**2).sum(), lambda g, x: 2 * x, [X]),
        ("missing-upstream", np.sin, lambda g, x: np.cos(x), [X]),
        ("sign", np.cos, lambda g, x: g * np.sin(x), [X]),
        ("factor-2", lambda x: x**2, lambda g, x: g * x, [X]),
        ("skipped-op", lambda x: x * (x > 0), lambda g, x: g, [X]),  # right for these inputs alone
        ("skipped-op", lambda x: x * (x > 0), lambda g, x: g, [X + 1]),
        ("unknown", lambda x: 4001 * x, lambda g, x: 4000 * g, [X]),
        ("unknown", lambda x: x**2, lambda g, x: g * x / 0, [X]),
        ("transposed", lambda x, w: x @ w, lambda g, x, w: (g @ w.T, g.T @ x), [X, W]),
        ("unsummed-broadcast", lambda x, b: x + b, lambda g, x, b: (g, g), [X, B]),
        ("unknown", lambda x, b: x + b, lambda g, x, b: g, [X, B]),
        ("batch-mean", lambda x: (x**2).mean(), lambda g, x: 2 * g * x, [X]),
        ("skipped-op", lambda x: np.minimum(x, 50), lambda g, x: g * (x < 60), [X * 17]),
        ("unanswered", np.sin, lambda g, x: ..., [X]),
    ],
)
def test_a_rule_gets_its_verdict(mistake, forward, backward, inputs, convert):
    verdict = tg.check_rule(forward, backward, *map(convert, inputs))
    assert (verdict.ok, verdict.mistake) == (mistake is None, mistake)


def test_targets_stay_as_they_are_and_the_random_stream_too():
    z, y = tg.zeros(3, 3, requires_grad=True), tg.eye(3)
    tg.manual_seed(1)
    loss = tg.nn.functional.cross_entropy
    assert tg.check_rule(loss, lambda g, z, y: g * (z.softmax(1) - y) / 3, z, y)
    assert not tg.check_rule(loss, lambda g, z, y: (g * z.softmax(1) / 3, None), z, y)
    after = tg.rand(3)
    tg.manual_seed(1)
    assert tg.equal(after, tg.rand(3))


def test_an_op_is_not_judged_by_its_own_rule():
    @tg.op
    def cube(x):
        return x**3

    @cube.rule("x")
    def wrong(g, out, x):
        return g * x**2

    assert not tg.check_rule(cube, lambda g, x: g * x**2, tg.ones(2, requires_grad=True))


def test_a_mistake_inside_a_graph_is_named():
    x, y = tg.randn(3, 3, requires_grad=True), tg.eye(3)
    assert tg.check_rule(tg.tanh, lambda g, x: g * (1 - x**2), x).mistake == "wrong-derivative"
    verdict = tg.check_rule(
        tg.nn.functional.cross_entropy, lambda g, z, y: g * z.softmax(1) / 3, x, y
    )
    assert verdict.mistake == "missing-target"


def test_a_missing_axis_of_size_1_is_right_with_a_remark():
    verdict = tg.check_rule(np.add, lambda g, x, bias: (g, g.sum(0)), X, B[None])
    assert verdict.ok
    assert "Reshape it to (1, 3)" in verdict.message


def test_the_hint_uses_the_students_name():
    verdict = tg.check_rule(np.add, lambda g, x, bias: (g, -g.sum(0)), X, B)
    assert verdict.message.startswith("The gradient for bias has the wrong sign.")


def test_bad_input_is_named():
    with pytest.raises(ValueError, match="input of floats"):
        tg.check_rule(np.sin, np.cos, 2)
    with pytest.raises(ValueError, match="NaN or infinity"):
        tg.check_rule(np.log, lambda g, x: g / x, -2.0)
    with pytest.raises(TypeError, match="check_layer"):
        tg.check_rule(lambda x: (x, x), lambda g, x: g, X)


@pytest.mark.parametrize("scale", [1, 10])
@pytest.mark.parametrize("guard", [lambda p: p + 1e-7, lambda p: np.clip(p, 1e-7, 1 - 1e-7)])
def test_an_epsilon_may_be_left_out_of_the_gradient_but_nothing_else(guard, scale):
    def loss(z, y, rows=5):
        p = np.exp(z) / np.exp(z).sum(1, keepdims=True)
        return -np.sum(y * np.log(guard(p))) / 5, (p - y) / rows

    for seed in range(5):
        z, y = np.random.default_rng(seed).normal(0, scale, (5, 4)), np.eye(4)[[0, 1, 2, 3, 0]]
        assert tg.check_rule(loss, None, z, y)
    assert not tg.check_rule(lambda z, y: loss(z, y, 4), None, z, y)


@pytest.mark.parametrize("scale", [15, 1000])
def test_a_saturated_sigmoid_neither_refuses_nor_accepts_by_itself(scale):
    def loss(z, y, rows=8):
        p = 1 / (1 + np.exp(-z))
        return -np.mean(y * np.log(p + 1e-7) + (1 - y) * np.log(1 - p + 1e-7)), (p - y) / rows

    for seed in range(20):
        z, y = np.random.default_rng(seed).normal(0, scale, 8), np.arange(8.0) % 2
        assert tg.check_rule(loss, None, z, y)
    assert not tg.check_rule(lambda z, y: loss(z, y, 7), None, z, y)


def test_a_needed_epsilon_does_not_hide_a_mistake():
    def divergence(p, y):
        return np.sum(y * (np.log(y + 1e-9) - np.log(p + 1e-9)))

    p, y = np.array([0.2, 0.3, 0.5]), np.array([0.0, 1.0, 0.0])
    assert tg.check_rule(divergence, lambda g, p, y: -g * y / p, p, y)
    assert not tg.check_rule(divergence, lambda g, p, y: -g * y * p, p, y)


def test_a_layer_object_may_write_to_its_argument():
    class Relu:
        def forward(self, x):
            self.off = x <= 0
            return np.maximum(x, 0)

        def backward(self, g):
            g[self.off] = 0
            return g

    layer = Relu()
    assert tg.check_layer(layer.forward, layer.backward, X - 1)
    assert np.array_equal(layer.off, X <= 1)
    assert tg.check_layer(layer.forward, lambda g: g, X - 1).mistake == "skipped-op"


def test_parameters_and_answers_may_be_dictionaries():
    def forward(x, p):
        return x @ p["W"] + p["b"], x

    p = {"W": W, "b": np.zeros(4)}
    assert tg.check_layer(forward, lambda g, x: {"dW": x.T @ g, "b": g.sum(0)}, X, p)
    verdict = tg.check_layer(forward, lambda g, x: {"dW": x.T @ g, "b": ...}, X, p)
    assert verdict.mistake == "unanswered"
    assert "Right for W." in verdict.message
    assert not tg.check_layer(forward, lambda g, x: {"dW": x.T @ g}, X, p)


def test_one_wrong_element_is_found():
    x, slip = np.random.default_rng(0).normal(size=(20, 30)), np.ones((20, 30))
    slip[7, 11] = 1.1
    assert "[7, 11]" in tg.check_rule(np.sin, lambda g, x: g * np.cos(x) * slip, x).message


def test_lists_constants_and_float32_are_taken():
    assert tg.check_rule(np.square, lambda g, x: list(2 * g * x), B)
    assert tg.check_rule(np.multiply, lambda g, x, c: [g * c, None], X, 2.5)
    assert tg.check_rule(np.multiply, lambda g, x, w: [g * w, None], X, X).mistake == "unanswered"
    assert tg.check_rule(lambda x: x / 3, lambda g, x: g * (np.ones(3, np.float32) / 3), X)


def test_a_random_forward_and_an_error_get_verdicts():
    before = np.random.get_state()[1].copy()
    verdict = tg.check_rule(lambda x: x * np.random.rand(3), lambda g, x: g, X)
    assert verdict.mistake == "random-forward"
    assert np.array_equal(before, np.random.get_state()[1])
    verdict = tg.check_rule(np.sin, lambda g, x: g @ x, X)
    assert verdict.mistake == "raised"
    assert "g @ x" in verdict.message


def test_a_rule_that_is_right_only_near_zero_is_refused_on_small_inputs():
    x = np.array([0.006, -0.003])
    assert not tg.check_rule(np.tanh, lambda g, x: g * (1 - x**2), x)
    assert tg.check_rule(np.tanh, lambda g, x: g * (1 - np.tanh(x) ** 2), x)


def test_a_verdict_never_blames_the_markers_own_sum():
    x, w = tg.randn(4, 3), tg.randn(3, 2)
    verdict = tg.check_rule(lambda w: x @ w, lambda g, w: x.double().T @ g / g.numel(), w)
    assert verdict.mistake == "batch-mean"
    assert "sum" not in verdict.message.splitlines()[0].partition(" at ")[2]
    assert "check_rule" not in verdict.message.replace("verdict = tg.check_rule(lambda", "")
