"""`vis2dirty` and `dirty2vis` with the keywords, axes and signs of ducc0.wgridder.

ducc's image is [x, y], its phase has the other sign of w, and it divides by n. Its `epsilon` is
often 20 times the error that it gives, and here it is a bound that is more nearly reached.
"""

from typing import TypedDict, Unpack

import numpy as np

from fringebench.arrays import invert, predict
from fringebench.variants import Array


class Options(TypedDict, total=False):
    wgt: Array | None
    mask: Array | None
    flip_u: bool
    flip_v: bool
    flip_w: bool
    divide_by_n: bool
    nthreads: int


def _coordinates(uvw: Array, pixels: tuple[float, float], has_w: bool, options: Options) -> Array:
    """Exchanging u and v makes x the first axis."""
    if unknown := options.keys() - Options.__annotations__.keys():
        raise TypeError(f"ducc's option '{min(unknown)}' is not offered here")
    if pixels[0] != pixels[1]:
        raise ValueError("pixsize_x and pixsize_y must be equal")
    if np.ndim(uvw) != 2 or np.shape(uvw)[1] != 3:
        raise ValueError(f"uvw has the shape {np.shape(uvw)}, not (rows, 3)")
    u, v, w = (-1 if options.get(f"flip_{axis}") else 1 for axis in "uvw")
    return np.asarray(np.asarray(uvw)[:, [1, 0, 2]] * [v, u, -w * has_w])


def _weighted(values: Array, options: Options) -> Array:
    for name, factors in (("wgt", options.get("wgt")), ("mask", options.get("mask"))):
        if factors is None:
            continue
        if np.shape(factors) != values.shape:
            raise ValueError(f"{name} has the shape {np.shape(factors)}, not {values.shape}")
        scaled = values * factors.astype(values.real.dtype, copy=False) if name == "wgt" else values
        values = np.where(factors != 0, scaled, 0).astype(values.dtype, copy=False)
    return values


def _over_n(image: Array, pixel_rad: float, is_wanted: bool) -> Array:
    if not is_wanted:
        return image
    l2, m2 = (((np.arange(side) - side // 2) * pixel_rad) ** 2 for side in image.shape)
    if l2.max() + m2.max() >= 1:
        raise ValueError("the image reaches the horizon, where n is zero; give divide_by_n=False")
    squares = (1 - l2).astype(image.dtype)[:, None] - m2.astype(image.dtype)
    return np.asarray(np.divide(image, np.sqrt(squares, out=squares), out=squares))


def vis2dirty(
    *,
    uvw: Array,
    freq: Array,
    vis: Array,
    npix_x: int,
    npix_y: int,
    pixsize_x: float,
    pixsize_y: float,
    epsilon: float,
    do_wgridding: bool,
    **options: Unpack[Options],
) -> Array:
    own = _coordinates(uvw, (pixsize_x, pixsize_y), do_wgridding, options)
    values, threads = _weighted(vis, options), options.get("nthreads", 1)
    image = invert(own, freq, values, (npix_x, npix_y), pixsize_x, epsilon=epsilon, threads=threads)
    return _over_n(image, pixsize_x, do_wgridding and options.get("divide_by_n", True))


def dirty2vis(
    *,
    uvw: Array,
    freq: Array,
    dirty: Array,
    pixsize_x: float,
    pixsize_y: float,
    epsilon: float,
    do_wgridding: bool,
    **options: Unpack[Options],
) -> Array:
    own = _coordinates(uvw, (pixsize_x, pixsize_y), do_wgridding, options)
    image = _over_n(dirty, pixsize_x, do_wgridding and options.get("divide_by_n", True))
    threads = options.get("nthreads", 1)
    return _weighted(
        predict(own, freq, image, pixsize_x, epsilon=epsilon, threads=threads), options
    )
