"""Running `degrid`, and reading what it writes."""

import h5py
import numpy as np
from observations import noise
from program import fringebench


def random_grid(path, field):
    grid = noise(np.random.default_rng(2), field.side, field.side)
    grid.tofile(path)
    return grid


def as_complex(values):
    members = {name.lower()[0]: name for name in values.dtype.names or ()}
    return values[members["r"]] + 1j * values[members["i"]] if members else values


def first_polarisation(path, groups):
    """Of these groups, in one list."""
    with h5py.File(path, "r") as file:
        arrays = [as_complex(file[group]["vis"][()]) for group in groups]
    return np.concatenate([(a[..., 0] if a.ndim == 3 else a).ravel() for a in arrays])


def groups_in(datasets):
    return [name.removesuffix("/vis") for name in datasets if name.endswith("/vis")]


def degrid(grid, out, *words, **options):
    return fringebench("degrid", "--grid", grid, "--out", out, *words, **options)
