"""What every test starts with, the docstrings' examples included."""

import gc
from importlib.util import find_spec

import numpy as np
import pytest
from hypothesis import settings

import tinygrad_ce as tg
from tinygrad_ce.engine.dtypes import Default
from tinygrad_ce.engine.mode import Mode, mode

settings.register_profile("quick", max_examples=40, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def _fresh_start(doctest_namespace):
    doctest_namespace.update(np=np, tg=tg, nn=tg.nn, F=tg.nn.functional)
    tg.manual_seed(0)
    yield
    tg.set_default_dtype(tg.float32)
    if changed := reset_engine():
        pytest.fail(f"This test left the engine's state changed: {changed}")


def reset_engine():
    """Undo every setting, so that one test cannot break another. Return those that had changed."""
    changed = {}
    for owner, start in ((mode, vars(Mode())), (Default, {"typed_floats_follow": False})):
        for name, value in start.items():
            if getattr(owner, name) != value:
                changed[name] = getattr(owner, name)
                setattr(owner, name, value)
    return changed


@pytest.fixture(autouse=True, scope="session")
def _own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


def pytest_collection_finish():
    """Each search for garbage would otherwise go through every test and every imported module."""
    gc.freeze()
    gc.set_threshold(20_000)  # the default is 700, and graphs have no cycles to find


def pytest_ignore_collect(collection_path):
    """Docstrings are found by importing each module, which some cannot be without their extra."""
    needs = {"tables": "sklearn", "numba_backend": "numba"}
    package = needs.get(collection_path.name)
    return True if package and not find_spec(package) else None
