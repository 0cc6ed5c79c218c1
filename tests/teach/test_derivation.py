import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tinygrad_ce as tg
from tests.helpers import close

routes = pytest.mark.parametrize("route", ["jacobian", "logsumexp"])


@routes
@given(st.lists(st.tuples(st.floats(-8, 8), st.floats(0, 1)), min_size=2, max_size=6))
def test_each_route_comes_to_p_times_the_sum_of_y_less_y(route, pairs):
    z, y = np.array(pairs).T
    worked = tg.derive(z, y, route)
    close(worked.gradient, np.exp(z) / np.exp(z).sum() * y.sum() - y, atol=1e-12)
    assert worked.agrees


@routes
def test_the_binary_case(route):
    close(np.ravel(tg.derive([0.3], 1, route).gradient), [1 / (1 + np.exp(-0.3)) - 1])


def test_the_jacobian_is_shown():
    text = str(tg.derive([2.0, 1.0, 0.1], 0))
    assert all(part in text for part in ("-1.5174", "0.2247", "-0.1598", "Σy = 1", "-0.3410"))


def test_the_long_route_breaks_where_the_fused_node_is_right():
    worked = tg.derive([1000.0, 0.0], 1)
    assert not worked.agrees
    assert "NaN" in str(worked)
    close(worked.emitted, [1, -1])


def test_mse_is_worked_with_and_without_a_softmax():
    worked = tg.derive([2.0, 1.0, 0.1], 0, loss="mse")
    assert worked.agrees
    assert "0.6667" in str(worked)  # 2(2 − 1)/3, on linear outputs
