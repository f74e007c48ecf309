"""The true dirty image of a Measurement Set, by a direct sum with python-casacore and NumPy."""

import numpy as np
import pytest
from measurement_sets import opened
from oracle import SPEED_OF_LIGHT
from program import fringebench

fits = pytest.importorskip("astropy.io.fits")

# casacore's codes, with the factor of each.
STOKES = {
    "I": [{9: 0.5, 12: 0.5}, {5: 0.5, 8: 0.5}],
    "Q": [{9: 0.5, 12: -0.5}, {6: 0.5, 7: 0.5}],
    "U": [{10: 0.5, 11: 0.5}, {6: -0.5j, 7: 0.5j}],
    "V": [{10: -0.5j, 11: 0.5j}, {5: 0.5, 8: -0.5}],
}


def samples(path, stokes="I"):
    """uvw in wavelengths, values and weights, of the cross-correlations that count."""
    with opened(path / "SPECTRAL_WINDOW") as windows, opened(path / "DATA_DESCRIPTION") as bands:
        hertz = [windows.getcell("CHAN_FREQ", int(w)) for w in bands.getcol("SPECTRAL_WINDOW_ID")]
    with opened(path / "POLARIZATION") as polarisations:
        codes = list(polarisations.getcell("CORR_TYPE", 0))
    factors = next(way for way in STOKES[stokes] if set(way) <= set(codes))
    hands = [codes.index(code) for code in factors]
    found = []
    with opened(path) as table:
        column = "CORRECTED_DATA" if "CORRECTED_DATA" in table.colnames() else "DATA"
        for row in range(table.nrows()):
            cell = {name: table.getcell(name, row) for name in ("ANTENNA1", "ANTENNA2", "FLAG_ROW")}
            if cell["FLAG_ROW"] or cell["ANTENNA1"] == cell["ANTENNA2"]:
                continue
            weight = 1.0
            for name in {"WEIGHT", "WEIGHT_SPECTRUM"} & set(table.colnames()):
                if table.iscelldefined(name, row) and np.ndim(weight) < 2:
                    weight = table.getcell(name, row)
            weight = (weight * ~table.getcell("FLAG", row))[:, hands].min(axis=1)
            value = table.getcell(column, row)[:, hands] @ np.array(list(factors.values()))
            band = hertz[table.getcell("DATA_DESC_ID", row)]
            uvw = np.outer(band / SPEED_OF_LIGHT, table.getcell("UVW", row))
            found.append((uvw[weight > 0], value[weight > 0], weight[weight > 0]))
    uvw, values, weights = (np.concatenate(part) for part in zip(*found, strict=True))
    return uvw, values, weights.astype(float)


def weighted(uvw, weights, scheme, size, pixel):
    """On the cells of half the image's transform."""
    if scheme == "natural":
        return weights
    folded = uvw[:, :2] * np.where(uvw[:, 1:2] < 0, -1, 1) * np.array(size) * pixel
    cells = np.floor(folded + np.array([size[0] / 2, 0]))
    index = np.unique(cells, axis=0, return_inverse=True)[1].ravel()
    sums = np.bincount(index, weights)
    if scheme == "uniform":
        return weights / sums[index]
    factor = (5 * 10 ** -float(scheme.split(":")[1])) ** 2 * weights.sum() / (sums**2).sum()
    return weights / (1 + sums[index] * factor)


def direct_image(uvw, values, weights, size, pixel):
    """As FITS holds it, with east to the left."""
    east = ((np.arange(size[0]) - size[0] // 2) * pixel)[::-1]
    rows = []
    for north in (np.arange(size[1]) - size[1] // 2) * pixel:
        directions = [east, np.full_like(east, north), np.sqrt(1 - east**2 - north**2) - 1]
        rows.append((weights * values) @ np.exp(-2j * np.pi * uvw @ np.array(directions)))
    return np.real(rows) / weights.sum()


def distance(actual, expected):
    return np.linalg.norm(actual - expected) / np.linalg.norm(expected)


def sky_of(folder, *words, **options):
    """The header, the planes and the output of `image`."""
    done = fringebench("image", "--image", folder / "sky.fits", *words, **options)
    with fits.open(folder / "sky.fits") as file:
        file.verify("exception")
        return file[0].header, file[0].data[:, 0].astype(float), done
