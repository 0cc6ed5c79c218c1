"""Short forms that many tests use."""

import tracemalloc

import numpy as np

import tinygrad_ce as tg


def leaf(values, dtype=tg.float64, name=None):
    return tg.tensor(values, dtype=dtype, requires_grad=True, name=name)


def close(actual, expected, rtol=1e-10, atol=0):
    """By relative error alone unless asked otherwise, so that a zero must be exactly zero."""
    actual = np.asarray(actual, np.float64)
    assert actual.shape == np.shape(expected)
    np.testing.assert_allclose(actual, expected, rtol, atol, equal_nan=False)


def mazur():
    """The loss and the weights of Matt Mazur's "A Step by Step Backpropagation Example"."""
    x, y = tg.tensor([0.05, 0.10], name="x"), tg.tensor([0.01, 0.99], name="y")
    w1, b1 = leaf([[0.15, 0.20], [0.25, 0.30]], name="W1"), leaf(0.35, name="b1")
    w2, b2 = leaf([[0.40, 0.45], [0.50, 0.55]], name="W2"), leaf(0.60, name="b2")
    h = tg.sigmoid(w1 @ x + b1).named("h")
    return tg.nn.functional.mse_loss(tg.sigmoid(w2 @ h + b2).named("o"), y), w1, w2


def mlp(*sizes, activation=tg.nn.ReLU):
    layers = []
    for inputs, outputs in zip(sizes, sizes[1:], strict=False):  # noqa: RUF007
        layers += [tg.nn.Linear(inputs, outputs), activation()]
    return tg.nn.Sequential(*layers[:-1])


def peak_memory(function):
    """The most bytes that were allocated at once during a call."""
    tracemalloc.start()
    try:
        function()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
