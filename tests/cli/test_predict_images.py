"""`predict --model`, against a direct sum over the pixels, which astropy places."""

import h5py
import numpy as np
import pytest
from observations import read, write
from oracle import SPEED_OF_LIGHT
from program import fringebench, needs, refusal

fits = pytest.importorskip("astropy.io.fits")
from astropy.wcs import WCS  # noqa: E402

pytestmark = needs("cfitsio")
RNG = np.random.default_rng(4)
UVW = RNG.normal(size=(60, 3)) * 200
HZ = np.array([1e8, 1.3e8, 1.1e8])
PIXELS = RNG.normal(size=(4, 1, 10, 13))
CARDS = {
    "BUNIT": "Jy/pixel",
    "CTYPE1": "RA---SIN",
    "CTYPE2": "DEC--SIN",
    "CRVAL1": 20.0,
    "CRVAL2": 50.0,
}
CARDS |= {"CRPIX1": 7.0, "CRPIX2": 6.0, "CDELT1": -0.2, "CDELT2": 0.2, "CTYPE3": "FREQ"}
CARDS |= {"CTYPE4": "STOKES", "CRVAL4": 1.0, "CRPIX4": 1.0, "CDELT4": 1.0}


def words_for(folder, cards=None, pixels=PIXELS, labels="LL RL RR"):
    fits.writeto(folder / "model.fits", pixels, fits.Header(CARDS | (cards or {})), overwrite=True)
    values = np.zeros((60, 3, len(labels.split())), complex)
    vis = write(
        folder / "vis.h5", {"vis/0/1/uvw": UVW, "vis/0/1/frequency": HZ, "vis/0/1/vis": values}
    )
    with h5py.File(vis, "r+") as file:
        file["vis"].attrs.update(polarisations=labels, phasecentre=[20.0, 50.0])
    return ["predict", "--model", folder / "model.fits", "--out", folder / "out.h5", vis]


def stokes_values(folder):
    header, pixels = fits.getheader(folder / "model.fits"), fits.getdata(folder / "model.fits")
    y, x = np.indices(pixels.shape[-2:]).reshape(2, -1)
    ra, dec = np.radians(WCS(header, fix=False, naxis=2).wcs_pix2world(x, y, 0))
    ra, centre = ra - np.radians(20), np.radians(50)
    north = np.sin(dec) * np.cos(centre) - np.cos(dec) * np.sin(centre) * np.cos(ra)
    up = np.sin(dec) * np.sin(centre) + np.cos(dec) * np.cos(centre) * np.cos(ra)
    path_m = UVW @ [np.cos(dec) * np.sin(ra), north, up - 1]
    waves = np.exp(-2j * np.pi * path_m[:, None] * HZ[:, None] / SPEED_OF_LIGHT)
    return np.moveaxis(waves @ np.nan_to_num(pixels).reshape(-1, len(x)).T, 2, 0)


def error(folder, *expected):
    values = read(folder / "out.h5")["vis/0/1/vis"]
    return np.linalg.norm(values - np.stack(expected, 2)) / np.linalg.norm(values)


@pytest.mark.parametrize(
    "cards",
    [
        {},
        {"CRVAL1": 23.0, "CRVAL2": 48.0},
        {"CRPIX1": -3.0, "CRPIX2": 5.5},
        {"CDELT1": 0.2, "CROTA2": 25.0},
        {"PC1_1": 0.6, "PC1_2": 0.8, "PC2_1": -0.8, "PC2_2": 0.6, "LONPOLE": 150.0},
        {"CRVAL2": 90.0},
    ],
)
def test_every_pixel_lies_where_its_header_says(tmp_path, cards):
    fringebench(*words_for(tmp_path, cards))
    i, q, u, v = stokes_values(tmp_path)
    assert error(tmp_path, i - v, q + 1j * u, i + v) < 1e-4


def test_a_plain_image_with_a_blank_to_a_tight_epsilon(tmp_path):
    pixels = PIXELS[0, 0].astype(np.float32)
    pixels[2, 3] = np.nan
    fringebench(*words_for(tmp_path, pixels=pixels, labels="YY XY"), "--epsilon=1e-9")
    (i,) = stokes_values(tmp_path)
    assert error(tmp_path, i, 0 * i) < 1e-9


@pytest.mark.parametrize(
    ("cards", "message"),
    [
        ({"BUNIT": "JY/BEAM"}, "JY/PIXEL"),
        ({"CTYPE1": "RA---TAN"}, "RA---SIN"),
        ({"CDELT2": 0.1}, "not square"),
        ({"EQUINOX": 1950.0}, "J2000"),
        ({"CRPIX1": 3.3}, "CRPIX"),
        ({"CRPIX1": 1e9}, "limit"),
        ({"CTYPE4": "TIME"}, "4 planes"),
        ({"CRVAL4": -5.0}, "Stokes code -5"),
    ],
)
def test_a_model_that_would_be_misread_is_refused(tmp_path, cards, message):
    assert message in refusal(*words_for(tmp_path, cards))
    assert not (tmp_path / "out.h5").exists()


def test_other_bad_input_is_refused(tmp_path):
    words = words_for(tmp_path)
    assert "either --sky" in refusal(*words, "--sky=a.txt")
    assert "need --sky" in refusal(*words, "--smear")
    assert "contradict --feeds" in refusal(*words, "--feeds=linear")
    assert "XX RR are not" in refusal(*words_for(tmp_path, labels="XX RR"))
    assert "far too large" in refusal(
        *words_for(tmp_path, pixels=np.where(PIXELS > 2, 1e300, PIXELS))
    )
    model = tmp_path / "model.fits"
    for kept in (model.read_bytes()[:4000], b"text"):
        model.write_bytes(kept)
        assert "cannot be read as a FITS image" in refusal(*words)
