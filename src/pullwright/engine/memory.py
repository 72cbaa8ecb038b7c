"""Gives memory back to the system when the service goes idle. Python and glibc would keep their peak."""

import contextlib
import ctypes
import gc
import sys

_M_ARENA_MAX = -8


def share_one_heap() -> None:
    """Call it before any thread starts. glibc would give each thread a heap of its own, which cannot be trimmed."""
    with contextlib.suppress(AttributeError):  # Only glibc has these.
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)


def release() -> None:
    sys.path_importer_cache.clear()  # It lists every folder that a module has come from.
    gc.collect()
    with contextlib.suppress(AttributeError):
        ctypes.CDLL(None).malloc_trim(0)
