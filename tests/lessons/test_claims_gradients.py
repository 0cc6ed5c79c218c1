"""What the prose of the lessons on gradients says about their runs, and which answers they take."""

import math
import re
import sys

import numpy as np
import pytest

import tinygrad_ce as tg
from tinygrad_ce import nn
from tinygrad_ce.nn import functional as F
from tinygrad_ce.teach.course import LESSONS, cells_of

from .running import run_lesson

each_seed = pytest.mark.parametrize("seed", range(4))


def test_1_finite_differences_and_the_chain_rule_agree():
    names = run_lesson(1)
    assert re.findall(r"adds (\S+)", names["printed"]) == ["0.030", "0.010"]
    assert names["loss"].item() == 25
    assert [names[name].grad.item() for name in "wbu"] == [30, 10, 17]


def test_3_wrong_logits_get_a_positive_gradient_and_a_confident_mistake_a_larger_one():
    first, second = run_lesson(3)["z"].grad.numpy()
    exponentials = np.exp([2, 1, 0.1])
    assert first == pytest.approx((exponentials / exponentials.sum() - [1, 0, 0]) / 2)
    assert np.sign(first).tolist() == [-1, 1, 1]
    assert np.abs(second).max() > 2 * np.abs(first).max()


def test_4_the_long_route_rounds_to_zero_and_overflows_where_the_fused_op_does_not():
    names = run_lesson(4)
    assert tg.allclose(names["z_long"].grad, names["z_fused"].grad)
    rows = re.findall(r"loss (\S+) +gradient (\S+),", names["printed"])
    assert rows[2:] == [("0", "0"), ("4.248e-18", "-4.248e-18"), ("nan", "nan"), ("1000", "-1")]
    assert re.search(r"non-finite .*\n.*log", names["printed"])


def test_6_a_broadcast_sums_and_the_one_mistake_is_the_bias():
    names = run_lesson(6)
    assert names["b"].grad.tolist() == [4, 4, 4]
    assert names["W"].grad[0].tolist() == [2, 2, 2]
    assert re.match(r"b: Not yet \(batch-mean\).*\nRight: 4 of 5", names["printed"])


def test_8_a_rule_that_forgets_g_passes_a_sum_and_fails_the_check():
    names = run_lesson(8)
    assert names["x"].grad.tolist() == [1, 2, -1]
    assert names["printed"].count(": True\n") == 2
    assert "Not yet (missing-upstream)" in names["printed"]


def test_9_your_engine_agrees_with_ours():
    names = run_lesson(9)
    assert "Your engine: 39.0 26.0" in names["printed"]
    assert names["largest_difference"] < 1e-14
    assert names["loss"].data < 0.1


def test_13_every_input_gets_a_gradient_and_they_add_up_to_zero():
    names = run_lesson(13)
    assert "Same as F.batch_norm: True" in names["printed"]
    assert names["x"].grad.abs().min() > 0.05
    assert names["x"].grad.sum().abs() < 1e-12
    assert re.search(r"x: Not yet \(missing-path\).*\n.*2 of 3.*\n.*3 of 3", names["printed"])


@each_seed
def test_13_each_of_the_two_sums_tests_its_own_term(seed):
    names = run_lesson(13, seed, exercises=True)
    assert re.findall(r"tests [AB]: (\S+)", names["printed"]) == ["0.00", "0.00"]
    x, g = names["rows"], names["upstream"]
    xhat = names["normalize"](x)
    without_a, without_b = g - xhat * (g * xhat).mean(0), g - g.mean(0)
    assert (without_a * xhat).sum(0).abs().max() < 0.001 < without_a.sum(0).abs().max()
    assert without_b.sum(0).abs().max() < 0.001 < (without_b * xhat).sum(0).abs().max()


@each_seed
@pytest.mark.parametrize("number", [6, 13, 20])
def test_the_solutions_are_right_for_other_random_numbers(number, seed):
    printed = run_lesson(number, seed, exercises=True)["printed"]
    before = run_lesson(number, seed)["printed"]
    assert printed.count("Not yet") == before.count("Not yet")


@each_seed
def test_15_each_model_has_its_one_mistake(seed):
    names = run_lesson(15, seed)
    kinds = ["double-softmax", "broadcast", "no-nonlinearity", "symmetric-init", "unscaled-input"]
    assert re.findall(r"(?m)^([a-z-]+) at ", names["printed"]) == kinds
    slopes = 1 - names["model"][:2](names["x"] * 1000) ** 2
    assert (slopes.amax(1) < 0.001).float().mean() > 0.5


@pytest.mark.parametrize("seed", range(2))
def test_15_the_mistakes_do_the_harm_that_is_described(seed):
    names = run_lesson(15, seed)
    x, y = names["x"], names["y"]

    def trained(*layers, criterion=F.cross_entropy):
        model = nn.Sequential(*layers)
        optimizer = tg.optim.Adam(model.parameters(), lr=0.03)
        for _ in range(300):
            optimizer.zero_grad()
            criterion(model(x), y).backward()
            optimizer.step()
        return model(x)

    twice = trained(nn.Linear(2, 8), nn.Tanh(), nn.Linear(8, 2), nn.Softmax(1))
    assert F.cross_entropy(twice, y) > math.log(1 + 1 / math.e)
    flat = trained(
        nn.Linear(2, 8), nn.Tanh(), nn.Linear(8, 1), criterion=lambda z, y: ((z - y) ** 2).mean()
    )
    assert (flat - 0.5).abs().max() < 0.05
    assert (trained(nn.Linear(2, 8), nn.Linear(8, 2)).argmax(1) == y).float().mean() < 0.95


@each_seed
def test_15_other_right_answers_are_accepted(seed):
    names = run_lesson(15, seed, exercises=True)
    assert names["printed"].count("Right.") == 3
    problems, readings = names["problems"], names["readings"]
    for activation in (nn.ReLU(), nn.Sigmoid()):
        model = nn.Sequential(nn.Linear(2, 16), activation, nn.Linear(16, 2))
        assert not problems(model, names["x"])
    low, high = readings.amin(0), readings.amax(0)
    assert not problems(names["network"], (readings - low) / (high - low), nn.CrossEntropyLoss())


@each_seed
def test_20_the_compiled_step_reads_like_hand_work_and_gives_the_same_curve(seed):
    names = run_lesson(20, seed, until="curves")
    forward, backward = names["compiled"].source.split("# backward", 1)
    assert (forward.count(" @ "), backward.count(" @ ")) == (2, 3)
    assert not re.search(r"\.dot|floor|momentum", forward + backward)
    assert {"d_weight_2", "d_linear_2", "relu_1", "linear_0"} <= set(re.findall(r"\w+", backward))
    assert names["curves"]["compiled"] == pytest.approx(names["curves"]["eager"], rel=1e-4)


def test_20_the_lines_of_the_program_work_on_tensors():
    names = run_lesson(20, until="compiled")
    exec(names["compiled"].source, program := {})
    model = names["new_model"]()
    *gradients, _ = program["step"](
        *(p.detach() for p in model.parameters()), names["x"], names["y"]
    )
    names["forward_and_backward"](model, names["x"], names["y"])
    for gradient, parameter in zip(gradients, model.parameters(), strict=True):
        assert tg.allclose(gradient, parameter.grad, atol=1e-6)


@each_seed
def test_21_both_models_generalise_but_not_to_inverted_pixels(seed):
    pytest.importorskip("sklearn")
    names = run_lesson(21, seed)
    wines, digits, inverted = map(float, re.findall(r"([\d.]+)%", names["printed"]))
    assert wines > 85
    assert digits > 94
    assert inverted < 20
    assert "of 45 right" in names["printed"]
    assert sum(p.numel() for p in names["model"][0].parameters()) == 160


def test_21_the_exercises_need_only_the_first_cell(monkeypatch, capsys, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, "sklearn", None)
    cells = [cell for cell in cells_of(LESSONS[-1]) if cell.kind != "markdown"]
    names = {}
    for cell in [cells[0], *(cell for cell in cells if cell.kind == "exercise")]:
        exec(cell.text, names)
    assert capsys.readouterr().out == "Right.\n" * 3
