"""The programs of a first course. Each contestant has its own process, and all must agree."""

import importlib.util
import json
import math
import os
import subprocess
import sys
import tempfile

import numpy as np
from threadpoolctl import threadpool_info

from .contestants import CONTESTANTS
from .one import job_and_subject

PROGRAMS = """2-16-16-3@32 30-64-4@48 64-128-10@64 784-256-10@128 784-1024-1024-10@512 scalars
    by_hand:scalars characters rnn lstm gru transformer attention cnn lenet colour resnet text
    infer:64-128-10@1 infer:lenet infer:transformer join:cat@2 join:stack@8
    load:tensors load:arrays mnist:784-128-10@64 folder:small folder:camera watch:2-16-16-3@32"""
WITH_DROPOUT = ("transformer", "attention")  # each library draws other masks
OURS = ("eager", "numpy", "numba")


def _run(contestant, program, *flags, **environment):
    command = [sys.executable, "-m", "benchmarks.one", contestant, program, *flags]
    return json.loads(subprocess.check_output(command, env=os.environ | environment))


def _best(contestant, program, is_quick):
    """A small step may be faster on one thread, so each contestant gets the better of both."""
    with tempfile.TemporaryDirectory() as cache:
        if is_quick:
            return _run(contestant, program, "--cpu", XDG_CACHE_HOME=cache, OMP_NUM_THREADS="1")
        cold = _run(contestant, program, XDG_CACHE_HOME=cache)
        warm = _run(contestant, program, XDG_CACHE_HOME=cache, OMP_NUM_THREADS="1")
    return cold | {"step": min(cold["step"], warm["step"]), "again": warm["first"]}


def _entrants(program):
    job, subject = job_and_subject(program)
    if job == "train" and "@" in subject:
        return list(CONTESTANTS)
    has_peer = job not in ("mnist", "folder") or importlib.util.find_spec("torchvision")
    return [*(OURS if job in ("train", "infer") else ["eager"]), *["PyTorch"] * bool(has_peer)]


def report(programs, only, is_quick):
    for blas in threadpool_info():
        print(f"NumPy {np.__version__}: {blas['internal_api']}, kernel {blas.get('architecture')}")
    for program in programs or PROGRAMS.split():
        names = [name for name in _entrants(program) if name in (only or CONTESTANTS)]
        results = {name: _best(name, program, is_quick) for name in names}
        values = [result["result"] for name, result in results.items() if name != "products"]
        tolerance = 2e-2 if program.startswith(WITH_DROPOUT) else 2e-3
        if not math.isclose(min(values), max(values), rel_tol=tolerance):
            raise SystemExit(f"On {program} the results of the tenth call differ: {values}")
        peers = [name for name in names if name not in OURS]
        columns = ["µs a call", *(f"× {peer}" for peer in peers), "first ms", "cached"]
        columns += ["peak MB", "added MB"]
        print(f"\n{program:22}" + "".join(f"{column:>12}" for column in columns))
        for name, result in results.items():
            cells = [f"{result['step'] * 1e6:,.1f}"]
            cells += [f"{results[peer]['step'] / result['step']:.2f}" for peer in peers]
            cells += [f"{result.get(key, math.nan) * 1e3:,.0f}" for key in ("first", "again")]
            cells += [f"{result[key]:,.0f}" for key in ("memory", "added")]
            print(f"  {name:20}" + "".join(f"{cell:>12}" for cell in cells), flush=True)
