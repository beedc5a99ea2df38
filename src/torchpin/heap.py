"""Keeps glibc's allocator from holding on to memory. With another C library, nothing happens."""

import sys
from contextlib import suppress

_M_MMAP_THRESHOLD, _M_ARENA_MAX = -3, -8
_LARGE_BLOCK = 1 << 20


def share_one_heap() -> None:
    """Give all threads one heap, and keep large blocks out of it. It takes a quarter off the peak of a cold run.

    Otherwise each thread's heap stays as large as the largest index page that it ever held.
    """
    _call("mallopt", _M_ARENA_MAX, 1)
    _call("mallopt", _M_MMAP_THRESHOLD, _LARGE_BLOCK)


def trim_heap() -> None:
    """Return the heap's free pages to the system."""
    _call("malloc_trim", 0)


def _call(function: str, *arguments: int) -> None:
    if sys.platform == "linux":
        with suppress(ImportError, AttributeError, OSError):  # no ctypes, or another C library
            import ctypes

            getattr(ctypes.CDLL(None), function)(*arguments)
