"""Convolution, BatchNorm and pooling at the sizes where they work in pieces."""

import numpy as np
import pytest

import tinygrad_ce as tg
from tinygrad_ce import nn
from tinygrad_ce.ops import pieces

LAYERS = [
    "nn.Conv2d(6, 16, 3, padding=1)",
    "nn.Conv2d(6, 8, (5, 3), padding=(0, 4), dilation=(1, 2), groups=2)",
    "nn.Conv2d(6, 40, 4, stride=(2, 3), padding=2, bias=False)",
    "nn.Conv2d(6, 6, 3, padding=3, groups=6)",
    "nn.Conv2d(6, 12, 1)",
    "nn.Conv2d(6, 5, 4, padding='same')",
    "nn.ConvTranspose2d(6, 4, 3, padding=1)",
    "nn.ConvTranspose2d(6, 4, 4, stride=2, padding=1)",
    "nn.BatchNorm2d(6)",
    "nn.BatchNorm2d(6, affine=False)",
    "nn.MaxPool2d(3, 2, 1)",
]


def results(library, layer, x):
    """The output, every gradient and the running statistics, after a convolution's own layout."""
    rng = np.random.default_rng(1)
    model = library.nn.Sequential(library.nn.Conv2d(6, 6, 1), eval(layer, {"nn": library.nn}))
    for p in model.parameters():
        p.data = library.tensor(rng.normal(size=p.shape))
    x = library.tensor(x, requires_grad=True)
    y = model.double()(x)
    (y.flatten(1) * library.tensor(rng.normal(size=y.shape)).flatten(1)).sum().backward()
    found = [y, x.grad, *(p.grad for p in model.parameters()), *model.buffers()]
    return [each.detach().numpy() for each in found]


@pytest.mark.filterwarnings("ignore:Using padding='same'")
@pytest.mark.parametrize("layer", LAYERS)
def test_a_large_batch_gives_pytorchs_numbers_on_any_number_of_threads(layer, monkeypatch):
    from concurrent.futures import ThreadPoolExecutor

    torch = pytest.importorskip("torch")
    x = np.random.default_rng(0).normal(size=(37, 6, 16, 24))
    monkeypatch.setattr(pieces, "PIECE", 2**10)
    monkeypatch.setattr(pieces, "_second_thread", lambda process: None)
    alone = results(tg, layer, x)
    with ThreadPoolExecutor(1) as pool:
        monkeypatch.setattr(pieces, "_second_thread", lambda process: pool)
        shared = results(tg, layer, x)
    for a, b, theirs in zip(alone, shared, results(torch, layer, x), strict=True):
        np.testing.assert_array_equal(a, b)
        np.testing.assert_allclose(a, theirs, 1e-9, 1e-9)


def test_batch_norm_keeps_its_digits_whatever_the_mean_of_a_channel():
    rng = np.random.default_rng(0)
    x = (rng.normal(size=(64, 4, 32, 32)) + np.reshape([0, 1.9, 30, 1e5], (4, 1, 1))).astype("f")
    g = rng.normal(size=x.shape).astype("f")
    layer, images = nn.BatchNorm2d(4), tg.tensor(x, requires_grad=True)
    y = layer(images)
    y.backward(g)

    def mean(a):
        return a.mean((0, 2, 3), np.float64, keepdims=True)

    sigma = np.sqrt(mean((x - mean(x)) ** 2) + 1e-5)
    x_hat = (x - mean(x)) / sigma
    np.testing.assert_allclose(y.detach(), x_hat, 0, 2e-6)
    np.testing.assert_allclose(
        images.grad, (g - mean(g) - x_hat * mean(g * x_hat)) / sigma, 0, 2e-6
    )
    np.testing.assert_allclose(layer.weight.grad, (g * x_hat).sum((0, 2, 3)), 0, 5e-4)


def test_an_error_in_the_second_thread_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        pieces.in_pieces(lambda part: 1 / (part.start - 7), 20, 1)
