"""Modules that hold other modules."""

from collections.abc import Iterator, Mapping
from typing import Any

from .module import Module


class Sequential(Module):
    """Modules applied one after another.

    >>> model = nn.Sequential(nn.Linear(2, 4), nn.ReLU(), nn.Linear(4, 3))
    >>> model([[0.5, -1.0]]).shape
    (1, 3)
    """

    def __init__(self, *modules: Any) -> None:
        named = len(modules) == 1 and isinstance(modules[0], Mapping)
        for name, module in modules[0].items() if named else enumerate(modules):
            if not isinstance(module, Module):
                raise TypeError(
                    f"Sequential takes modules, but item {name} is {module!r}. "
                    "Write nn.ReLU() with its brackets, and Sequential(*layers) for a list."
                )
            setattr(self, str(name), module)

    def forward(self, input: Any) -> Any:
        for module in self:
            input = module(input)
        return input

    def __iter__(self) -> Iterator[Module]:
        return iter([module for module in vars(self).values() if isinstance(module, Module)])

    def __len__(self) -> int:
        return len(self._parts(Module))

    def __getitem__(self, index: int) -> Any:
        return list(self)[index]
