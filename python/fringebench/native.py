"""Calls the functions of python/arrays.cpp. ctypes releases the GIL meanwhile."""

import ctypes
import operator
import os
from functools import cache

import numpy as np

from fringebench.program import prefix
from fringebench.variants import Array

_ERRORS = {"i": ValueError, "m": MemoryError, "p": RuntimeError}
_MOST_THREADS = 1024


@cache
def _library() -> ctypes.CDLL:
    return ctypes.CDLL(str(prefix() / "lib/fringebench/arrays.so"))


def team_size(threads: int) -> int:
    """Zero stands for all that this process may use."""
    if not 0 <= operator.index(threads) <= _MOST_THREADS:
        raise ValueError(f"threads must be from 0 to {_MOST_THREADS}, not {threads}")
    return int(threads) or len(os.sched_getaffinity(0))


def call(name: str, integers: list[int], reals: list[float], arrays: list[Array]) -> None:
    """A function takes one structure, with its integers, then its reals, and then its pointers."""
    parts = [
        np.array(integers, np.int64),
        np.array(reals, np.float64).view(np.int64),
        np.array([array.ctypes.data for array in arrays], np.int64),
    ]
    structure = np.concatenate(parts)
    function = _library()[f"fringe_call_{name}"]
    function.restype = ctypes.c_char_p
    if message := function(ctypes.c_void_p(structure.ctypes.data)):
        text = message.decode(errors="replace")
        raise _ERRORS[text[0]](text[1:])
