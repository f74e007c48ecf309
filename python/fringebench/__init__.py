"""Run sweeps, load their records, and call the default kernels on NumPy arrays.

docs/python.md is the guide. `fringebench.variants` is what a variant in Python imports.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fringebench.arrays import Bands, invert, point_sources, predict, xengine
    from fringebench.program import CommandError, include_dir
    from fringebench.sweeps import load, run

__all__ = [
    "Bands",
    "CommandError",
    "include_dir",
    "invert",
    "load",
    "point_sources",
    "predict",
    "run",
    "xengine",
]


def __getattr__(name: str) -> Any:
    """Import late, because the command and a plug-in's worker need neither NumPy nor pandas yet."""
    for module in ("program", "arrays", "sweeps") if name in __all__ else ():
        if found := getattr(importlib.import_module(f"fringebench.{module}"), name, None):
            return found
    raise AttributeError(f"module 'fringebench' has no attribute {name!r}")
