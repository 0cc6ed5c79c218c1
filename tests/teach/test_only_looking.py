"""Looking runs none of a user's code again, and shows what the real backward pass recorded."""

import numpy as np
import pytest

import tinygrad_ce as tg
import tinygrad_ce.nn.functional as F
from tinygrad_ce import nn
from tinygrad_ce.engine import topological_order
from tinygrad_ce.teach.toys import toy


@pytest.fixture
def calls():
    return []


@pytest.fixture
def noisy(calls):
    class Noisy(tg.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            calls.append("forward")
            return x + 0 * tg.rand(1)

        @staticmethod
        def backward(ctx, g):
            calls.append("backward")
            return g * (1 + tg.rand(1))

    return Noisy.apply


def leaf(value):
    return tg.tensor(value, requires_grad=True)


LOOKS = {
    "draw": lambda loss, h, w: (str(picture := tg.draw(loss)), picture.graph.source),
    "explain": lambda loss, h, w: (str(steps := tg.explain(loss)), steps._repr_html_()),
    "diagnose": lambda loss, h, w: tg.diagnose(loss, [w]),
    "derive": lambda loss, h, w: tg.derive(h, 0),
    "a wrong gradient": lambda loss, h, w: tg.check_gradient(loss, w, [0.123, 4.567]),
    "a wrong pass": lambda loss, h, w: tg.check_backward(loss, {h: -h.grad, w: -w.grad}),
}


@pytest.mark.parametrize("look", LOOKS.values(), ids=LOOKS)
def test_a_tool_calls_no_function_or_hook_and_draws_no_random_number(look, noisy, calls):
    w = leaf([0.5, -1.0])
    h = noisy(w.tanh())
    h.register_hook(lambda g: calls.append("hook") or g / 2)
    (loss := (h**2).sum()).backward()
    before = w.grad.tolist()
    tg.manual_seed(1)
    look(loss, h, w)
    after = tg.rand(1).item()
    tg.manual_seed(1)
    assert calls == ["forward", "hook", "backward"]
    assert (after, w.grad.tolist()) == (tg.rand(1).item(), before)


def deep_loss():
    """A loss through an LSTM, attention, BatchNorm, dropout and a hook, and two of its tensors."""
    lstm, attention = nn.LSTM(3, 4), nn.MultiheadAttention(4, 2)
    head = nn.Sequential(nn.BatchNorm1d(4), nn.Dropout(), nn.Linear(4, 3))
    states = lstm(tg.randn(4, 6, 3))[0]
    states.register_hook(lambda g: g / 2)
    logits = head(attention(states, states, states)[0][-1])
    return F.cross_entropy(logits, [0, 1, 2] * 2), logits, head[2].bias


def contents(value):
    """A value that compares equal only while nothing in `value` is replaced or written to."""
    if isinstance(value, dict):
        return {key: contents(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [contents(each) for each in value]
    if isinstance(value, np.ndarray | tg.Tensor):
        return id(value), value.tolist()
    return value


def state_of(loss):
    return [(node, contents(vars(node))) for node in topological_order([loss.grad_fn])]


DEEP_LOOKS = LOOKS | {
    "derive": lambda loss, h, w: tg.derive(h[0], 0),
    "a wrong gradient": lambda loss, h, w: tg.check_gradient(loss, w, [0.123, 4.567, 8.9]),
    "check_rule": lambda loss, h, w: tg.check_rule(tg.tanh, lambda g, x: g * x, h),
}


@pytest.mark.parametrize("look", DEEP_LOOKS.values(), ids=DEEP_LOOKS)
def test_a_tool_leaves_every_node_and_gradient_and_the_random_stream(look):
    loss, logits, bias = deep_loss()
    loss.backward()
    before = state_of(loss)
    tg.manual_seed(1)
    look(loss, logits, bias)
    after = tg.rand(1).item()
    tg.manual_seed(1)
    assert (state_of(loss), after) == (before, tg.rand(1).item())


def test_watch_leaves_every_node_and_gradient_and_the_random_stream(tmp_path):
    tg.manual_seed(0)
    (plain := deep_loss()[0]).backward()
    expected = tg.rand(1).item()
    tg.manual_seed(0)
    with tg.watch() as run:
        (loss := deep_loss()[0]).backward()
        before = state_of(loss)
    run.save(tmp_path / "run.html")
    str(run.explain())
    assert (state_of(loss), tg.rand(1).item()) == (before, expected)
    watched, unwatched = (topological_order([each.grad_fn]) for each in (loss, plain))
    assert [x.grad.tolist() for x in watched] == [x.grad.tolist() for x in unwatched]


@pytest.mark.parametrize("create_graph", [False, True])
def test_explain_shows_what_backward_returned(create_graph):
    class Clip(tg.autograd.Function):
        forward = staticmethod(lambda ctx, x: x * 1)
        backward = staticmethod(lambda ctx, g: g.clamp(max=1))

    w = leaf([0.1, 3.0])
    loss = (Clip.apply(w) ** 2).sum()
    tg.autograd.grad(loss, w, create_graph=create_graph)
    (edge,) = tg.explain(loss)[-1].edges
    assert edge.grad.tolist() == edge.rule.value.tolist() == [0.2, 1]
    assert edge.formula.startswith("Clip_backward(")


def test_each_of_two_losses_gets_its_own_pass_after_the_hook_is_gone(noisy):
    w = leaf([1.0])
    h, found = noisy(w), {}
    with h.register_hook(lambda g: g / 2):
        for loss in (h.sum(), (h * 3).sum()):
            (found[loss],) = tg.autograd.grad(loss, w, retain_graph=True)
    for loss, gradient in found.items():
        assert tg.explain(loss)[-1].edges[0].grad.tolist() == gradient.tolist()


@pytest.mark.parametrize("tool", [tg.explain, tg.diagnose])
def test_a_result_that_was_never_recorded_is_not_guessed(tool, noisy, calls):
    loss = noisy(leaf([1.0])).sum()
    assert "Noisy(" in str(tg.draw(loss))
    with pytest.raises(RuntimeError, match=r"Noisy.backward.*has not run yet.*Call backward"):
        tool(loss)
    (2 * loss).backward()
    with pytest.raises(RuntimeError, match="only for another gradient"):
        tool(loss)
    assert calls == ["forward", "backward"]


def test_marking_works_on_both_sides_of_a_function(noisy, calls):
    w = leaf([0.5, -1.0])
    h = noisy(w.tanh())
    loss = (h**2).sum()
    assert tg.check_gradient(loss, h, h.detach()).mistake == "factor-2"
    assert calls == ["forward"]
    loss.backward()
    assert tg.check_gradient(loss, w, np.round(w.grad.tolist(), 3).tolist()).ok
    assert tg.check_gradient(loss, w, w.grad / (1 - w.detach().tanh() ** 2)).mistake == "skipped-op"


def test_a_watched_run_and_its_report_call_a_function_once_a_step(noisy, calls, tmp_path):
    x, y = toy("moons")
    first, last = nn.Linear(2, 4), nn.Linear(4, 2)
    optimizer = tg.optim.SGD([*first.parameters(), *last.parameters()], lr=1e-6)
    with tg.watch() as run:
        for _ in range(30):
            optimizer.zero_grad()
            F.cross_entropy(last(noisy(first(x)).tanh()), y).backward(tg.tensor(0.5))
            optimizer.step()
    run.save(tmp_path / "run.html")
    assert run.explain()[-1].edges[0].grad.tolist() == first.weight.grad.tolist()
    assert calls == ["forward", "backward"] * 30


PYTORCH_TOOLS = {
    "draw": tg.draw,
    "explain": tg.explain,
    "diagnose": tg.diagnose,
    "derive": lambda x: tg.derive(x, 0),
    "check_gradient": lambda x: tg.check_gradient(x, x, 1),
    "check_backward": lambda x: tg.check_backward(x, {x: 1}),
}


@pytest.mark.parametrize("tool", PYTORCH_TOOLS.values(), ids=PYTORCH_TOOLS)
def test_a_tensor_of_the_real_pytorch_is_named(tool):
    x = pytest.importorskip("torch").ones(2, requires_grad=True)
    with pytest.raises((TypeError, RuntimeError), match=r"PyTorch's.*alias_torch.*tinygrad-ce run"):
        tool(x.sum())


def test_the_tools_show_a_checkpointed_graph_as_they_show_a_whole_one():
    def shown(run):
        tg.manual_seed(0)
        model = tg.nn.Sequential(tg.nn.Linear(3, 4), tg.nn.BatchNorm1d(4), tg.nn.Dropout(0.2))
        optimizer, x = tg.optim.SGD(model.parameters(), lr=0.1), tg.randn(8, 3)
        with tg.watch() as record:
            for _ in range(12):
                optimizer.zero_grad()
                loss = tg.nn.functional.cross_entropy(run(model, x), [0, 1, 2, 3] * 2)
                loss.backward()
                optimizer.step()
        steps = [(step.op, step.upstream.tolist()) for step in tg.explain(loss)]
        assert "cross_entropy" in str(tg.draw(loss))
        return steps, list(record.losses), [each.kind for each in tg.diagnose(loss, model)]

    assert shown(tg.utils.checkpoint.checkpoint) == shown(lambda model, x: model(x))
