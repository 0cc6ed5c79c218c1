"""Stochastic gradient descent."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from ..engine import Array
from .optimizer import Optimizer


class SGD(Optimizer):
    """w ← w − lr·g, optionally with momentum and weight decay.

    >>> w = tg.tensor(1.0, requires_grad=True)
    >>> optimizer = tg.optim.SGD([w], lr=0.1)
    >>> (w**2).backward()
    >>> optimizer.step()
    >>> w.item()
    0.8
    """

    def __init__(
        self,
        params: Iterable[Any],
        lr: float = 1e-3,
        momentum: float = 0,
        dampening: float = 0,
        weight_decay: float = 0,
        nesterov: bool = False,
    ) -> None:
        if nesterov and (not momentum or dampening):
            raise ValueError("nesterov=True needs a momentum above 0, and no dampening.")
        settings = {"lr": lr, "momentum": momentum, "dampening": dampening}
        super().__init__(params, {**settings, "weight_decay": weight_decay, "nesterov": nesterov})

    def update(self, w: Array, g: Array, state: dict[str, Any], group: dict[str, Any]) -> Array:
        if group["weight_decay"]:
            g = g + group["weight_decay"] * w
        if momentum := group["momentum"]:
            if "momentum_buffer" in state:
                state["momentum_buffer"] *= momentum
                state["momentum_buffer"] += (1 - group["dampening"]) * g
            else:
                state["momentum_buffer"] = np.copy(g)
            velocity = state["momentum_buffer"]
            g = g + momentum * velocity if group["nesterov"] else velocity
        return w - group["lr"] * g
