"""Working through a large array in pieces that fit the cache, on two threads where there are two.

The pieces depend on the shapes alone, so no result depends on the number of threads. After a
large product, OpenBLAS's own threads keep the other cores busy for 0.1 s, and ours gains nothing.
"""

import contextlib
import functools
import os
from collections.abc import Callable
from typing import Any, TypeVar

from ..engine.mode import QUIET

T = TypeVar("T")
SMALL_PRODUCT = 10**6  # multiplications. Up to here, OpenBLAS copies nothing and uses one thread.
PIECE = 2**19  # elements
MIN_SHARED = 3  # pieces. With fewer, waking the second thread costs more than it saves.


def in_pieces(work: Callable[[slice], T], length: int, step: int) -> list[T]:
    """`work` of each slice of `step` items. It may call NumPy, which frees the GIL, but no op."""
    starts = range(0, length, step := max(step, 1))
    waiting, results = iter(starts), dict[int, T]()

    def take_turns() -> None:
        for start in waiting:
            results[start] = work(slice(start, min(start + step, length)))

    helper = None
    if len(starts) >= MIN_SHARED and (pool := _second_thread(os.getpid())):
        with contextlib.suppress(RuntimeError):  # no thread can start, as in a browser or at exit
            helper = pool.submit(QUIET.copy().run, take_turns)
    take_turns()
    if helper and not helper.cancel():
        helper.result()
    return [results[start] for start in starts]


@functools.cache
def _second_thread(process: int) -> Any:
    """Each process has its own, since a fork leaves threads behind."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    if (cores or 1) < 2 or os.environ.get("OMP_NUM_THREADS") == "1":
        return None
    from concurrent.futures import ThreadPoolExecutor

    return ThreadPoolExecutor(1, "tinygrad_ce")
