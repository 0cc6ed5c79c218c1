"""One training step (forward, cross-entropy, backward, Adam) in each library.

A contestant takes a network, and returns its step and a function that converts an array for it.
"""

import functools

import numpy as np


def _in_pytorchs_style(library, network, **adam):
    model = network.model(library)
    optimizer = library.optim.Adam(model.parameters(), **adam)
    cross_entropy = library.nn.functional.cross_entropy

    def step(x, y):
        optimizer.zero_grad()
        loss = cross_entropy(model(x), y)
        loss.backward()
        optimizer.step()
        return loss

    return step


def ours(network, backend=None):
    import tinygrad_ce as tg

    step = _in_pytorchs_style(tg, network)
    return tg.jit(step, backend=backend) if backend else step, tg.tensor


def pytorch(network, **adam):
    import torch

    return _in_pytorchs_style(torch, network, **adam), torch.tensor


def jax_jit(network):
    import jax
    import jax.numpy as jnp

    def loss_of(weights, x, y):
        x = x.transpose(0, 2, 3, 1) if network.is_cnn else x  # XLA is faster with channels last
        for w, b in zip(weights[:-2:2], weights[1:-2:2], strict=True):
            if w.ndim == 2:
                x = jax.nn.relu(x @ w.T + b)
                continue
            axes = ("NHWC", "OIHW", "NHWC")
            x = jax.nn.relu(
                jax.lax.conv_general_dilated(x, w, (1, 1), "SAME", None, None, axes) + b
            )
            x = jax.lax.reduce_window(x, -jnp.inf, jax.lax.max, (1, 2, 2, 1), (1, 2, 2, 1), "VALID")
        x = x.transpose(0, 3, 1, 2).reshape(len(x), -1) if network.is_cnn else x
        log_p = jax.nn.log_softmax(x @ weights[-2].T + weights[-1])
        return -jnp.take_along_axis(log_p, y[:, None], 1).mean()

    @functools.partial(jax.jit, donate_argnums=0)
    def update(state, x, y):
        t, weights, means, squares = state[0] + 1, *state[1:]
        loss, grads = jax.value_and_grad(loss_of)(weights, x, y)
        means = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * g, means, grads)
        squares = jax.tree.map(lambda v, g: 0.999 * v + 0.001 * g * g, squares, grads)

        def adam(w, m, v):
            return w - 1e-3 * m / (1 - 0.9**t) / (jnp.sqrt(v / (1 - 0.999**t)) + 1e-8)

        return (t, jax.tree.map(adam, weights, means, squares), means, squares), loss

    weights = [jnp.asarray(w) for w in network.weights()]
    state = jnp.zeros(()), weights, *([jnp.zeros_like(w) for w in weights] for _ in "mv")

    def step(x, y):
        nonlocal state
        state, loss = update(state, x, y)
        return loss

    return step, jnp.asarray


def products(network):
    """Only the matrix products of a step, into arrays that are already there."""
    weights = network.weights()[::2]
    rows = [np.ones((network.batch, n), np.float32) for n in (*network.row, *map(len, weights))]
    scratch, grads = [np.copy(r) for r in rows], [np.copy(w) for w in weights]

    def step(x, y):
        for i, w in enumerate(weights):
            np.matmul(rows[i], w.T, out=scratch[i + 1])
            np.matmul(rows[i + 1].T, rows[i], out=grads[i])
            if i:
                np.matmul(rows[i + 1], w, out=scratch[i])
        return np.float32("nan")

    return step, np.asarray


CONTESTANTS = {
    "eager": ours,
    "numpy": functools.partial(ours, backend="numpy"),
    "numba": functools.partial(ours, backend="numba"),
    "PyTorch": pytorch,
    "PyTorch fused": functools.partial(pytorch, fused=True),
    "jax.jit": jax_jit,
    "products": products,
}
