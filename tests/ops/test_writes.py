"""In-place syntax works, and never changes an array that a graph holds."""

import numpy as np
import pytest

import tinygrad_ce as tg
from tests.helpers import close, leaf


def by_data(w):
    w.data -= 0.25 * w.grad


def under_no_grad(w):
    with tg.no_grad():
        w -= 0.25 * w.grad


@pytest.mark.parametrize("update", [by_data, under_no_grad, lambda w: w.data.sub_(w.grad / 4)])
def test_manual_descent(update):
    w = leaf([8.0, -4.0])
    for expected in ([4, -2], [2, -1]):
        (w * w).sum().backward()
        update(w)
        w.grad.zero_()
        close(w, expected)
    assert w.is_leaf


def test_gradients_come_from_the_values_at_the_time_of_the_call():
    batch, w = np.array([2.0, 3.0]), leaf([1.0, 5.0])
    x = tg.from_numpy(batch)
    loss = (w * w * x + w * batch).sum()
    batch[:], x[0] = 50, 60
    w.data.zero_()
    loss.backward()
    close(w.grad, [6, 33])


def test_an_augmented_assignment_to_an_intermediate_is_differentiated():
    x = leaf(5.0)
    c = 3 * x
    c += c + 1
    (c * c).backward()
    close(x.grad, 2 * 31 * 6)


def test_a_write_through_a_view_reaches_its_base():
    w = tg.ones(2, 2)
    w[0].zero_()
    w[1][1] = 5
    w.T[0, 1] += 1
    close(w, [[0, 0], [2, 5]])


def test_numpy_is_read_only_and_a_state_dict_is_a_snapshot():
    layer = tg.nn.Linear(1, 1)
    state, before = layer.state_dict(), layer.weight.item()
    with pytest.raises(ValueError, match="read-only"):
        layer.weight.numpy()[0] = 1
    layer.weight.data[0] = 9
    assert (state["weight"].item(), layer.weight.item()) == (before, 9)


def test_two_gradients_never_share_a_buffer():
    a, b = leaf([1.0]), leaf([2.0])
    (a + b).sum().backward()
    a.grad[0] = 7
    (10 * a).sum().backward()
    assert (a.grad.item(), b.grad.item()) == (17, 1)
