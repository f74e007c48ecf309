"""`generate wkern`, and `image` into FITS and PNG: sources must lie where they belong."""

import re
import shutil
import subprocess

import h5py
import numpy as np
import pytest
from matplotlib.image import imread
from observations import write
from program import fringebench, needs, read_square, refusal

fits = pytest.importorskip("astropy.io.fits")
from astropy.wcs import WCS  # noqa: E402


def predicted(vis, sources):
    """A copy of `vis` with the values of these (RA, Dec) in degrees."""
    sky, out = vis.with_name("sky.txt"), vis.with_name("predicted.h5")
    rows = [f"s{i}, POINT, {ra}deg, {dec}deg, 1" for i, (ra, dec) in enumerate(sources)]
    sky.write_text("\n".join(["format = Name, Type, Ra, Dec, I", *rows, ""]))
    fringebench("predict", "--sky", sky, "--out", out, vis)
    return out


def suggested(vis, *words):
    """Makes w-kernels, and gives the options that `image` then needs."""
    done = fringebench("generate", "wkern", "--for", vis, *words)
    return [
        *re.search(r"--theta \S+ --lambda \S+", done.stdout)[0].split(),
        "--wkern",
        vis.with_name("wkern.h5"),
    ]


def scattered(folder, centre):
    """Random baselines whose w is large enough to smear a source that is not corrected."""
    rng = np.random.default_rng(1)
    uvw = rng.uniform(-1, 1, (3000, 3)) * [1500, 1500, 2000]
    datasets = {"uvw": uvw, "frequency": [3e8], "vis": np.zeros((3000, 1, 1), complex)}
    path = write(folder / "vis.h5", {f"vis/0/1/{name}": v for name, v in datasets.items()})
    with h5py.File(path, "r+") as file:
        file["vis/0/1"].attrs["phasecentre"] = centre
    return path


def peaks(path, sources):
    """For the brightest pixel near each source: (RA, Dec), distance in pixels, and height."""
    with fits.open(path) as file:
        file.verify("exception")
        wcs, image = WCS(file[0].header, fix=False).celestial, file[0].data.squeeze()
        for source in sources:
            at = wcs.wcs_world2pix([source], 0)[0]
            x, y = np.round(at).astype(int) - 6
            near = image[y : y + 13, x : x + 13]
            found = np.unravel_index(near.argmax(), near.shape)[::-1] + np.array([x, y])
            yield wcs.wcs_pix2world([found], 0)[0], abs(found - at).max(), near.max() / image.max()


@needs("cfitsio")
@pytest.mark.parametrize(
    ("centre", "sources", "odd"),
    [
        ((0.2, -40), [(359.3, -39.7), (0.6, -40.8)], False),
        ((-120, 70), [(241.5, 70.2), (239, 70.7)], True),
        ((30, 90), [(100, 89.4), (250, 89.2)], False),
    ],
)
def test_fits_has_sources_at_their_coordinates(tmp_path, centre, sources, odd):
    vis = predicted(scattered(tmp_path, centre), sources)
    words = suggested(vis, "--theta=0.05")
    if odd:
        words[3] = float(words[3]) + 20
    for name in ("sky.FITS", "sky.bin"):
        assert fringebench("image", *words, "--image", tmp_path / name, vis).stderr == ""
    raw, sky = read_square(tmp_path / "sky.bin", float), fits.getdata(tmp_path / "sky.FITS")[0, 0]
    assert len(raw) % 2 == odd
    assert np.corrcoef(sky.ravel(), raw[:, ::-1].ravel())[0, 1] > 0.7
    for _, distance, height in peaks(tmp_path / "sky.FITS", sources):
        assert distance < 0.55
        assert height > 0.7


@needs("casacore", "cfitsio")
@pytest.mark.parametrize("source", [(24.5, 33.2), (24.3, 33.0)])
def test_a_measurement_set_images_as_wsclean_does(tmp_path, source):
    """One source at a time: with eight stations, the sidelobes of another would move its peak."""
    from measurement_sets import opened, unpacked

    path, sources = unpacked("tNDPPP-generic", tmp_path), [source]
    fringebench("convert", path, "--out", tmp_path / "vis.h5")
    vis = predicted(tmp_path / "vis.h5", sources)
    words = suggested(vis, "--theta=0.01")
    words[3] = 102400
    fringebench("image", *words, "--image", tmp_path / "ours.fits", vis)
    ours = list(peaks(tmp_path / "ours.fits", sources))
    assert all(distance < 0.7 and height > 0.7 for _, distance, height in ours), ours
    if not shutil.which("wsclean"):
        return
    with opened(path, readonly=False) as table, h5py.File(vis) as file:
        for row in range(table.nrows()):
            first, second, time = (table.getcell(n, row) for n in ("ANTENNA1", "ANTENNA2", "TIME"))
            group = file[f"vis/{first}/{second}"]
            table.putcell("DATA", row, group["vis"][abs(group["time"][()] - time / 86400).argmin()])
        table.putcol("FLAG", np.zeros_like(table.getcol("FLAG")))
        table.putcol("WEIGHT_SPECTRUM", np.ones_like(table.getcol("WEIGHT_SPECTRUM")))
    command = f"wsclean -size 1024 1024 -scale {np.degrees(1 / 102400)} -data-column DATA -pol xx"
    environment = {"OPENBLAS_NUM_THREADS": "1", "PATH": "/usr/bin", "HOME": tmp_path}
    subprocess.run([*command.split(), path], cwd=tmp_path, env=environment, check=True)
    theirs = peaks(tmp_path / "wsclean-dirty.fits", sources)
    for (position, _, _), (expected, _, height) in zip(ours, theirs, strict=True):
        assert position == pytest.approx(expected, abs=1e-6)
        assert height > 0.7


@needs("libpng")
def test_a_preview_keeps_a_point_source_with_north_up_and_east_left(tmp_path):
    vis = predicted(scattered(tmp_path, (10, 0)), [(10.5, 1)])
    words = suggested(vis, "--theta=0.05")
    words[3] = 41000
    fringebench("image", *words, "--image", tmp_path / "sky.png", vis)
    picture = imread(tmp_path / "sky.png")
    assert picture.shape == (684, 684)
    expected = 342 - np.radians([1, 0.5]) * 41000 / 3
    assert np.argwhere(picture == 1).mean(0) == pytest.approx(expected, abs=1.5)


@needs("cfitsio")
def test_fits_needs_a_phase_centre(observation, tmp_path):
    words = ["image", "--theta=0.05", "--lambda=2000", "--image", tmp_path / "a.fits"]
    assert "give --centre" in refusal(*words, observation.folder / "vis.h5")
    fringebench(*words, "--centre=15,-26.7", observation.folder / "vis.h5")
    assert fits.getheader(tmp_path / "a.fits")["CRVAL2"] == -26.7


def test_kernels_cover_the_files_w_and_replace_nothing_unasked(tmp_path):
    vis = scattered(tmp_path, (0, 0))
    words = suggested(vis)
    assert words[1] == "0.05"
    with h5py.File(tmp_path / "wkern.h5") as file:
        planes = [float(name) for name in file["wkern/0.05"]]
    assert -min(planes) == max(planes) == pytest.approx(2003, abs=4)
    command = ["generate", "wkern", "--for", vis]
    fringebench(*command)
    assert "named twice" in refusal(*command, "--out", vis)
    command += ["--out", tmp_path / "other"]
    assert "lower --theta" in refusal(*command, "--theta=1")
    assert "--oversampling" in refusal(*command, "--oversampling=0")
    assert "cut short" in fringebench(*command, "--theta=0.05", "--support=3").stderr
    assert (tmp_path / "other/wkern.h5").exists()
