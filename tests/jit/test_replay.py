"""A replay gives the eager numbers, on inputs other than the recorded ones."""

import copy
import functools

import numpy as np
import pytest

import tinygrad_ce as tg
from tests.course.programs import PROGRAMS, curve
from tests.helpers import close, leaf, mlp
from tests.ops.rows import Case, _function
from tests.ops.table import CASES
from tinygrad_ce.jit.source import Program
from tinygrad_ce.tracing.tape import Call

F = tg.nn.functional


def with_gradients(case):
    if isinstance(case, Case):  # it looks its function up in a cache, which a step may not do
        function, is_random = _function(case.call, tuple(case.inputs), tg), case.random
    else:
        function, is_random = case, False

    def step(*inputs):
        if is_random:
            tg.manual_seed(0)
        result = function(*inputs)
        if result.requires_grad:
            (result * result).sum().backward()
        return result, *(x.grad for x in inputs if x.grad is not None)

    return step


def assert_replays(step, make_inputs, backend):
    compiled = tg.jit(step, backend=backend)
    for seed in range(3):
        for ours, eager in zip(compiled(*make_inputs(seed)), step(*make_inputs(seed)), strict=True):
            assert (ours.dtype, ours.shape) == (eager.dtype, eager.shape)
            np.testing.assert_allclose(ours.numpy(), eager.numpy(), rtol=1e-11, atol=1e-13)


@pytest.mark.parametrize("case", [case for case in CASES if not case.value_shaped], ids=repr)
def test_every_op_replays_with_its_gradients(case, backend):
    assert_replays(with_gradients(case), case.tensors, backend)


@pytest.mark.parametrize("case", [case for case in CASES if case.value_shaped], ids=repr)
def test_an_op_whose_shape_depends_on_values_is_refused(case):
    with pytest.raises(RuntimeError, match="cannot replay"):
        tg.jit(with_gradients(case))(*case.tensors())


@pytest.mark.parametrize("program", PROGRAMS)
def test_a_course_program_keeps_its_loss_curve(program, backend):
    close(curve(program, tg, functools.partial(tg.jit, backend=backend)), curve(program, tg), 1e-9)


def test_a_users_op_compiles(backend):
    @tg.op
    def swish(x):
        return x / (1 + np.exp(-x))

    @swish.rule("x")
    def _(g, out, x):
        return g * (out + (1 - out) / (1 + np.exp(-x)))

    assert_replays(with_gradients(swish), lambda seed: [leaf([seed - 1.5, 2.0])], backend)


def test_infinities_and_nans_come_through(backend):
    def step(x):
        return tg.relu(x), x.max(), x.clamp(-1, 1), tg.softmax(x, 0), x * 0, 1 / x, x.sqrt()

    rows = [[1.0, 2.0, 3.0], [np.nan, 1.0, -1.0], [-np.inf, 0.0, np.inf]]
    assert_replays(step, lambda seed: [tg.tensor(rows[seed])], backend)


def test_the_source_has_one_softmax_and_the_line_that_matters():
    model = mlp(3, 4, 2)
    step = tg.jit(lambda x, y: F.cross_entropy(model(x), y).backward())
    step(tg.randn(5, 3), tg.tensor([0, 1, 1, 0, 1]))
    assert "p - y" in step.source
    assert " @ " in step.source
    assert ".dot(" not in step.source
    assert step.source.count("np.exp(") == 1
    assert len(step.source.splitlines()) < 70


def test_a_name_cannot_become_code():
    w = leaf([1.0], name="w\nraise SystemExit # '\"")
    step = tg.jit(lambda x: (w * x).named("import os; 名").sum())
    assert step(tg.tensor([2.0])).item() == 2
    assert "\nraise" not in step.source


def test_recordings_do_not_cut_the_users_graph():
    loss = leaf(2.0).exp()
    loss.backward()
    step = tg.jit(lambda x: x.sum().backward())
    for size in range(1, 9):
        step(leaf(np.ones(size)))
    assert len(tg.explain(loss)) == 1


def test_inference_leaves_old_gradients_alone(backend):
    w = leaf([1.0, 2.0])
    (w * w).sum().backward()
    step = tg.jit(lambda x: (w * x).sum(), backend=backend)
    step(tg.ones(2))
    assert w.grad.numpy().tolist() == [2, 4]
    w.grad = None
    assert step(tg.ones(2)).item() == 3
    assert step.recordings == 1


def test_compiling_leaves_the_recorded_calls_as_they_were():
    pytest.importorskip("numba")
    from tinygrad_ce.jit.numba_backend.fusion import fused

    x = Call(np.ones(2000, np.float32), name="x")
    double = Call(x.value * 2, np.multiply, (x, 2))
    total = Call(double.value.sum(), np.sum, (double,))  # long enough to be summed in float64
    calls = [x, double, total]
    before = list(map(copy.copy, calls))
    program = Program(calls, [double, total], {x})
    for step, _ in (fused(program, set()), program.built()):
        assert step(np.full(2000, 3, np.float32))[1] == 12000
    for call, old in zip(calls, before, strict=True):
        assert all(getattr(call, field) is getattr(old, field) for field in Call.__slots__)
    assert program.owned == {x}


def test_a_result_does_not_overwrite_an_input_with_another_layout():
    pytest.importorskip("numba")
    from tinygrad_ce.jit.numba_backend.fusion import fused

    rows = np.arange(6.0).reshape(2, 3)
    a, b = Call(np.asfortranarray(rows), name="a"), Call(rows, name="b")
    total = Call(a.value + b.value, np.add, (a, b))
    step, _ = fused(Program([a, b, total], [total], {a}), set())
    np.testing.assert_array_equal(step(np.asfortranarray(rows), rows)[0], 2 * rows)


def test_a_large_dropout_mask_comes_from_the_same_stream_as_in_eager_code(backend):
    def step(x):
        return F.dropout(x, 0.3), tg.rand(2)

    def outputs(function):
        tg.manual_seed(0)
        return [part for _ in range(3) for part in function(tg.ones(71, 99))]

    for ours, eager in zip(outputs(tg.jit(step, backend=backend)), outputs(step), strict=True):
        close(ours, eager)


def test_a_gate_that_closes_only_in_a_replay_still_avoids_nan(backend):
    step = tg.jit(lambda x: F.gelu(x), backend=backend)
    step(tg.ones(2))
    assert step(tg.full((2,), -tg.inf)).tolist() == [0, 0]


def test_a_step_that_ran_eagerly_says_why_it_has_no_source():
    step = tg.jit(lambda x: x * 2)
    with tg.watch():
        step(tg.ones(1))
    with pytest.raises(RuntimeError, match="ran eagerly"):
        _ = step.source
    step(tg.ones(1))
    assert "def " in step.source
