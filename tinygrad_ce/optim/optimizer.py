"""What all optimizers share. Each one adds only its `update`: the formula, in plain NumPy."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from ..engine import Array, mode
from ..engine.op import as_array
from ..tensor import Tensor


class Optimizer:
    """Holds groups of parameters, each with its settings, and a state for each parameter."""

    def __init__(self, params: Iterable[Any], defaults: dict[str, Any]) -> None:
        if isinstance(params, Tensor | set):
            raise TypeError(
                "An optimizer takes a list of tensors. Write [w] or model.parameters()."
            )
        self.defaults = defaults
        self.param_groups: list[dict[str, Any]] = []
        self.state: dict[Tensor, dict[str, Any]] = {}
        groups = list(params)
        if not groups:
            raise ValueError(
                "The optimizer got no parameters. Assign layers as attributes of the module, or "
                "keep them in an nn.ModuleList: a plain list hides them from parameters()."
            )
        for group in groups if isinstance(groups[0], dict) else [{"params": groups}]:
            self.add_param_group(group)

    def add_param_group(self, param_group: dict[str, Any]) -> None:
        """Add parameters, with settings of their own where they differ from the defaults."""
        given = param_group["params"]
        params = [given] if isinstance(given, Tensor) else list(given)
        if not all(isinstance(p, Tensor) and p.is_leaf for p in params):
            raise TypeError(
                "An optimizer updates leaf tensors only, not results such as tg.randn(3, "
                "requires_grad=True) * 0.1. Scale first, and then call .requires_grad_()."
            )
        known = [p for group in self.param_groups for p in group["params"]]
        if len(set(map(id, known + params))) < len(known + params):
            raise ValueError("A parameter is listed twice, so it would step twice. List it once.")
        group = {**self.defaults, **param_group, "params": params}
        self.check(group)
        self.param_groups.append(group)

    def check(self, group: dict[str, Any]) -> None:
        """Raise if a setting is out of range."""
        for name in self.defaults:
            values = np.ravel(group[name])
            if not np.all(values >= 0) or (name == "betas" and np.any(values >= 1)):
                mend = "two numbers from 0 to below 1" if name == "betas" else "0 or more"
                raise ValueError(f"{type(self).__name__} got {name}={group[name]}. Use {mend}.")

    def zero_grad(self, set_to_none: bool = True) -> None:
        """Forget the gradients, which would otherwise add up from step to step."""
        for group in self.param_groups:
            clear_gradients(group["params"], set_to_none)

    def step(self, closure: Callable[[], Tensor] | None = None) -> Tensor | None:
        """Update each parameter that has a gradient. `closure` may compute the loss first."""
        loss = None if closure is None else mode.set("grad_enabled", True)(closure)()
        with np.errstate(all="ignore"):
            for group in self.param_groups:
                for p in group["params"]:
                    if (grad := p.grad) is not None:
                        w = p._array
                        new = self.update(w, grad._array, self.state.setdefault(p, {}), group)
                        p._array = as_array(
                            new if new.dtype == w.dtype else np.astype(new, w.dtype)
                        )
        return loss

    def update(self, w: Array, g: Array, state: dict[str, Any], group: dict[str, Any]) -> Array:
        """The new weights. A graph may hold `w` and `g`, so only `state` may change in place."""
        raise NotImplementedError(f"{type(self).__name__} needs an update() or a step().")


def clear_gradients(params: Iterable[Tensor], set_to_none: bool) -> None:
    for p in params:
        if p._node is not None and p._node.grad is not None:
            p._node.grad = None if set_to_none else p.wrap(np.zeros_like(p._array))
