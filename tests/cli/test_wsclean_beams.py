"""The fitted beam against that of WSClean's point spread function."""

import os
import shutil
import subprocess

import numpy as np
import pytest
from known_cases import write_set
from measurement_sets import unpacked
from program import needs
from scipy.optimize import least_squares
from sky_oracle import fits, sky_of

pytestmark = [
    needs("casacore", "cfitsio"),
    pytest.mark.skipif(not shutil.which("wsclean"), reason="WSClean is not installed"),
    pytest.mark.parametrize("scheme", ["uniform", "briggs:0", "briggs:1"]),
]


def misfit(root, x, y, values):
    return np.exp(-((root[0] * x + root[1] * y) ** 2) - (root[2] * y) ** 2) - values


def fitted_axes(psf):
    """As WSClean's manual describes it: least squares in a box that grows to ten beams."""
    middle, root, axes, reach = len(psf) // 2, [0.5, 0, 0.5], [3], 0
    while reach < min(4 * axes[0], middle):
        reach = min(int(np.ceil(5 * axes[0])), middle)
        y, x = np.mgrid[-reach:reach, -reach:reach].reshape(2, -1)
        root = least_squares(misfit, root, args=(x, y, psf[middle + y, middle + x])).x
        axes = np.sqrt(4 * np.log(2)) / np.linalg.svd([root[:2], [0, root[2]]])[1][::-1]
    return axes


def assert_same_beam(path, scheme, padding):
    """WSClean 3.1 fits only one quadrant, so its image counts here and not its header."""
    folder = path.parent
    header = sky_of(folder, "--size=1024", "--weight", scheme, path)[0]
    words = f"-size 1024 1024 -scale {header['CDELT2']} -padding {padding} -make-psf -reorder"
    words += f" -use-wgridder -data-column DATA -weight {scheme.replace(':', ' ')}"
    environment = {"OPENBLAS_NUM_THREADS": "1", "PATH": "/usr/bin", "HOME": folder}
    command = ["wsclean", *words.split(), path]
    subprocess.run(command, cwd=folder, env=environment, check=True, capture_output=True)
    axes = fitted_axes(fits.getdata(folder / "wsclean-psf.fits")[0, 0]) * header["CDELT2"]
    assert abs([header["BMAJ"], header["BMIN"]] / axes - 1).max() < 0.05


@pytest.mark.parametrize(("antennas", "declination"), [(12, 40), (30, 10), (20, 80)])
def test_on_a_long_track_with_its_default_cells(tmp_path, antennas, declination, scheme):
    path = tmp_path / "track.ms"
    write_set(str(path), [(0, 0, 1)], (0, declination), antennas=antennas, times=60).close()
    assert_same_beam(path, scheme, padding=1.2)


@pytest.mark.parametrize("name", ["tNDPPP-generic", "tNDPPP-bda"])
def test_on_the_real_snapshots_with_the_same_cells(tmp_path, name, scheme):
    if scheme != "briggs:1" and not os.environ.get("FRINGE_EXHAUSTIVE"):
        pytest.skip("it takes long, and needs EXHAUSTIVE=1")
    assert_same_beam(unpacked(name, tmp_path), scheme, padding=1)
