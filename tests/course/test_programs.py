import numpy as np
import pytest

import tinygrad_ce as tg
from tests.course.programs import PROGRAMS, curve


@pytest.mark.parametrize("program", PROGRAMS)
def test_the_loss_curve_is_pytorchs(program):
    torch = pytest.importorskip("torch")
    ours = curve(program, tg)
    assert len(set(ours)) == 30
    np.testing.assert_allclose(ours, curve(program, torch), rtol=1e-9)


def test_a_tensor_formats_and_plots():
    figure = pytest.importorskip("matplotlib.figure")
    x = tg.linspace(0, 1, 3, requires_grad=True)
    (line,) = figure.Figure().subplots().plot(x, x**2)
    assert line.get_xydata().tolist() == [[0, 0], [0.5, 0.25], [1, 1]]
    assert f"{x.mean():>6.2f}" == "  0.50"


@pytest.mark.parametrize("replacement", [True, False])
def test_multinomial_draws_in_proportion(replacement):
    drawn = tg.multinomial(tg.tensor([1.0, 0.0, 3.0, 6.0]).expand(20_000, 4), 2, replacement)
    shares = np.bincount(drawn[:, 0]) / 20_000
    np.testing.assert_allclose(shares, [0.1, 0, 0.3, 0.6], rtol=0.06)
    assert bool((drawn[:, 0] == drawn[:, 1]).any()) == replacement
