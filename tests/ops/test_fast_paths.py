"""Small inputs give the same results when they are sent down the paths for large arrays."""

import sys

import numpy as np
import pytest

import tinygrad_ce as tg
from tests.ops.rows import random_sizes, usual_sizes
from tests.ops.table import CASES
from tests.ops.test_table import gradients
from tinygrad_ce.engine import summation

# A path for large arrays starts at each of these sizes.
STARTS = {
    "engine.summation": {"FEW": 0, "SHORT_SUM": 0, "MAX_PAIRWISE": 0, "BLOCK": 2},
    "ops.activations": {"LARGE": 0},
    "ops.strips": {"MIN_ROW": 1, "MIN_BLOCK": 1, "MIN_ROW_PER_FILTER": 0},
    "ops.fast_normalization": {"LARGE": 0, "ROW": 4},
    "ops.pieces": {"MIN_SHARED": 0},
    "ops.image_layout": {"IMAGES": 2, "CLASH": 1},
    "ops.composite": {"MAX_DIFFERENCES": 0},
    "ops.products": {"SMALL": 0, "SMALL_PRODUCT": 20, "THIN": 4},
    "ops.reductions": {"BLOCK": 0},
    "ops.fast_indexing": {"FEW": 0},
    "ops.softmax": {"FEW": 0, "LARGE": 0},
    "ops.views": {"CHAIN": 1},
}
# Each of these ends one such path, and a path for still larger arrays starts.
ENDS = {
    "engine.summation": {"MAX_DOT": 0},
    "ops.strips": {"SMALL_RESULT": 8},  # at 0, no block would do
    "ops.pieces": {"PIECE": 0, "SMALL_PRODUCT": 40},
    "ops.fast_normalization": {"PIECE": 0},
    "ops.recurrence": {"BLOCK": 0},
    "ops.softmax": {"SHORT_ROW": 0, "MAX_COPY": 0},
}
LAST_ENDS = {"engine.summation": {"MAX_ROW": 0}}
NOT_LOWERED = {
    ("ops.strips", "_LINE"),  # no threshold
    ("ops.random", "MANY_DRAWS"),  # it changes the numbers that are drawn
    ("ops.recurrence", "MAX_UNROLLED"),  # only numba reads it
}
MODULES = {
    name.removeprefix("tinygrad_ce."): module
    for name, module in sys.modules.items()
    if name.startswith("tinygrad_ce.ops.") or module is summation
}
CACHES = [f for m in MODULES.values() for f in vars(m).values() if hasattr(f, "cache_clear")]


def listed(*tables):
    return {(m, name): n for table in tables for m in table for name, n in table[m].items()}


def test_every_threshold_is_listed():
    found = {
        (name, constant)
        for name, module in MODULES.items()
        for constant, value in vars(module).items()
        if type(value) is int and value > 0 and constant.isupper()
    }
    assert found == {*listed(STARTS, ENDS, LAST_ENDS), *NOT_LOWERED}


def shapes():
    """The usual sizes; the same with 1 for each letter, and for all; and random ones."""
    yield usual_sizes()
    for letters in "n", "m", "k", "c", "nmkc":
        yield usual_sizes() | dict.fromkeys(letters + letters.upper(), 1) | {"*": (1, 3)}
    yield from map(random_sizes, range(1, 8))


def results(case):
    found = []
    for seed, sizes in enumerate(shapes()):
        for dtype in np.float32, np.float64:
            inputs = case.tensors(seed, dtype, sizes)
            result = case(*inputs)
            slopes = gradients(tg, result, inputs) if result.requires_grad else []
            found += [x.detach().numpy() for x in (result, *slopes)]
    return found


def results_with_thresholds(case, thresholds):
    try:
        with pytest.MonkeyPatch.context() as patch:
            patch.setitem(summation.MAX_TERMS, np.dtype(np.float32), 0)
            for (module, name), value in thresholds.items():
                patch.setattr(MODULES[module], name, value)
            forget_choices()
            return results(case)
    finally:
        forget_choices()


def forget_choices():
    for cache in CACHES:
        cache.cache_clear()


@pytest.mark.parametrize("case", CASES, ids=repr)
def test_no_threshold_changes_a_value_a_shape_a_dtype_or_a_gradient(case):
    expected = results(case)
    for tables in [STARTS], [STARTS, ENDS], [STARTS, ENDS, LAST_ENDS]:
        found = results_with_thresholds(case, listed(*tables))
        for ours, truth in zip(found, expected, strict=True):
            rtol, atol = (1e-4, 1e-5) if truth.dtype == np.float32 else (1e-9, 1e-12)
            np.testing.assert_allclose(ours, truth, rtol, atol, strict=True)
