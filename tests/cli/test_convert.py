"""`convert`, against what python-casacore reads from the same sets."""

import h5py
import numpy as np
import pytest
from known_cases import write_set
from measurement_sets import make_set, opened, tables, unflagged, unpacked
from program import fringebench, needs, refusal

pytestmark = needs("casacore")
WINDOWS = [[130e6, 120e6, 110e6], [100e6, 105e6], [120e6]]


def converted(path, *words, **options):
    """The finite values, with the keys of unflagged()."""
    out = path.with_suffix(".h5")
    fringebench("convert", path, "--out", out, *words, **options)
    values = {}
    with h5py.File(out) as file:
        for first, second, group in (
            (a, b, group) for a in file["vis"] for b, group in file["vis"][a].items()
        ):
            time, uvw, hertz, vis = (group[n][()] for n in ("time", "uvw", "frequency", "vis"))
            assert (np.diff(hertz) >= 0).all()
            assert (np.diff(time) >= 0).all()
            for row, channel, pol in np.argwhere(np.isfinite(vis)):
                key = (int(first), int(second), time[row], *uvw[row], hertz[channel], pol)
                values[key] = vis[row, channel, pol]
    assert values
    return values


def first_group(path):
    return h5py.File(path.with_suffix(".h5"))["vis/0/1"]


def test_a_lofar_set_has_the_published_figures(tmp_path):
    path = unpacked("tNDPPP-generic", tmp_path)
    assert converted(path) == unflagged(path, "CORRECTED_DATA")
    values = converted(path, "--column=DATA")
    assert values == unflagged(path)
    usable = [value for key, value in values.items() if key[-1] == 0]
    assert len(usable) == 928
    assert sum(usable) == pytest.approx(0.05257827 - 0.03889610j, abs=2e-8)
    assert first_group(path).attrs["phasecentre"] == pytest.approx([24.422081, 33.159759], abs=1e-6)


def test_averaged_baselines_keep_their_own_times_and_channels(tmp_path):
    path = unpacked("tNDPPP-bda", tmp_path)
    assert converted(path) == unflagged(path)
    with h5py.File(path.with_suffix(".h5")) as file:
        channels = {g["vis"].shape[1] for first in file["vis"].values() for g in first.values()}
    assert channels == {1, 3, 4, 8}


def test_a_set_with_nothing_usable_says_so_and_keeps_the_old_output(tmp_path):
    path, out = unpacked("tDish", tmp_path), tmp_path / "out.h5"
    out.write_text("mine")
    assert "nothing is usable: all 700 values" in refusal("convert", path, "--out", out, "--force")
    assert out.read_text() == "mine"
    assert sorted(tmp_path.iterdir()) == [out, path]


def test_windows_of_any_order_share_rows_and_the_set_is_not_touched(tmp_path):
    path = make_set(tmp_path / "a.ms", [*WINDOWS[:2], [125e6]])
    expected = unflagged(path)
    before = {file: file.read_bytes() for file in path.rglob("*") if file.is_file()}
    assert converted(path) == expected
    assert before == {file: file.read_bytes() for file in path.rglob("*") if file.is_file()}
    assert first_group(path)["vis"].shape == (3, 6, 2)
    assert first_group(path).attrs["phasecentre"] == pytest.approx([350, 40])


@pytest.mark.parametrize("field", ["1", "F1"])
def test_options_choose_the_column_field_windows_and_autocorrelations(tmp_path, field):
    path = make_set(tmp_path / "a.ms", WINDOWS, [(1, 2), (3, -4)])
    words = ["--column=other", "--field", field, "--spw=1-2", "--autocorrelations"]
    expected = unflagged(path, "OTHER", lambda r: r["FIELD_ID"] == 1 and r["DATA_DESC_ID"] > 0)
    assert converted(path, *words) == expected
    assert first_group(path).attrs["phasecentre"] == pytest.approx([3, -4])


def test_repeated_rows_and_frequencies_are_all_kept(tmp_path):
    path = make_set(tmp_path / "a.ms", WINDOWS)
    with opened(path, readonly=False) as table:
        table.putcol("TIME", np.full(table.nrows(), 5e9))
    done = fringebench("convert", path, "--out", tmp_path / "a.h5")
    with h5py.File(tmp_path / "a.h5") as file:
        groups = [g for first in file["vis"].values() for g in first.values()]
        finite = sum(np.isfinite(group["vis"][..., 0]).sum() for group in groups)
    assert f"{finite} usable of 108" in done.stdout


def test_weights_widths_and_integration_times_are_kept(tmp_path):
    path = tmp_path / "a.ms"
    with write_set(str(path), [(0, 0, 1)], antennas=2, times=3, hertz=[3e8, 2e8, 1e8]) as table:
        weights = np.arange(36, dtype=np.float32).reshape(3, 3, 4)
        table.putcol("WEIGHT_SPECTRUM", weights)
        table.putcol("INTERVAL", [1.0, 2, 3])
    converted(path)
    group = first_group(path)
    assert (group["weight"] == weights[:, ::-1]).all()
    assert (np.isnan(group["vis"]) == (group["weight"][()] == 0)).all()
    assert list(group["channel_width"]) == [1e8] * 3
    assert list(group["integration_time"]) == [1, 2, 3]
    for _ in range(2):
        fringebench("convert", path, "--packed", "--out", tmp_path / "packed.h5")
    packed = h5py.File(tmp_path / "packed.h5")["vis"]
    assert (packed["weight"][()].ravel() == weights[:, ::-1].ravel()).all()
    assert not list(tmp_path.glob("*groups*"))


def test_it_needs_no_home_and_expands_no_dollar(tmp_path):
    path = make_set(tmp_path / "a.ms", WINDOWS)
    expected = converted(path)
    (tmp_path / "$PATH").mkdir()
    path = path.rename(tmp_path / "$PATH" / "${PWD}$HOME.ms")
    assert converted(path) == expected
    assert converted(path, under=["env", "-u", "HOME"]) == expected


def set_frame(path, frame):
    with opened(path / "FIELD", readonly=False) as table:
        table.putcolkeyword("PHASE_DIR", "MEASINFO", {"type": "direction", "Ref": frame})


@pytest.mark.parametrize(("frame", "astropys"), [("B1950", "fk4"), ("GALACTIC", "galactic")])
def test_a_centre_in_a_fixed_frame_is_converted(tmp_path, frame, astropys):
    coordinates = pytest.importorskip("astropy.coordinates")
    path = make_set(tmp_path / "a.ms", WINDOWS)
    set_frame(path, frame)
    assert (
        fringebench("convert", path, "--out", tmp_path / "a.h5", under=["env", "-u", "HOME"]).stderr
        == ""
    )
    centre = coordinates.SkyCoord(350, 40, unit="deg", frame=astropys).fk5
    assert first_group(path).attrs["phasecentre"] == pytest.approx(
        [centre.ra.deg, centre.dec.deg], abs=2e-4
    )


@pytest.mark.parametrize("frame", ["AZEL", "NONSENSE"])
def test_a_centre_without_a_place_on_the_sky_is_left_out_or_refused(tmp_path, frame):
    path = make_set(tmp_path / "a.ms", WINDOWS)
    set_frame(path, frame)
    assert frame in fringebench("convert", path, "--out", tmp_path / "a.h5").stderr
    assert "phasecentre" not in first_group(path).attrs
    assert "give --centre" in refusal("predict", "--sky=none", "--out", tmp_path / "b.h5", path)


@pytest.mark.parametrize("frame", ["ICRF/ICRS", "APP"])
def test_a_field_that_follows_an_ephemeris_gets_the_bodys_place(tmp_path, frame):
    path, day = make_set(tmp_path / "a.ms", WINDOWS, [(0, 0)]), 5e9 / 86400
    with opened(path / "FIELD", readonly=False) as table:
        table.addcols(tables.makescacoldesc("EPHEMERIS_ID", 0))
        table.putcell("EPHEMERIS_ID", 0, 0)
    assert "ephemeris" in fringebench("convert", path, "--out", tmp_path / "a.h5").stderr
    steps = np.arange(-2.5, 3)
    columns = {
        "MJD": day + steps / 10,
        "RA": 200 + steps / 100,
        "DEC": -8 + 0 * steps,
        "Rho": 1 + 0 * steps,
    }
    columns |= dict.fromkeys(["RadVel", "DiskLong", "DiskLat"], 0 * steps)
    description = tables.maketabdesc([tables.makescacoldesc(name, 0.0) for name in columns])
    with tables.table(str(path / "FIELD/EPHEM0_Mars.tab"), description, nrow=6, ack=False) as table:
        for name, values in columns.items():
            table.putcol(name, values)
        versions = {
            "VS_CREATE": "2017/01/01/00:00",
            "VS_DATE": "2017/01/01/00:00",
            "VS_VERSION": "1.0",
        }
        table.putkeywords(
            versions | {"VS_TYPE": "Table of comet/planetary positions", "NAME": "Mars"}
        )
        table.putkeywords({"MJD0": day - 0.35, "dMJD": 0.1, "posrefsys": frame})
        table.putkeywords(dict.fromkeys(["GeoDist", "GeoLat", "GeoLong"], 0.0))
        table.putinfo({"type": "IERS", "subType": "Comet", "readme": ""})
    assert fringebench("convert", path, "--out", tmp_path / "a.h5").stderr == ""
    # From the equinox of 2017.3, by the yearly precession there. Aberration adds 20 arcseconds.
    expected, within = ([199.7738, -7.9093], 0.01) if frame == "APP" else ([200, -8], 1e-5)
    assert first_group(path).attrs["phasecentre"] == pytest.approx(expected, abs=within)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "several fields; give --field with one of 0 (F0), 1 (F1)"),
        (["--field=2"], "no rows of the field '2'"),
        (["--field=0", "--column=DAT"], "known: DATA, OTHER"),
        (["--field=0", "--spw=3"], "windows are 0, 1, 2"),
        (["--field=0", "--spw=2-1"], "windows are 0, 1, 2"),
        (["--field=0", "--spw=0,"], "windows are 0, 1, 2"),
    ],
)
def test_a_bad_choice_is_refused_with_the_good_ones(tmp_path, words, message):
    path = make_set(tmp_path / "a.ms", WINDOWS, [(1, 2), (3, -4)])
    assert message in refusal("convert", path, "--out", tmp_path / "a.h5", *words)


def test_what_is_no_whole_set_is_refused(tmp_path):
    path, out = make_set(tmp_path / "a.ms", WINDOWS), tmp_path / "a.h5"
    assert "is missing" in refusal("convert", tmp_path / "b.ms", "--out", out)
    assert "is no Measurement Set" in refusal("convert", tmp_path, "--out", tmp_path / "../o.h5")
    assert "cannot be read as" in refusal("convert", path / "FIELD", "--out", out)
    assert "lies in the Measurement Set" in refusal("convert", path, "--out", path / "table.dat")
    with opened(path / "SPECTRAL_WINDOW", readonly=False) as table:
        table.putcell("CHAN_FREQ", 0, np.array([1e8]))
    assert "has the shape [2, 3], and should have [2, 1]" in refusal("convert", path, "--out", out)
    (path / "table.f0").write_bytes((path / "table.f0").read_bytes()[:600])
    assert "cannot be read as" in refusal("convert", path, "--out", out)
    assert not out.exists()
