"""The hint that a student reads for a common wrong answer."""

import contextlib
import functools
import io

import pytest

import tinygrad_ce as tg
from tinygrad_ce import nn
from tinygrad_ce.teach.course import LESSONS, cells_of

from .running import run_lesson
from .test_lessons import wrong_versions

SETUP = {6: "tg", 10: "tg", 13: "tg", 16: "correlate", 19: "tg"}  # the last name that they need


@functools.cache
def names_of(number):
    return run_lesson(number, until=SETUP[number])


@pytest.mark.parametrize(
    ("number", "answer", "hint"),
    [
        (6, "dcolumn = (g / row).sum(1)", "the shapes are (4,) and (4,)"),
        (10, "tangents = [3, 0, 3, 39]", "start from b"),
        (10, "tangents = 55", "a list of 4 numbers"),
        (10, "** 2) * (W @ x_dot)", "term with W_dot alone is missing"),
        (10, "** 2) * (W_dot @ x)", "term with x_dot alone is missing"),
        (10, "* (W_dot @ x) + W @ x_dot", "If only x moves, you give the tangent of W @ x"),
        (10, "(x + x_dot) - W @ x)", "No term may hold both"),
        (10, "@ (W_dot @ x + W @ x_dot)", "Your tangent has shape ()"),
        (10, "* W_dot @ x + W @ x_dot", "your answer gave an error: mul got shapes"),
        (13, "return g - g.mean(0) - xhat * (g * xhat).mean(0)", "factor r is missing"),
        (16, "2)), weight.transpose(0, 1))", "Only the flip is missing"),
        (16, "weight.transpose(0, 1).flip((0, 1)))", "axes of the flip"),
        (16, "weight.transpose(0, 1).flip(3))", "axes of the flip"),
        (19, "ds = [-2, 4, 0]", "(softmax-factor)"),
        (19, "ds = [1, 2, 1]", "(softmax-mean)"),
        (19, "dweights.mean(1, keepdim=True))", "(softmax-mean)"),
        (19, ".sum(0, keepdim=True))", "(softmax-axis)"),
        (19, "(p * dp).sum(1))", "(softmax-axis)"),
        (19, "dk = ds @ q / math.sqrt(3)", "(transposed)"),
        (19, "dX = dv @ Wv.T", "Only one use counts at X"),
    ],
)
def test_a_common_mistake_gets_its_own_hint(number, answer, hint):
    (code,) = (
        wrong
        for kind, cell in cells_of(LESSONS[number - 1])
        if kind == "exercise"
        for wrong in wrong_versions(cell)
        if any(line.endswith(answer) and "# wrong" not in line for line in wrong.splitlines())
    )
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        exec(code, dict(names_of(number)))
    assert "Not yet" in printed.getvalue()
    assert hint in printed.getvalue()


def test_tangents_may_be_tensors():
    names = run_lesson(10, exercises=True, until="first_mistake")
    a, b = names["input_a"], names["input_b"]
    for answer in [(b, 2 * a, b + 2 * a, (b + 2 * a) * b), tg.tensor([5.0, 6, 11, 55])]:
        assert names["first_mistake"](answer) is None


def test_a_good_model_with_an_unlucky_start_is_accepted():
    names = run_lesson(15, until="problems")
    tg.manual_seed(11)  # the first run from these weights gets stuck
    model = nn.Sequential(nn.Linear(2, 8), nn.ReLU(), nn.Linear(8, 2))
    assert not names["problems"](model, names["x"])
