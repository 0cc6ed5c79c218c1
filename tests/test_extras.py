"""A missing extra gives one line, with the command that installs it."""

import subprocess
import sys

import pytest


@pytest.mark.parametrize(
    ("package", "use", "extra"),
    [
        ("numba", "tg.jit(abs, 'numba')", "fast"),
        ("sklearn", "tg.Classifier", "tables"),
        ("matplotlib", "from tinygrad_ce.teach import plots; plots.new_figure(1, 1)", "plots"),
    ],
)
def test_a_missing_extra_says_how_to_get_it(package, use, extra):
    code = f"import sys; sys.modules[{package!r}] = None; import tinygrad_ce as tg; {use}"
    failure = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
    assert failure.endswith(f'pip install ".[{extra}]"\n')
