"""`convert`, against what python-casacore reads from the same sets."""

import h5py
import numpy as np
import pytest
from measurement_sets import make_set, opened, unflagged, unpacked
from program import fringebench, needs, refusal

pytestmark = needs("casacore")
WINDOWS = [[130e6, 120e6, 110e6], [100e6, 105e6], [120e6]]


def converted(path, *words):
    """The finite values, with the keys of unflagged()."""
    out = path.with_suffix(".h5")
    fringebench("convert", path, "--out", out, *words)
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
    values = converted(path)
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


def test_a_centre_in_another_frame_is_left_out(tmp_path):
    path = make_set(tmp_path / "a.ms", WINDOWS)
    with opened(path / "FIELD", readonly=False) as table:
        table.putcolkeyword("PHASE_DIR", "MEASINFO", {"type": "direction", "Ref": "B1950"})
    assert "B1950" in fringebench("convert", path, "--out", tmp_path / "a.h5").stderr
    assert "phasecentre" not in first_group(path).attrs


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
