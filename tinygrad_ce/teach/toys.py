"""Small sets of points in the plane, which no straight line separates."""

import numpy as np

from ..creation import tensor
from ..tensor import Tensor

TOYS = ("spiral", "moons", "xor")


def toy(name: str, rows: int = 240, seed: int = 0, noise: float = 0.12) -> tuple[Tensor, Tensor]:
    """Points of about size 1, and their classes: three for "spiral", two for "moons" and "xor".

    `noise` is the standard deviation of the random shift of each coordinate.

    >>> x, y = toy("spiral", 6)
    >>> x.shape, y.tolist()
    ((6, 2), [0, 1, 2, 0, 1, 2])
    """
    if not 0 <= noise < np.inf:
        raise ValueError(f"Got noise={noise!r}. Give a number from 0 up, such as 0.3.")
    rng = np.random.default_rng(seed)
    labels, along = np.arange(rows) % (3 if name == "spiral" else 2), rng.random(rows)
    if name == "spiral":
        points = (0.15 + 1.85 * along) * np.exp(1j * (4 * along + labels * 2 * np.pi / 3))
    elif name == "moons":
        points = (1 - 2 * labels) * (np.exp(1j * np.pi * along) - 0.5 - 0.25j) * 1.3
    elif name == "xor":
        points = (0.5 + rng.random(rows)) * np.exp(1j * np.pi / 2 * (labels + 0.1 + 0.8 * along))
        points *= rng.choice([-1, 1], rows)
    else:
        raise ValueError(f"There is no toy set called {name!r}. Use one of {', '.join(TOYS)}.")
    x = np.stack([points.real, points.imag], axis=1) + rng.normal(0, noise, (rows, 2))
    return tensor(x.astype(np.float32)), tensor(labels)
