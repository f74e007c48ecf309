"""Prints kernels/wide_field/engine/window_table.inc: the best correction of each gridding window.

The correction is h = exp(a (1 - sqrt(1 - b s))) / (1 - b s)^c, where s runs from 0 to 1 as the
square of the position in the pass band. The taps follow from it by least squares, as in window.cpp.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

Array = NDArray[np.float64]

OVERSAMPLINGS = (1.25, 1.375, 1.5, 1.75, 2, 2.5, 3, 4, 6, 10)
SUPPORTS = range(2, 17)
# Below this, rounding in double decides.
LEAST_ERROR = 2e-13
NODES = np.cos(np.pi * (np.arange(24) + 0.5) / 48)


def misfit(shape: Array, support: int, edge: float, places: Array, offsets: Array) -> Array:
    """The error [real or imaginary and place][offset], with taps that are fitted at NODES."""

    def system(at: Array) -> tuple[Array, Array]:
        rest = 1 - shape[1] * at**2
        correction = np.exp(shape[0] * (1 - np.sqrt(rest))) / rest ** shape[2]
        turn = 2j * np.pi * edge * at[:, None]
        taps = correction[:, None] * np.exp(turn * (np.arange(support) - (support - 1) / 2))
        wanted = np.exp(turn * offsets)
        return np.vstack([taps.real, taps.imag]), np.vstack([wanted.real, wanted.imag])

    basis, wanted = system(places)
    error: Array = basis @ np.linalg.lstsq(*system(NODES), rcond=1e-16)[0] - wanted
    return error


def best_shape(support: int, edge: float) -> Array:
    offsets = (np.arange(6) + 0.5) / 12
    beta = np.pi * support * (1 - edge)

    def badness(shape: Array) -> float:
        if not 0 < shape[1] < 0.95:
            return np.inf
        return float(np.log(np.linalg.norm(misfit(shape, support, edge, NODES, offsets))))

    fits = [
        minimize(
            badness,
            [beta * start, (edge / (1 - edge) / start) ** 2, 0.3],
            method="Nelder-Mead",
            options={"xatol": 1, "fatol": 1e-4},
        )
        for start in (0.96, 0.99)
    ]
    shape: Array = min(fits, key=lambda fit: fit.fun).x
    return np.array([float(f"{part:.8g}") for part in shape])


def main() -> None:
    print("// Written by tools/fit_window_table.py.")
    print("// Oversampling, support, the correction's a, b and c, typical error, largest error.")
    for oversampling in OVERSAMPLINGS:
        edge = 0.5 / oversampling
        for support in SUPPORTS:
            shape = best_shape(support, edge)
            places = np.concatenate([NODES, [1.0]])
            parts = misfit(shape, support, edge, places, np.linspace(0, 0.5, 11))
            error = np.hypot(*np.split(parts, 2))
            typical, largest = np.sqrt(np.mean(error**2, axis=0)).max(), error.max()
            numbers = ", ".join(f"{part:.8g}" for part in shape)
            print(f"{{{oversampling}, {support}, {numbers}, {typical:.1e}, {largest:.1e}}},")
            if typical < 5 * LEAST_ERROR:
                break


if __name__ == "__main__":
    main()
