"""Memory for results. Linux takes a fifth of a large image's time to clear new pages for it, so the
last large result that the caller has dropped is used again."""

import contextlib
import math
import mmap
import weakref
from collections import deque

import numpy as np
from numpy.typing import DTypeLike

from fringebench.variants import Array

_LEAST_BYTES = 32 << 20  # Below this, malloc reuses memory by itself.
_MADV_FREE = 8  # Linux's number for it. conda-forge's Python lacks the name.
_spare: deque[mmap.mmap] = deque(maxlen=1)


def _keep(pages: mmap.mmap) -> None:
    # Linux may take the pages back whenever it is short of memory.
    with contextlib.suppress(OSError):
        pages.madvise(_MADV_FREE)
        _spare.append(pages)


def _pages(size: int) -> mmap.mmap:
    with contextlib.suppress(IndexError):
        if len(pages := _spare.pop()) == size:
            return pages
    try:
        pages = mmap.mmap(-1, size, mmap.MAP_PRIVATE)
    except OSError as error:
        raise MemoryError(f"no room for a result of {size} bytes") from error
    with contextlib.suppress(OSError):
        pages.madvise(mmap.MADV_HUGEPAGE)
    return pages


def empty(shape: tuple[int, ...], dtype: DTypeLike) -> Array:
    size = math.prod(shape) * np.dtype(dtype).itemsize
    if size < _LEAST_BYTES:
        return np.empty(shape, dtype)
    pages = _pages(size)
    # Every view of the result keeps this array alive.
    whole = np.frombuffer(pages, dtype)
    weakref.finalize(whole, _keep, pages).atexit = False
    return whole.reshape(shape)
