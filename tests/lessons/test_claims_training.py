"""What the lessons on losses and training say of their runs holds for other seeds too."""

import math

import numpy as np
import pytest

import tinygrad_ce as tg
from tinygrad_ce.teach.comparison import Comparison

from .running import run_lesson

SEEDS = range(3)
GUESSING = math.log(3)
each_seed = pytest.mark.parametrize("seed", SEEDS)


def kinds(run):
    return {finding.kind for finding in run.findings}


def test_a_confidently_wrong_logit_keeps_a_gradient_near_minus_one():
    lesson = run_lesson(2)
    losses, gradients = lesson["losses"].tolist(), lesson["z"].grad.tolist()
    assert (losses[0], gradients[0]) == pytest.approx((6, -1), abs=0.01)
    assert (losses[-1], gradients[-1]) == pytest.approx((0, 0), abs=0.01)


def test_mse_after_a_softmax_is_slow_to_correct_a_confident_mistake():
    lesson = run_lesson(5)
    z = tg.tensor([10.0, 0.0, 0.0], requires_grad=True)
    steep, flat = (tg.autograd.grad(loss(z), z)[0].norm() for loss in lesson["losses"].values())
    assert steep > 10_000 * flat
    quick, slow = (np.argmax(np.array(p) > 0.5) for p in lesson["probabilities"].values())
    assert 0 < quick < 10
    assert 80 < slow < 130

    results = Comparison(["spiral"], seeds=len(SEEDS), steps=lesson["comparison"].steps).results
    ordinary, wrong = (
        np.array([result.curves for key, result in results.items() if key[1] == start])
        for start in ("ordinary", "confidently wrong")
    )  # by loss, seed and step
    assert (ordinary[:, :, -1] > 0.9).all()
    assert ((ordinary < 0.9).sum(2).argmax(0) == 1).all()
    assert ((wrong < 0.9).sum(2).argmin(0) == 0).all()
    assert (wrong[1, :, -1] < 2 / 3).all()


@each_seed
def test_a_classifier_needs_an_activation_to_learn_the_spiral(seed):
    lesson = run_lesson(7, seed)
    assert "First loss: 1.10\n" in lesson["printed"]
    tanh, relu, linear = map(lesson["accuracy"], lesson["networks"].values())
    assert min(tanh, relu) > 0.95
    assert linear < 0.7


def test_the_paths_in_the_valley_follow_their_factors():
    descend = run_lesson(11, until="descend")["descend"]
    settings = (0.01, 0), (0.07, 0), (0.082, 0), (0.04, 0.65)
    paths = [descend([1.0, 25.0], *setting) for setting in settings]
    assert [path[1, 1] for path in paths[:3]] == pytest.approx([0.75, -0.75, -1.05])
    slow, zigzag, diverged, momentum = (np.linalg.norm(path[-1]) for path in paths)
    assert momentum < zigzag < 0.5 < slow < 2 < diverged
    # Without momentum, the steep direction needs a rate below 2/400, and the flat one a larger one.
    assert abs(descend([1.0], 2 / 400, steps=120)[-1, 0]) > 0.01
    below, above = (descend([400.0], k * 2 * 1.85 / 400, 0.85, 120) for k in (0.99, 1.01))
    assert abs(below[-1, 0]) < 1 < abs(above[-1, 0])


@each_seed
def test_a_rate_can_be_too_small_or_too_large_and_momentum_helps(seed):
    tiny, huge, plain, momentum = map(np.array, run_lesson(11, seed)["curves"].values())
    assert np.abs(tiny - GUESSING).max() < 0.25
    assert huge.max() > 200 * GUESSING
    assert (np.diff(huge) > GUESSING).sum() > 10
    assert plain[-1] < 0.6 * GUESSING
    assert momentum[100] < plain[-1]
    assert momentum[-1] < plain[-1] / 5


@each_seed
def test_only_a_gain_of_one_keeps_the_gradient_and_learns(seed):
    lesson = run_lesson(12, seed)
    forward, backward = (
        [(values[-1] / values[0]) ** (1 / 9) for _, values in lesson[name].values()]
        for name in ("sizes", "gradients")
    )  # the factor from one layer to the next, for each gain
    assert (1 / forward[0], backward[0]) == pytest.approx((5, 5), abs=1)
    assert (forward[1], backward[1]) == pytest.approx((1, 1), abs=0.3)
    assert backward[2] < 0.7
    assert all((h.abs() > 0.9).float().mean() > 0.5 for h in lesson["activations"])

    small, good, large = lesson["runs"].values()
    assert small.losses[-1] == pytest.approx(GUESSING, abs=0.01)
    assert good.losses[-1] < GUESSING / 2 < large.losses[-1]
    assert kinds(small) == {"vanishing-gradient"}
    assert kinds(large) & {"exploding-gradient", "saturated-units"}


@each_seed
def test_the_network_overfits_and_weight_decay_helps(seed):
    lesson = run_lesson(14, seed)
    model, run, validation = lesson["model"], lesson["run"], lesson["validation"]
    assert sum(w.numel() for w in model.parameters()) == 1218
    is_wrong = lesson["y"] != lesson["toy"]("moons", 60)[1]
    assert is_wrong.sum() == 9
    best = np.argmin(validation)
    assert validation[best] < min(validation[0], validation[-1]) / 1.5
    assert run.losses[0] > run.losses[best] > run.losses[-1]
    assert f"lowest at step {best}," in str(run)

    decayed, decayed_run, decayed_validation = lesson["decayed"]
    accuracy, x, y = lesson["accuracy"], lesson["x"], lesson["y"]
    new_data = lesson["x_valid"], lesson["y_valid"]
    assert accuracy(decayed, x, y) < accuracy(model, x, y)
    assert accuracy(decayed, *new_data) > accuracy(model, *new_data)
    assert accuracy(decayed, x[is_wrong], y[is_wrong]) < 0.5
    assert decayed_validation[-1] < decayed_run.losses[-1]


def test_too_much_weight_decay_underfits():
    _, run, validation = run_lesson(14, until="train")["train"](weight_decay=1)
    assert min(run.losses[-1], validation[-1]) > 0.9 * math.log(2)


@each_seed
def test_words_that_are_used_alike_get_the_same_vector(seed):
    lesson = run_lesson(17, seed)
    assert lesson["C"].grad.tolist() == [[1, 1], [0, 0], [3, 3], [0, 0]]
    assert "Same as the matrix product: True" in lesson["printed"]
    assert 0 < lesson["loss"].item() - 0.75 * math.log(3) < 0.02
    groups = np.array(lesson["after"])[1:10].reshape(3, 3, 2)  # animals, verbs and foods
    centres = groups.mean(1)
    spread = np.linalg.norm(groups - centres[:, None], axis=2).max()
    assert spread < np.linalg.norm(centres - np.roll(centres, 1, 0), axis=1).min() / 5


@each_seed
def test_a_gradient_changes_exponentially_through_time_unless_there_is_a_gate(seed):
    curves = np.log10(list(run_lesson(18, seed)["curves"].values()))
    half, one, four, gated = curves[:, 0] - curves[:, -1]
    assert half < -10 < one < -2
    assert four > 4
    assert -1 < gated < 0
    assert all(abs(np.corrcoef(range(41), curve)[0, 1]) > 0.97 for curve in curves)
