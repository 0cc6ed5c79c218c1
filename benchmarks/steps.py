"""Training steps. Each contestant has its own process, and all must reach the same loss."""

import json
import math
import os
import subprocess
import sys
import tempfile

from .contestants import CONTESTANTS

NETWORKS = ["2-16-16-3@32", "64-128-10@64", "784-256-10@128", "784-1024-1024-10@512", "cnn@64"]


def _run(contestant, network, **environment):
    command = [sys.executable, "-m", "benchmarks.one", contestant, network]
    output = subprocess.check_output(command, env=os.environ | environment)
    return json.loads(output)


def _best(contestant, network):
    """A small step may be faster on one thread, so each contestant gets the better of both."""
    with tempfile.TemporaryDirectory() as cache:
        cold = _run(contestant, network, XDG_CACHE_HOME=cache)
        warm = _run(contestant, network, XDG_CACHE_HOME=cache, OMP_NUM_THREADS="1")
    return cold | {"step": min(cold["step"], warm["step"]), "again": warm["first"]}


def report(networks, contestants):
    for network in networks or NETWORKS:
        names = [n for n in contestants or CONTESTANTS if n != "products" or "cnn" not in network]
        results = {name: _best(name, network) for name in names}
        losses = [result["loss"] for name, result in results.items() if name != "products"]
        if not math.isclose(min(losses), max(losses), rel_tol=2e-3):
            raise SystemExit(f"On {network} the losses after 20 steps differ: {losses}")
        peers = [name for name in names if name not in ("eager", "numpy", "numba")]
        print(f"\n{network}: loss {losses[0]:.4f} after 20 steps. Speed as a multiple of:")
        columns = ["µs a step", *peers, "first call ms", "next process", "peak MB"]
        print(f"{'':14}" + "".join(f"{column:>15}" for column in columns))
        for name, result in results.items():
            cells = [f"{result['step'] * 1e6:,.1f}"]
            cells += [f"{results[peer]['step'] / result['step']:.2f}×" for peer in peers]
            cells += [f"{result[key] * 1e3:,.0f}" for key in ("first", "again")]
            cells += [f"{result['memory']:,.0f}"]
            print(f"{name:14}" + "".join(f"{cell:>15}" for cell in cells), flush=True)
