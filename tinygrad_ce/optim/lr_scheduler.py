"""Learning rates that change as training goes on. Call `scheduler.step()` after each epoch."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..lacking import lacking
from .optimizer import Optimizer


class LRScheduler:
    """A schedule writes `next_rate`. It starts from the current rate, so schedules can chain."""

    def __init__(self, optimizer: Optimizer, last_epoch: int = -1) -> None:
        self.optimizer, self.last_epoch = optimizer, last_epoch
        groups = optimizer.param_groups
        self.base_lrs = [group.setdefault("initial_lr", group["lr"]) for group in groups]
        self.step()

    def next_rate(self, rate: float, base: float) -> float:
        raise NotImplementedError(f"{type(self).__name__} needs a next_rate().")

    def step(self) -> None:
        self.last_epoch += 1
        for group in self.optimizer.param_groups if self.last_epoch else ():
            group["lr"] = self.next_rate(group["lr"], group.get("initial_lr") or group["lr"])

    def get_last_lr(self) -> list[float]:
        return [group["lr"] for group in self.optimizer.param_groups]

    def state_dict(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key != "optimizer"}

    def load_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        if missing := set(self.state_dict()) - set(state_dict):
            raise ValueError(
                f"This state does not fit {type(self).__name__}: it has no "
                f"{', '.join(sorted(missing))}. Build the scheduler as it was then."
            )
        vars(self).update({key: state_dict[key] for key in self.state_dict()})


class StepLR(LRScheduler):
    """Multiply the rate by `gamma` every `step_size` epochs.

    >>> optimizer = tg.optim.SGD(nn.Linear(2, 1).parameters(), lr=1.0)
    >>> scheduler = tg.optim.lr_scheduler.StepLR(optimizer, step_size=1, gamma=0.5)
    >>> scheduler.step()
    >>> scheduler.get_last_lr()
    [0.5]
    """

    def __init__(
        self, optimizer: Optimizer, step_size: int, gamma: float = 0.1, last_epoch: int = -1
    ) -> None:
        self.step_size, self.gamma = _epochs("step_size", step_size), gamma
        super().__init__(optimizer, last_epoch)

    def next_rate(self, rate: float, base: float) -> float:
        return rate if self.last_epoch % self.step_size else rate * self.gamma


class CosineAnnealingLR(LRScheduler):
    """Lower the rate to `eta_min` along half a cosine wave of `T_max` epochs.

    >>> optimizer = tg.optim.SGD(nn.Linear(2, 1).parameters(), lr=1.0)
    >>> scheduler = tg.optim.lr_scheduler.CosineAnnealingLR(optimizer, T_max=2)
    >>> scheduler.step()
    >>> scheduler.get_last_lr()
    [0.5]
    """

    def __init__(
        self, optimizer: Optimizer, T_max: int, eta_min: float = 0.0, last_epoch: int = -1
    ) -> None:
        self.T_max, self.eta_min = _epochs("T_max", T_max), eta_min
        super().__init__(optimizer, last_epoch)

    def next_rate(self, rate: float, base: float) -> float:
        epochs = self.last_epoch - 1, self.last_epoch
        heights: list[float] = [(1 + np.cos(np.pi * n / self.T_max).item()) / 2 for n in epochs]
        before, now = heights
        if (epochs[0] - self.T_max) % (2 * self.T_max) == 0:  # at the bottom, the ratio is x/0
            return rate + (base - self.eta_min) * now
        return self.eta_min + (rate - self.eta_min) * now / before


def _epochs(name: str, count: int) -> int:
    if count <= 0:
        raise ValueError(f"The scheduler got {name}={count}. Use a number of epochs above 0.")
    return count


__getattr__ = lacking(__name__)
