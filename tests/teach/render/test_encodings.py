"""Redirected output on Windows has an encoding such as cp1252 or GBK, which lacks our symbols."""

import os
import subprocess
import sys

import pytest

from tinygrad_ce.teach.course import LESSONS

START = """
import sys, tinygrad_ce as tg
from tinygrad_ce.nn import functional as F
z = tg.tensor([[2.0, 1.0, 0.1]], requires_grad=True, name="z")
loss = F.cross_entropy(z, [0])
"""


def printed(encoding, *arguments, folder=None):
    done = subprocess.run(
        [sys.executable, *arguments],
        env=os.environ | {"PYTHONIOENCODING": encoding},
        cwd=folder,
        capture_output=True,
    )
    assert done.returncode == 0, done.stderr
    codec = encoding.partition(":")[0]
    return (done.stdout + done.stderr).decode(codec, "surrogateescape").replace("\r\n", "\n")


# Each has a process to itself, since each tool must be enough to prepare the streams.
@pytest.mark.parametrize(
    "shown",
    [
        "tg.explain(loss)",
        "loss.backward() or tg.draw(loss)",
        "tg.derive([2.0, 1.0], 0)",
        "tg.check_gradient(loss, z, z.softmax(1)).message + ' p − y'",
        "tg.diagnose(loss), 'p − y'",
        "tg.watch() and 'p − y'",
        "__import__('tinygrad_ce.teach').teach.check_answer(1, lambda _: False, 'p − y')",
    ],
)
def test_what_a_tool_gives_can_be_printed(shown):
    text = printed("cp1252", "-c", f"{START}print({shown})")
    assert "p - y" in text
    assert "\\u" not in text


@pytest.mark.parametrize(
    ("encoding", "expected"),
    [
        ("utf-8", "∂L/∂hₜ₋₁ = Σy·σ(Wᵀ) − Σ(‹x̂›²) 权é"),
        ("gbk", "dL/dh_(t-1) = Σy·σ(W^T) - Σ(<x_hat>^2) 权é"),
        ("cp1252", "dL/dh_(t-1) = sum y·sigma(W^T) - sum(‹x_hat›²) \\u6743é"),
        ("ascii", "dL/dh_(t-1) = sum y*sigma(W^T) - sum(<x_hat>^2) \\u6743\\xe9"),
    ],
)
def test_only_the_symbols_that_an_encoding_lacks_are_spelled(encoding, expected):
    text = ascii("∂L/∂hₜ₋₁ = Σy·σ(Wᵀ) − Σ(‹x̂›²) 权é")
    code = f"{START}tg.draw; print({text}); print({text}, file=sys.stderr)"
    assert printed(encoding, "-c", code) == f"{expected}\n" * 2


def test_the_streams_own_handler_is_respected():
    code = f"{START}tg.draw; print('\\u2202\\udc81')"
    assert printed("cp1252:surrogateescape", "-c", code) == "d\udc81\n"  # the default of Windows
    assert printed("cp1252:replace", "-c", code) == "??\n"


def test_a_command_and_a_lesson_print_in_any_encoding(tmp_path):
    command = ["-m", "tinygrad_ce.cli", "derive", "--logits", "2,1", "--target", "0"]
    assert "dp_k/dz_j = p_k(delta_kj - p_j)" in printed("cp1252", *command)
    text = printed("cp1252", next(x for x in LESSONS if "momentum" in x.name), folder=tmp_path)
    assert ", beta = " in text
    assert "\\u" not in text
