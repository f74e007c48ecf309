"""The SDP parametric model, for one snapshot, beam, facet, Taylor term and polarisation.

The formulas are those of ska-telescope/sdp-par-model, with rates turned into counts.
"""

import math

from analysis.explain.assumptions import Assumptions
from analysis.explain.quantity import Quantity, modelled

BYTES_PER_VISIBILITY = 12


def gridding_flops(visibilities: float, support: float, assumed: Assumptions) -> float:
    return 8 * assumed.mueller * support**2 * visibilities


def weighting_flops(visibilities: float) -> float:
    return 16 * visibilities


def fft_flops(pixels: float) -> float:
    """Count a real-to-complex transform."""
    return 2.5 * pixels * math.log2(pixels)


def kernel_flops(support: float, assumed: Assumptions) -> float:
    """Count one convolution kernel, at one oversampling offset."""
    return 5 * assumed.mueller * support**2 * math.log2(support**2)


def dft_flops(samples: float, sources: float, stations: float) -> float:
    per_time_and_channel = 32 * stations**2 * sources + 266 * stations * sources + 128 * stations**2
    return per_time_and_channel * samples / (stations * (stations - 1) / 2)


def _cached_kernels(assumed: Assumptions) -> float:
    """Expect so many distinct offsets, if visibilities are spread evenly over the scopes."""
    scopes, offsets = assumed.baselines * assumed.scopes_per_baseline, assumed.oversampling**2
    return scopes * offsets * (1 - math.pow(1 - 1 / offsets, assumed.visibilities / scopes))


def snapshot_model(assumed: Assumptions) -> dict[str, Quantity]:
    count, support, side = assumed.visibilities, assumed.support, assumed.grid_side
    gridding = gridding_flops(count, support, assumed)
    kernel = kernel_flops(support, assumed)
    flops = {
        "gridding or degridding": gridding,
        "image-domain gridding": 14 / 8 * gridding,
        "weighting": weighting_flops(count),
        "FFT of one plane": fft_flops(side**2),
        "one kernel": kernel,
        "kernels on the fly": kernel * count,
        "kernels cached": kernel * _cached_kernels(assumed),
        "DFT": dft_flops(count, assumed.sources, assumed.stations),
    }
    half_grid = 16 * side * (side // 2 + 1)
    sizes = {
        "visibilities": BYTES_PER_VISIBILITY * count,
        "half grid": half_grid,
        "image": 8 * side**2,
        "gridding traffic, touching everything once": BYTES_PER_VISIBILITY * count + half_grid,
        "gridding traffic, estimated": assumed.gridding_bytes_per_flop * gridding,
        "gridding traffic, for sizing": assumed.sizing_bytes_per_flop * gridding,
        "gridding traffic, without reuse": 48 / 8 * gridding,
    }
    return {name: modelled(value, "flop") for name, value in flops.items()} | {
        name: modelled(value, "B") for name, value in sizes.items()
    }
