"""One setting of the C library's memory allocator."""

import ctypes
import sys

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3  # see mallopt(3)


def keep_freed_memory() -> None:
    """Stop glibc from returning each step's arrays to the system, only to ask for them again.

    New memory costs a page fault for every 4 KB. So arrays of up to 32 MB, which is glibc's limit,
    come from the heap, and up to 512 MB of it stay there for later use.
    """
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(M_MMAP_THRESHOLD, 32 << 20)
        mallopt(M_TRIM_THRESHOLD, 512 << 20)
