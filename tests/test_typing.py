"""A type checker, and so an editor, accepts a student's correct code and finds misspelt names."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import tinygrad_ce as tg

CORRECT = """
from typing import assert_type

import numpy as np

import tinygrad_ce as tg
from tinygrad_ce import Tensor

x = tg.tensor([[1.0, 2.0]], dtype=tg.float32, requires_grad=True)
w = tg.randn(2, 3, dtype=tg.float32, requires_grad=True)
assert_type(x, Tensor)
assert_type(-(2 * x + 1) @ w / 3 - (1 - w) ** 2, Tensor)
assert_type((x > 0) & (x != 2), Tensor)
assert_type(x[0, 1:].relu().view(-1, 1).T.float().softmax(dim=1), Tensor)
assert_type(tg.sigmoid(x) + tg.square(x) + tg.mm(x, x.t()), Tensor)
assert_type(x.shape[0], int)
assert_type(x.size(0), int)
assert_type(x.size(), tg.Size)
assert_type(x.grad, Tensor | None)
assert_type(x.max(), Tensor)
assert_type(x.max(1).values, Tensor)
assert_type(tg.min(x, axis=1).indices, Tensor)
assert_type(tg.sum(x, axis=0), Tensor)
assert_type(x.mean().item(), float)
assert_type(tg.zeros_like(x), Tensor)
assert_type(tg.FloatTensor([1, 2]), Tensor)
assert_type(tg.from_numpy(np.ones(2)).to(tg.uint8), Tensor)
assert_type(tg.float32, np.dtype[np.float32])

from tinygrad_ce import nn
model: nn.Module = nn.Sequential(nn.Linear(2, 2), nn.ReLU())
assert_type(nn.functional.cross_entropy(model(tg.ones(1, 2)), [0]), tg.Tensor)
tg.optim.SGD(model.parameters(), lr=0.1).step()

loss = (x @ w).sum()
loss.backward()
with tg.no_grad():
    assert w.grad is not None
    w -= 0.1 * w.grad
    w[0] = 0
    w.grad = None

def half(x: float) -> float:
    return x / 2

with tg.no_grad(), tg.enable_grad(), tg.inference_mode(), tg.set_grad_enabled(True):
    tg.no_grad(half)(1.0).hex()
"""
MISTAKES = [
    "x.backwrad()",
    "tg.no_such_name",
    "nn.Linaer",
    "x.max(1).valeus",
    "tg.zeros(2, requires_gard=True)",
    "tg.autograd.gradchek",
    "tg.utils.dta",
    "tg.utils.data.DataLoder",
    # A decorator keeps the signature.
    *(f"tg.{name}(half)('one')" for name in ("no_grad", "enable_grad", "inference_mode")),
    *(f"tg.{name}(False)(half)('one')" for name in ("inference_mode", "set_grad_enabled")),
    "tg.no_grad()(half)('one')",
]
PUBLIC = [name for name in dir(tg) if name in tg._LAZY or callable(getattr(tg, name))]
PUBLIC = [name for name in PUBLIC if not name.startswith("_") and name != "unsupported"]


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    """What `mypy --strict` prints for each line of one script, outside the project's settings."""
    pytest.importorskip("mypy")
    folder = tmp_path_factory.mktemp("typing")
    lines = [*CORRECT.splitlines(), *MISTAKES, *(f"reveal_type(tg.{name})" for name in PUBLIC)]
    (folder / "student.py").write_text("\n".join(lines))
    # On PYTHONPATH, mypy treats the package as an installed one.
    environment = os.environ | {"PYTHONPATH": str(Path(tg.__file__).parents[1])}
    command = [sys.executable, "-m", "mypy", "--strict", "--config-file=", "student.py"]
    run = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert run.returncode == 1, run.stdout + run.stderr
    messages = dict.fromkeys(lines, "")
    for message in run.stdout.splitlines()[:-1]:  # the last line is a summary
        _, number, text = message.split(":", 2)
        messages[lines[int(number) - 1]] += text
    return messages


def test_a_correct_script_runs_and_passes_with_exact_types(report):
    exec(CORRECT, {})
    assert {line: report[line] for line in CORRECT.splitlines() if report[line]} == {}


@pytest.mark.parametrize("line", MISTAKES)
def test_a_misspelt_name_or_a_wrong_argument_is_reported(report, line):
    expected = (
        ["incompatible type"] if "half" in line else ["has no attribute", "Unexpected keyword"]
    )
    assert any(words in report[line] for words in expected)


def test_every_public_function_and_class_has_a_type(report):
    revealed = {name: report[f"reveal_type(tg.{name})"] for name in PUBLIC}
    assert {"draw", "Classifier", "tensor", "jit"} <= revealed.keys()
    for name, text in revealed.items():
        assert "Revealed type" in text, name
        assert not any(bad in text for bad in ("error:", 'is "Any"', "ModuleType")), (name, text)
