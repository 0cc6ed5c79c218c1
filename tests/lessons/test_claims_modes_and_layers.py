"""What the lessons on the four ways, convolution and attention say about their own results."""

import math

import numpy as np
import pytest

import tinygrad_ce as tg
from tinygrad_ce.nn import functional as F

from .running import run_lesson

each_seed = pytest.mark.parametrize("seed", range(2))


def test_a_finite_difference_is_best_at_a_middle_step_and_never_exact():
    lesson = run_lesson(10, until="errors")
    for name, best in [("one_side", 1e-7), ("both_sides", 1e-5)]:
        step = lesson["steps"][np.argmin(lesson[name])]
        assert abs(round(math.log10(step / best))) <= 1
        assert min(lesson[name]) > 1e-13


def test_a_symbolic_derivative_is_exact_and_more_than_doubles_with_each_turn():
    lesson = run_lesson(10, until="loop")
    slopes = [lesson["derivative"](lesson["loop"](turns), "x") for turns in range(1, 9)]
    sizes = np.array([*map(lesson["size"], slopes)])
    assert (sizes[1:] > 2 * sizes[:-1]).all()
    x = 0.3
    by_hand = 16 * (1 - 2 * x) * (1 - 2 * 4 * x * (1 - x))
    assert eval(lesson["written"](slopes[1]), {"x": x}) == pytest.approx(by_hand)


def test_both_traces_hold_the_papers_derivatives():
    forward = run_lesson(10, until="y")["printed"].rpartition("Its derivative has")[2]
    reverse = run_lesson(10, until="explanation")["printed"].rpartition(forward)[2]
    assert "5.5" in forward
    assert "1.716" not in forward
    assert "5.5" in reverse
    assert "1.716" in reverse


@each_seed
def test_only_reverse_mode_needs_one_pass_and_only_differences_lose_digits(seed):
    table = run_lesson(10, seed, until="table")["table"]
    for n, row in table.items():
        assert [row[way][0] for way in ("numeric", "forward", "reverse")] == [2 * n, n, 1]
        assert row["symbolic"][0] > n / 2
        assert max(row[way][1] for way in ("symbolic", "forward", "reverse")) < 5e-15
    assert 1e-11 < max(row["numeric"][1] for row in table.values()) < 1e-9


def test_forward_mode_wins_with_one_input_and_many_outputs():
    costs = run_lesson(10, until="cost_of")["cost_of"].values()
    assert [(cost.forward_passes, cost.reverse_passes) for cost in costs] == [(50, 1), (1, 50)]


def test_checkpoints_halve_the_memory_and_run_each_layer_twice():
    lesson = run_lesson(10)
    memory, work, gradient = lesson["plain"]
    assert work == 32
    for k, (peak, layers, same) in lesson["runs"].items():
        assert abs(peak - (k + 32 / k + 4)) <= 1
        assert (peak < memory / 2) == (k in (4, 8))
        assert (peak >= memory) == (k in (1, 32))
        assert layers == 64
        assert np.array_equal(same, gradient)


def test_a_convolution_sends_back_a_correlation_and_a_full_convolution():
    lesson = run_lesson(16, until="slide")
    x, w, g = [1, 2, 0, -1, 3], [1, 2, 4], [1, 10, 100]
    dw, dx = np.correlate(x, g).astype(float).tolist(), np.convolve(g, w).astype(float).tolist()
    assert dx[2] == 124
    assert lesson["printed"].count(str(dw)) == lesson["printed"].count(str(dx)) == 2


@each_seed
def test_one_image_is_enough_to_find_the_hidden_kernel(seed):
    lesson = run_lesson(16, seed, until="learnt")
    np.testing.assert_allclose(lesson["learnt"], lesson["edges"], atol=0.05)


def test_both_poolings_pass_on_the_whole_gradient():
    lesson = run_lesson(16)
    gradients = {}
    for pool in (F.max_pool2d, F.avg_pool2d):
        *_, last = tg.explain(lesson["pooled_loss"](pool))
        gradients[pool.__name__] = last.edges[0].grad.flatten()
    assert gradients["max_pool2d"][[1, 7, 8, 10]].tolist() == [4, 8, 12, 16]
    assert gradients["avg_pool2d"][[10, 11, 14, 15]].tolist() == [4, 4, 4, 4]
    assert [gradient.sum() for gradient in gradients.values()] == [40, 40]


def test_the_first_maximum_gets_the_gradient_in_a_tie():
    image = tg.ones(1, 2, 2, requires_grad=True)
    F.max_pool2d(image, 2).sum().backward()
    assert image.grad.flatten().tolist() == [1, 0, 0, 0]


def test_only_a_value_above_the_output_gives_its_score_a_positive_gradient():
    lesson = run_lesson(19, until="routes")
    assert "Same as the built-in: True" in lesson["printed"]
    np.testing.assert_allclose(lesson["P"].tolist(), [[0.28, 0.14, 0.58]], atol=0.005)
    assert lesson["out"].item() == pytest.approx(6.6, abs=0.05)
    jacobian, short, diagonal = (np.array(dS.tolist()[0]) for dS in lesson["routes"].values())
    np.testing.assert_allclose([jacobian, short], [lesson["S"].grad[0].tolist()] * 2, rtol=1e-5)
    assert np.sign(short).tolist() == [-1, -1, 1]
    assert short.sum() == pytest.approx(0, abs=1e-5)
    assert (diagonal > 0).all()


@each_seed
def test_dividing_by_the_root_of_d_keeps_the_gradient(seed):
    undivided, divided = run_lesson(19, seed, until="results")["results"].values()
    spread, largest, passed = undivided[-1]
    assert spread == pytest.approx(32, rel=0.1)
    assert largest > 0.999
    assert passed < 1e-3
    for spread, _, passed in divided:
        assert 0.6 < spread < 1.4
        assert 0.07 < passed < 0.15


@each_seed
def test_only_a_mask_before_the_softmax_hides_the_future(seed):
    influences = run_lesson(19, seed)["influences"]
    assert [length > 0 for length in influences(True)] == [True, True, False, False]
    assert all(length > 0 for length in influences(False))
