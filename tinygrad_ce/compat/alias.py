"""`alias_torch`: let PyTorch code run with no edit, by answering its imports."""

import contextlib
import importlib
import operator
import os
import site
import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from ..engine.dtypes import Default
from ..engine.positions import PACKAGE
from .unsupported import missing

PACKAGES = {"torch": "tinygrad_ce", "torchvision": "tinygrad_ce.vision"}
VERSION = "2.13.0+tinygrad.ce"  # programs choose what to do by it, so it is that of our reference
# PyTorch keeps these in modules of their own. We have their names one level up.
_INNER = [
    *("torch.nn.modules", "torch.nn.parameter", "torch.nn.modules.module", "torch.nn.modules.loss"),
    *("torch.utils.data.dataloader", "torch.utils.data.dataset", "torch.utils.data.sampler"),
    *("torch.functional", "torch.nn.parallel"),
]


def alias_torch() -> None:
    """From now on, `import torch` and `import torchvision` give tinygrad_ce.

    Call it in a notebook's first cell. As in PyTorch, `tensor([0.1])` is then float32.
    For a script, use `tinygrad-ce run SCRIPT`.
    """
    if _Finder in sys.meta_path:
        return
    if found := [name for name in PACKAGES if sys.modules.get(name) is not None]:
        raise RuntimeError(
            f"{found[0]} was already imported, so some code would still use the real PyTorch. "
            "Restart Python or the notebook's kernel, and call tg.alias_torch() first."
        )
    Default.typed_floats_follow = True
    vars(sys.modules[PACKAGES["torch"]])["__version__"] = VERSION
    sys.meta_path.insert(0, _Finder)
    for name in _INNER:
        outer, _, inner = name.rpartition(".")
        sys.modules[name] = module = importlib.import_module(outer)
        vars(module).setdefault(inner, module)
    sys.path.append(_CARRIER)
    with contextlib.suppress(ImportError):  # a browser has no processes
        # A fork server would import the script, and so `torch`, before the carrier arrives.
        importlib.import_module("multiprocessing").set_forkserver_preload([])


class _Carrier(str):
    """An entry of `sys.path` that names no folder, and takes the alias to worker processes.

    multiprocessing and joblib pickle `sys.path` for a new worker, which loads it before it imports
    any of the user's code. Unlike an environment variable, it reaches no other program.
    """

    def __reduce__(self) -> tuple[Any, ...]:
        find_package = _Call(site.addsitedir, os.path.dirname(os.path.dirname(PACKAGE)))
        return operator.getitem, ([find_package, _Call(_arrive)], -1)


class _Call:
    """A call that is made when it is unpickled."""

    def __init__(self, function: Callable[..., object], *arguments: object) -> None:
        self.call = function, arguments

    def __reduce__(self) -> tuple[Any, ...]:
        return self.call


_CARRIER = _Carrier("<tinygrad_ce.alias_torch>")


def _arrive() -> _Carrier:
    alias_torch()
    return _CARRIER  # for the worker's own workers


def _ours(name: str) -> object:
    """Our module, or namespace, of this PyTorch name."""
    package, *path = name.split(".")
    found: object = importlib.import_module(PACKAGES[package])
    for part in path:
        found = getattr(found, part, None)
    if found is None or callable(found):  # tg.jit, for one, is not torch.jit
        raise ModuleNotFoundError(missing(*name.rsplit(".", 1)), name=name)
    vars(found).setdefault("__path__", [])  # Python looks for submodules only in a package
    vars(found).setdefault("__spec__", None)
    return found


class _Finder:
    """The finder and loader of Python's import system for the names in `PACKAGES`."""

    @classmethod
    def find_spec(
        cls, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name.partition(".")[0] not in PACKAGES:
            return None
        return ModuleSpec(name, cls, loader_state=_ours(name))  # type: ignore[arg-type]

    @staticmethod
    def create_module(spec: ModuleSpec) -> None:
        """Let Python make an empty module, which `exec_module` replaces."""

    @staticmethod
    def exec_module(module: ModuleType) -> None:
        sys.modules[module.__name__] = module.__spec__ and module.__spec__.loader_state  # type: ignore[assignment]
