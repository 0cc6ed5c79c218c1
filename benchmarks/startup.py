"""The time to import the package, and to answer on the command line."""

import statistics
import subprocess
import sys
import time

CLI = ["-m", "tinygrad_ce.cli"]
PAIRS = {
    "import tinygrad_ce": (["-c", "import tinygrad_ce"], "numpy"),
    "explain": ([*CLI, "explain", "relu(w*x + b)**2", "w=2", "x=3", "b=-1"], "torch"),
    "derive": ([*CLI, "derive", "--logits", "2,1,0.1", "--target", "0"], "torch"),
}


def _seconds(arguments):
    start = time.perf_counter()
    subprocess.run([sys.executable, *arguments], check=True, capture_output=True)
    return time.perf_counter() - start


def report():
    print()
    for name, (arguments, peer) in PAIRS.items():
        runs = [(_seconds(arguments), _seconds(["-c", f"import {peer}"])) for _ in range(9)]
        ours, theirs = map(statistics.median, zip(*runs, strict=True))
        print(f"{name}: {ours * 1e3:.0f} ms, {ours / theirs:.2f}× the time of import {peer}")
