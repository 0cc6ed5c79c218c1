"""numba's kernels on disk."""

import os
import subprocess
import sys

import pytest

pytest.importorskip("numba")
PROGRAM = (
    "import tinygrad_ce as tg; print(tg.jit(lambda x: (x * x).sum(), 'numba')(tg.ones(3)).item())"
)


def answers(count, folder):
    options = {"env": os.environ | {"XDG_CACHE_HOME": str(folder)}, "stdout": subprocess.PIPE}
    processes = [subprocess.Popen([sys.executable, "-c", PROGRAM], **options) for _ in range(count)]
    return [float(process.communicate()[0]) for process in processes]


def test_it_is_private_and_survives_a_race_and_damage(tmp_path):
    assert answers(3, tmp_path) == [3, 3, 3]
    assert (tmp_path / "tinygrad_ce").stat().st_mode & 0o077 == 0
    (kernel,) = tmp_path.rglob("*.nbc")
    kernel.write_bytes(b"cut")
    assert answers(1, tmp_path) == [3]


def test_a_folder_that_others_can_write_is_not_used(tmp_path):
    (tmp_path / "tinygrad_ce").mkdir()
    (tmp_path / "tinygrad_ce").chmod(0o777)
    assert answers(1, tmp_path) == [3]
    assert not list((tmp_path / "tinygrad_ce").iterdir())
