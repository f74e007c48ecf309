"""Observations whose right values are known, by the one command and by the recipe with kernels."""

from contextlib import chdir

import h5py
import numpy as np
import pytest
from known_cases import CASES
from observations import read
from oracle import SPEED_OF_LIGHT
from program import fringebench, needs
from recordings import cross, spectra_of
from sky_oracle import direct_image, samples, sky_of, weighted

pytestmark = needs("casacore", "cfitsio")


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cases")
    with chdir(folder):
        for case in CASES:
            case()
    return folder


@pytest.fixture(params=["one command", "recipe"])
def imaged(request, cases, tmp_path):
    def run(name):
        if request.param == "one command":
            return sky_of(tmp_path, "--size=240", f"--scale={1 / 12000}rad", cases / name)
        vis = tmp_path / "vis.h5"
        fringebench("convert", cases / name, "--out", vis)
        fringebench("generate", "wkern", "--for", vis, "--theta=0.02")
        words = ["--theta=0.02", "--lambda=12000", "--wkern", tmp_path / "wkern.h5", vis]
        header, planes, done = sky_of(tmp_path, *words)
        assert "no use for --wkern" in done.stdout
        return header, planes, done

    return run


@pytest.mark.parametrize("name", ["noisy", "dead", "polarised", "crossfirst", "calibrated", "edge"])
def test_one_jansky_is_one_jansky(imaged, name):
    header, (image,), done = imaged(f"{name}.ms")
    assert image[120, 2 if name == "edge" else 119] == image.max() == pytest.approx(1, abs=2e-4)
    column = "CORRECTED_DATA" if name == "calibrated" else "DATA"
    assert f"column {column};" in done.stdout
    assert header["COLUMN"] == column


def test_a_source_outside_the_field_leaves_no_ghost(imaged, cases):
    uvw, values, weights = samples(cases / "outside.ms")
    weights = weighted(uvw, weights, "uniform", (240, 240), 1 / 12000)
    expected = direct_image(uvw, values, weights, (240, 3), 1 / 12000)
    image = imaged("outside.ms")[1][0]
    assert abs(image[119:122] - expected).max() < 1e-4
    assert abs(image[:, 200:]).max() < 0.05


def test_the_header_is_complete_and_in_the_sets_own_frame(imaged):
    from astropy.wcs import WCS

    header, planes, _ = imaged("icrs.ms")
    assert planes.max() == pytest.approx(1, abs=2e-4)
    expected = {"BUNIT": "JY/BEAM", "RADESYS": "ICRS", "SPECSYS": "TOPOCENT", "OBJECT": "target"}
    assert {key: header[key] for key in expected} == expected
    assert header["DATE-OBS"] == "2017-04-27T05:53:20.000"
    assert 30 < 3600 * header["BMIN"] <= 3600 * header["BMAJ"] < 80
    assert header["CDELT3"] == pytest.approx(4e7)
    world = WCS(header, fix=False).wcs_pix2world([[119, 120, 0, 0]], 0)[0]
    assert world == pytest.approx([150, 40, 1.415e9, 1])


def test_a_centre_in_b1950_is_converted(imaged):
    from astropy.wcs import WCS

    header, (image,), _ = imaged("old.ms")
    y, x = np.unravel_index(image.argmax(), image.shape)

    def vertex(before, at, after):
        return (before - after) / (before - 2 * at + after) / 2

    place = x + vertex(*image[y, x - 1 : x + 2]), y + vertex(*image[y - 1 : y + 2, x])
    found = WCS(header).celestial.pixel_to_world(*place)
    assert (header["RADESYS"], header["EQUINOX"]) == ("FK5", 2000)
    assert [found.ra.deg, found.dec.deg] == pytest.approx([150.9048, 39.8153], abs=5e-4)


def test_the_axes_of_uvw_turn_with_the_frame(cases, tmp_path):
    """Left as they are, they would move this source by 1.5 arcseconds."""
    from astropy.coordinates import FK5, SkyCoord
    from astropy.wcs import WCS

    old = WCS(naxis=2)
    old.wcs.ctype, old.wcs.crval, old.wcs.crpix = ["RA---SIN", "DEC--SIN"], [150, 40], [1, 1]
    at = old.wcs_pix2world(np.degrees([[0.002, 0.001]]), 0)[0]
    new = SkyCoord(*at, unit="deg", frame="fk4", obstime="J2000", equinox="B1950").transform_to(
        FK5(equinox="J2000")
    )
    (tmp_path / "sky").write_text(f"#format: name ra_d dec_d i\na {new.ra.deg} {new.dec.deg} 1")
    fringebench("convert", cases / "old.ms", "--out", tmp_path / "vis.h5")
    fringebench(
        "predict", "--sky", tmp_path / "sky", "--out", tmp_path / "out.h5", tmp_path / "vis.h5"
    )
    data, model = read(tmp_path / "vis.h5"), read(tmp_path / "out.h5")
    assert max(abs(data[key] - model[key]).max() for key in data) < 0.01


@pytest.fixture(params=["set", "converted"])
def predicted(request, cases, tmp_path):
    """The label and the values [row][channel][polarisation]."""

    def run(name, sky):
        source, out = cases / name, tmp_path / "out.h5"
        if request.param == "converted":
            source = tmp_path / "vis.h5"
            fringebench("convert", cases / name, "--out", source)
        fringebench("predict", "--sky", cases / sky, "--out", out, source)
        values = [array for key, array in sorted(read(out).items()) if key.endswith("/vis")]
        with h5py.File(out) as file:
            return file["vis"].attrs["polarisations"], np.concatenate(values)

    return run


@pytest.mark.parametrize(
    ("name", "label", "expected"),
    [
        ("circular.ms", "RR RL LR LL", [1.1, 0.3 + 0.2j, 0.3 - 0.2j, 0.9]),
        ("reordered.ms", "XX YY XY YX", [1.3, 0.7, 0.2 + 0.1j, 0.2 - 0.1j]),
    ],
)
def test_predicted_values_follow_their_labels(predicted, name, label, expected):
    found, values = predicted(name, "sky.txt")
    assert found == label
    assert abs(values - expected).max() < 1e-9


def test_an_absolute_orientation_is_from_north_at_the_source(predicted):
    points, absolute, other = (
        predicted("north.ms", f"{sky}.txt")[1] for sky in ("points", "absolute", "gaussian")
    )
    assert abs(absolute - points).max() < 2e-4
    assert abs(other - points).max() > 0.05


def test_a_rotation_measure_turns_q_and_u(predicted):
    hertz = 1.4e9 + 1e7 * np.arange(4)
    xx, xy, yx, yy = np.moveaxis(predicted("any.ms", "calibrator.lsm")[1], 2, 0)
    spectrum = (hertz / 1.4e9) ** -1.2
    turn = 2 * 2.0 * SPEED_OF_LIGHT**2 * (hertz**-2 - 1.4e9**-2)
    assert abs((xx + yy) / 2 - 15 * spectrum).max() < 1e-9
    linear = (xx - yy + 1j * (xy + yx)) / 2
    assert abs(linear - (0.04 - 0.07j) * spectrum * np.exp(1j * turn)).max() < 1e-9


def test_samples_of_16_bits(cases, tmp_path):
    out = tmp_path / "out.h5"
    fringebench("correlate", "--fft=64", "--rate=8192", "--out", out, cases / "wide.vdif")
    codes = np.random.default_rng(3).integers(0, 65536, (8, 2, 1024))
    expected = cross(spectra_of((codes.swapaxes(0, 1).reshape(2, -1) - 32767.5) / 9088, 64))
    assert (
        abs(read(out)["vis"].reshape(32, 3, 2) @ [1, 1j] - expected).max()
        < 1e-5 * abs(expected).max()
    )
