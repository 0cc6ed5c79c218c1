"""The generic checks, on every row of the table of ops."""

import gc

import numpy as np
import pytest

import tinygrad_ce as tg
from tests.ops.rows import random_sizes
from tests.ops.table import CASES, DIFFERENTIABLE
from tinygrad_ce.engine import Op

every = pytest.mark.parametrize("case", CASES, ids=repr)
every_differentiable = pytest.mark.parametrize("case", DIFFERENTIABLE, ids=repr)


def gradients(library, result, inputs):
    weights = np.random.default_rng(5).uniform(0.5, 1.5, tuple(result.shape))
    (result * library.tensor(weights, dtype=result.dtype)).sum().backward()
    return [x.grad for x in inputs if x.requires_grad]


def test_every_op_and_rule_is_reached_by_a_row(monkeypatch):
    gc.unfreeze()
    ours = [op for op in gc.get_objects() if type(op) is Op]
    gc.freeze()
    ours = [op for op in ours if op.forward.__module__.startswith("tinygrad_ce.ops")]
    missed = {(op.name, part) for op in ours for part in ("forward", *op.rules)}

    def watched(function, key):
        return lambda *args, **options: (missed.discard(key), function(*args, **options))[1]

    for op in ours:
        for function in ("forward", "run"):
            monkeypatch.setattr(op, function, watched(getattr(op, function), (op.name, "forward")))
        rules = {i: watched(rule, (op.name, i)) for i, rule in op.rules.items()}
        monkeypatch.setattr(op, "rules", rules)
    for case in CASES:
        inputs = case.tensors(dtype=np.float32)
        result = case(*inputs)
        wanted = [x for x in inputs if x.requires_grad]
        for _ in range(3):  # some ops appear only in other ops' rules
            if result.requires_grad:
                slopes = tg.autograd.grad(
                    (result**2).sum(), wanted, create_graph=True, materialize_grads=True
                )
                result = sum(slope.sum() for slope in slopes)
    assert len(ours) > 80
    assert not missed


@every_differentiable
def test_gradient_matches_finite_differences(case):
    assert tg.autograd.gradcheck(case, case.tensors(), atol=1e-7, rtol=1e-6)


@every_differentiable
def test_second_derivatives_match_finite_differences(case):
    assert tg.autograd.gradgradcheck(case, case.tensors(), atol=1e-6, rtol=1e-5)


@every_differentiable
def test_float32_stays_float32_and_close_to_float64(case):
    single = case.tensors(dtype=np.float32)
    double = [tg.tensor(x.double() if x.is_floating_point() else x) for x in single]
    double = [y.requires_grad_(x.requires_grad) for x, y in zip(single, double, strict=True)]
    results = case(*single), case(*double)
    assert results[0].dtype == (np.float64 if "double" in case.call else np.float32)
    slopes = gradients(tg, results[0], single), gradients(tg, results[1], double)
    assert all(slope.dtype == np.float32 for slope in slopes[0])
    for ours, exact in () if case.random else [results, *zip(*slopes, strict=True)]:
        np.testing.assert_allclose(ours.numpy(), exact.numpy(), rtol=1e-4, atol=1e-5)


@every
def test_no_array_is_changed(case):
    inputs = case.tensors()
    for x in inputs:
        x._array.flags.writeable = False
    result = case(*inputs)
    if result.requires_grad:
        gradients(tg, result, inputs)
    for x, before in zip(inputs, case.arrays(), strict=True):
        np.testing.assert_array_equal(x.numpy(), before)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("case", [case for case in CASES if case.torch], ids=repr)
def test_values_and_gradients_match_pytorch_on_random_shapes(case):
    torch = pytest.importorskip("torch")
    for seed in range(8):
        sizes = random_sizes(seed) if seed else None
        inputs, theirs = (
            case.tensors(seed, sizes=sizes),
            case.tensors(seed, np.float64, sizes, torch),
        )
        result, expected = case(*inputs), case.in_pytorch(*theirs)
        pairs = [(result, expected)]
        assert result.requires_grad == expected.requires_grad
        if result.requires_grad:
            slopes = gradients(tg, result, inputs), gradients(torch, expected, theirs)
            pairs += zip(*slopes, strict=True)
        for ours, truth in pairs:
            truth = np.zeros(ours.shape) if truth is None else truth.detach().numpy()
            np.testing.assert_allclose(ours.numpy(), truth, rtol=1e-9, atol=1e-12, strict=True)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("case", [case for case in DIFFERENTIABLE if case.torch], ids=repr)
def test_a_second_backward_pass_is_refused_where_pytorch_refuses_it(case):
    def allows_two(result):
        result.sum().backward()
        try:
            result.sum().backward()
        except RuntimeError:
            return False
        return True

    theirs = allows_two(case.in_pytorch(*case.tensors(library=pytest.importorskip("torch"))))
    is_made_of_indexing = "diag" in case.call or "repeat_interleave" in case.call
    assert allows_two(case(*case.tensors())) == (theirs and not is_made_of_indexing)
