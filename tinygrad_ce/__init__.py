"""A NumPy autograd mini-framework that shows its own work.

>>> import tinygrad_ce as tg
>>> z = tg.tensor([[2.0, 1.0, 0.1]], requires_grad=True)
>>> tg.nn.functional.cross_entropy(z, [0]).backward()
>>> z.grad  # p − y
tensor([[-0.341 ,  0.2424,  0.0986]])
"""

# Each file lists its public names in `__all__`. `name as name` tells editors that a name is public.
# ruff: noqa: F403, F405

import importlib.util
from typing import TYPE_CHECKING

import numpy as np

from . import autograd as autograd
from .autograd import enable_grad as enable_grad
from .autograd import inference_mode as inference_mode
from .autograd import is_grad_enabled as is_grad_enabled
from .autograd import no_grad as no_grad
from .autograd import set_grad_enabled as set_grad_enabled
from .compat.alias import alias_torch as alias_torch
from .compat.devices import *
from .compat.out import accept_out as _accept_out
from .compat.tensor_types import *
from .compat.unsupported import unsupported
from .creation import *
from .engine import called as called
from .engine import op as op
from .engine import reads_as as reads_as
from .ops import linalg as linalg
from .ops.activations import *
from .ops.activations import erf as erf
from .ops.arithmetic import *
from .ops.comparison import *
from .ops.composite import *
from .ops.constructors import Size as Size
from .ops.constructors import finfo as finfo
from .ops.indexing import *
from .ops.pointwise import *
from .ops.printing import *
from .ops.products import *
from .ops.random import *
from .ops.reductions import *
from .ops.shapes import *
from .ops.slicing import *
from .ops.sorting import *
from .tensor import Tensor as Tensor

__version__ = "0.3.0.dev0"

clip, concat, concatenate, moveaxis = clamp, cat, cat, movedim
multiply, divide, true_divide, subtract, negative = mul, div, div, sub, neg
arcsin, arccos, arctan, greater, less = asin, acos, atan, gt, lt
det, inverse, matrix_power, svd = linalg.det, linalg.inv, linalg.matrix_power, linalg.older_svd
numel, t, view = Tensor.numel, Tensor.t, Tensor.view
is_floating_point = Tensor.is_floating_point

_accept_out(globals())

dtype, iinfo = np.dtype, np.iinfo
float16 = half = np.dtype(np.float16)
float32 = float = np.dtype(np.float32)
float64 = double = np.dtype(np.float64)
int32 = int = np.dtype(np.int32)
int64 = long = np.dtype(np.int64)
int8, int16, uint8, bool = map(np.dtype, (np.int8, np.int16, np.uint8, np.bool_))
short = int16
e, inf, nan, pi = np.e, np.inf, np.nan, np.pi

# The framework runs without its tools. `jit` cannot load lazily, since a folder has its name too.
if importlib.util.find_spec(".jit", __name__):
    from .jit import jit as jit

# These load on first use, so that importing the package costs little more than importing NumPy.
_LAZY = {
    "Classifier": ".tables",
    "check_backward": ".teach.marking.checks",
    "check_gradient": ".teach.marking.checks",
    "check_layer": ".teach.marking.rules",
    "check_rule": ".teach.marking.rules",
    "derive": ".teach.derive.derivation",
    "diagnose": ".teach.diagnose.diagnosis",
    "draw": ".teach.draw.drawing",
    "explain": ".teach.explain.explanation",
    "watch": ".teach.watch.run",
    "load": ".utils.weights",
    "save": ".utils.weights",
    # These are here so that `from tinygrad_ce import *` does not hide Python's own.
    "compile": ".compat.devices",
    "random": ".ops.random",
    "range": ".creation",
}
_LAZY_MODULES = ("distributions", "func", "nn", "optim", "testing", "utils", "vision")
_STARRED = ("load", "nn", "optim", "save", "utils")  # the lazy names that `import *` gives

if TYPE_CHECKING:  # A checker that saw `__getattr__` would accept any misspelt name.
    from . import distributions as distributions
    from . import func as func
    from . import nn as nn
    from . import optim as optim
    from . import testing as testing
    from . import utils as utils
    from . import vision as vision
    from .compat.devices import compile as compile
    from .creation import range as range
    from .ops.random import random as random
    from .tables import Classifier as Classifier
    from .teach.derive.derivation import derive as derive
    from .teach.diagnose.diagnosis import diagnose as diagnose
    from .teach.draw.drawing import draw as draw
    from .teach.explain.explanation import explain as explain
    from .teach.marking.checks import check_backward as check_backward
    from .teach.marking.checks import check_gradient as check_gradient
    from .teach.marking.rules import check_layer as check_layer
    from .teach.marking.rules import check_rule as check_rule
    from .teach.watch.run import watch as watch
    from .utils.weights import load as load
    from .utils.weights import save as save
else:

    def __getattr__(name: str) -> object:
        if name == "__all__":  # for `from tinygrad_ce import *`
            return [*(each for each in globals() if each[0] != "_"), *_STARRED]
        if name in _LAZY_MODULES:
            return importlib.import_module(f".{name}", __name__)
        if name not in _LAZY:
            unsupported(__name__)(name)
        return getattr(importlib.import_module(_LAZY[name], __name__), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *_LAZY, *_LAZY_MODULES})
