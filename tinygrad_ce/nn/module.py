"""`Module`: a function with parameters. Its parts are its ordinary attributes."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple, Self

import numpy as np

from ..engine import Operand, Scope, Value, mode
from ..engine.graph import users_place
from ..ops.arguments import operand
from ..optim.optimizer import clear_gradients
from ..tensor import Tensor


class Parameter(Tensor):
    """A leaf that a module lists among its `parameters()`.

    >>> nn.Parameter([1.0, 2.0])
    tensor([1., 2.], requires_grad=True)
    """

    def __init__(self, data: Operand, requires_grad: bool = True) -> None:
        source = operand(data)
        self._array = source._array
        self.requires_grad, self.name = requires_grad, source.name


class Mismatch(NamedTuple):
    missing_keys: list[str]
    unexpected_keys: list[str]


class Module:
    """Assign parameters and other modules as attributes, and write `forward`.

    >>> class Scale(nn.Module):
    ...     def __init__(self):
    ...         super().__init__()
    ...         self.factor = nn.Parameter([2.0])
    ...     def forward(self, x):
    ...         return self.factor * x
    >>> Scale()(3.0).tolist()
    [6.0]
    """

    training = True
    _path = ""  # where this module sits in the outermost one, for labels
    _is_ours = False

    def __init_subclass__(cls) -> None:
        cls._is_ours = cls.forward.__module__.startswith(f"{__package__}.")

    def forward(self, *args: Any, **options: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} has no forward(). Write one.")

    def __call__(self, *args: Any, **options: Any) -> Any:
        outer, place = mode.scope, None
        if self._is_ours:
            place = (outer and outer.place) or users_place()
        mode.scope = Scope(type(self).__name__, self._path, outer, place)
        try:
            return self.forward(*args, **options)
        finally:
            mode.scope = outer

    def __setattr__(self, name: str, value: Any) -> None:
        if isinstance(vars(self).get(name), Parameter) and not isinstance(value, Parameter | None):
            raise TypeError(
                f"{name} is a parameter, and a {type(value).__name__} in its place would not be "
                f"trained. Assign nn.Parameter(…), or set {name}.data."
            )
        super().__setattr__(name, value)
        _label(value, _join(self._path, name))

    def named_children(self) -> Iterator[tuple[str, Module]]:
        return _once(self._parts(Module))

    def named_modules(self, prefix: str = "") -> Iterator[tuple[str, Module]]:
        return _once(self._tree(prefix))

    def named_parameters(
        self, prefix: str = "", recurse: bool = True
    ) -> Iterator[tuple[str, Parameter]]:
        """Each parameter once, even if it is shared, with its dotted name."""
        modules = self._tree(prefix) if recurse else [(prefix, self)]
        return _once(
            (_join(path, name), parameter)
            for path, module in modules
            for name, parameter in module._parts(Parameter)
        )

    def children(self) -> Iterator[Module]:
        return (child for _, child in self.named_children())

    def modules(self) -> Iterator[Module]:
        return (module for _, module in self.named_modules())

    def parameters(self, recurse: bool = True) -> Iterator[Parameter]:
        return (parameter for _, parameter in self.named_parameters(recurse=recurse))

    def state_dict(self) -> dict[str, Tensor]:
        """A snapshot of the model's values: further training does not change it."""
        return {key: Value.wrap(tensor._array) for key, tensor in self._state().items()}

    def load_state_dict(self, state_dict: Mapping[str, Operand], strict: bool = True) -> Mismatch:
        """Take the values of a `state_dict`. If any of them does not fit, nothing changes."""
        own = self._state()
        new = {key: operand(value) for key, value in state_dict.items() if key in own}
        mismatch = Mismatch(
            [k for k in own if k not in new], [k for k in state_dict if k not in own]
        )
        faults = [
            f"{key} has shape {value.shape}, but the model's has {own[key].shape}"
            for key, value in new.items()
            if value.shape != own[key].shape
        ]
        if strict:
            faults += [f"{key} is missing" for key in mismatch.missing_keys]
            faults += [f"the model has no {key}" for key in mismatch.unexpected_keys]
        if faults:
            raise RuntimeError(
                f"This state does not fit {type(self).__name__}: {'; '.join(faults)}. "
                "Build the model as it was when the state was taken."
            )
        for key, value in new.items():
            own[key].data = value.detach().to(own[key].dtype)
        return mismatch

    def train(self, mode: bool = True) -> Self:
        self.training = mode
        for child in self.children():
            child.train(mode)
        return self

    def eval(self) -> Self:
        return self.train(False)

    def zero_grad(self, set_to_none: bool = True) -> None:
        clear_gradients(self.parameters(), set_to_none)

    def to(self, *targets: Any, **options: Any) -> Self:
        """Convert the model's floats to a dtype. The only device is "cpu"."""
        Value.wrap(np.zeros(0)).to(*targets, **options)  # refuses a device before anything changes
        for tensor in self._state().values():
            if tensor.is_floating_point():
                tensor.data = tensor.detach().to(*targets, **options)
        return self

    def double(self) -> Self:
        return self.to(np.float64)

    def float(self) -> Self:
        return self.to(np.float32)

    def extra_repr(self) -> str:
        """What to print between the brackets, beside the children."""
        return ""

    def __repr__(self) -> str:
        lines = [f"({name}): {child!r}" for name, child in self._parts(Module)]
        if not lines:
            return f"{type(self).__name__}({self.extra_repr()})"
        body = "\n".join(filter(None, [self.extra_repr(), *lines])).replace("\n", "\n  ")
        return f"{type(self).__name__}(\n  {body}\n)"

    def _parts(self, kind: type) -> list[tuple[str, Any]]:
        return [(name, value) for name, value in vars(self).items() if isinstance(value, kind)]

    def _tree(self, path: str = "", above: tuple[Module, ...] = ()) -> Iterator[tuple[str, Module]]:
        yield path, self
        for name, child in self._parts(Module):
            if child is not self and child not in above:  # a child may point back at its parent
                yield from child._tree(_join(path, name), (*above, self))

    def _state(self) -> dict[str, Tensor]:
        """The tensors that make up the state. As in PyTorch, a shared one has all its names."""
        return {
            _join(path, name): tensor
            for path, module in self._tree()
            for name, tensor in module._parts(Parameter)
        }


def _join(path: str, name: str) -> str:
    return f"{path}.{name}" if path else name


def _once(named: Any) -> Iterator[tuple[str, Any]]:
    seen = set()
    for name, part in named:
        if id(part) not in seen:
            seen.add(id(part))
            yield name, part


def _label(part: object, path: str) -> None:
    """Name a new part, and all that is in it, after its place: "fc1.weight"."""
    if isinstance(part, Parameter):
        part.name = path
    elif isinstance(part, Module):
        for inner, module in part.named_modules(path):
            vars(module)["_path"] = inner
        for inner, parameter in part.named_parameters(path):
            parameter.name = inner
