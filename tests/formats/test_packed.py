"""The packed layout holds the groups' data, and every command reads it as it reads those."""

import h5py
import numpy as np
import pytest
from degridding import degrid, random_grid
from observations import METHODS, Observation, noise, read, write
from oracle import error
from program import TOLERANCE, fringebench, needs, records_in, refusal
from test_hdf5_files import SAVED

OF_ROWS = ("uvw", "time", "antenna1", "antenna2", "integration_time")


@pytest.fixture
def case(tmp_path, observation):
    return Observation.random(tmp_path / "data", observation.field)


def packed(path):
    out = path.with_name("packed.h5")
    fringebench("convert", path, "--packed", "--out", out)
    return out


def unpacked(path):
    """The datasets of the groups, by the manual's description."""
    stored = {name.removeprefix("vis/"): values for name, values in read(path).items()}
    datasets, row, value = {}, 0, 0
    for rows, channel, channels in stored.pop("baselines"):
        group = f"vis/{stored['antenna1'][row]}/{stored['antenna2'][row]}"
        for name, values in stored.items():
            if name in OF_ROWS:
                own = values[row : row + rows]
            elif name in ("vis", "weight"):
                own = values[value : value + rows * channels].reshape(rows, channels, -1)
            else:
                own = values[channel : channel + channels]
            datasets[f"{group}/{name}"] = own
        row, value = row + rows, value + rows * channels
    return datasets


def assert_same(datasets, expected):
    assert datasets.keys() == expected.keys()
    for name, values in expected.items():
        np.testing.assert_array_equal(datasets[name], values, name)


def with_everything(case):
    rng, datasets = np.random.default_rng(3), read(case.vis)
    for group in {name.rpartition("/")[0] for name in datasets}:
        rows, channels, _ = datasets[f"{group}/vis"].shape
        datasets[f"{group}/vis"] = noise(rng, rows, channels, 4)
        datasets[f"{group}/weight"] = rng.integers(0, 5, (rows, channels, 4)).astype("f4")
        datasets[f"{group}/channel_width"] = np.full(channels, 1e5 * rows)
        datasets[f"{group}/integration_time"] = rng.uniform(1, 9, rows)
    with h5py.File(write(case.vis, datasets), "a") as file:
        file["vis"].attrs["polarisations"] = "RR RL LR LL"
        file["vis/0/1"].attrs["phasecentre"] = [15.0, -30.0]
    return datasets


@needs("cfitsio")
def test_it_keeps_every_dataset_and_makes_the_same_sky_image(case, tmp_path):
    datasets = with_everything(case)
    assert_same(unpacked(packed(case.vis)), datasets)
    for name, path in ("groups", case.vis), ("packed", packed(case.vis)):
        words = "--size", 64, "--scale", "1amin", "--stokes", "V", "-N", 1
        fringebench("image", *words, "--image", tmp_path / f"{name}.fits", path)
    assert (tmp_path / "groups.fits").read_bytes() == (tmp_path / "packed.fits").read_bytes()


@pytest.mark.parametrize("method", METHODS)
def test_it_grids_to_the_oracles_grid_whole_and_in_batches(image, case, method):
    for words in (), ("--batch", 50, "-N", 2):
        grid = image(*case.flags(method), *words, packed(case.vis)).grid
        assert error(grid, case.oracle_grid(method)) < TOLERANCE["f64"]


@pytest.mark.parametrize("form", ["no-last-axis", "no-antennas", "empty-baseline", "soft-links"])
def test_it_packs_files_as_people_save_them(case, form):
    datasets = read(case.vis)
    SAVED[form](case.vis, datasets)
    assert_same(unpacked(packed(case.vis)), datasets)


def test_a_baseline_longer_than_a_block_stays_one(image, case):
    datasets, rng = read(case.vis), np.random.default_rng(4)
    datasets["vis/1/2/frequency"] = np.linspace(2.4e8, 2.5e8, 400_000)
    datasets["vis/1/2/vis"] = noise(rng, len(datasets["vis/1/2/uvw"]), 400_000, 1)
    assert datasets["vis/1/2/vis"].size > 2**20
    path = packed(write(case.vis, datasets))
    assert_same(unpacked(path), datasets)
    for words in (), ("--quick",):
        expected = image(*case.flags("simple"), *words, case.vis).grid
        assert error(image(*case.flags("simple"), *words, path).grid, expected) < TOLERANCE["f64"]


def test_degrid_and_predict_keep_the_layout(case, tmp_path):
    with_everything(case)
    random_grid(tmp_path / "grid", case.field)
    sky = tmp_path / "sky.txt"
    sky.write_text("format = Name, Type, Ra, Dec, I\na, POINT, 01:00:10, -30.10.00, 2\n")
    for name, path in ("groups", case.vis), ("packed", packed(case.vis)):
        degrid(tmp_path / "grid", tmp_path / f"degrid-{name}.h5", *case.flags("w"), path)
        fringebench("predict", "--sky", sky, "--out", tmp_path / f"predict-{name}.h5", path)
    for command in "degrid", "predict":
        expected = read(tmp_path / f"{command}-groups.h5")
        assert_same(unpacked(tmp_path / f"{command}-packed.h5"), expected)


def test_a_generated_snapshot_is_the_same_in_both_layouts(tmp_path, quickly):
    records, datasets = [], []
    for words, reader in ((), read), (("--packed",), unpacked):
        fringebench("generate", "snapshot", "--stations", 4, *words, "--out", tmp_path / "data")
        datasets.append(reader(tmp_path / "data/vis.h5"))
        out = tmp_path / f"run{len(words)}"
        fringebench("run", "gridding", "--data", tmp_path / "data", *quickly, "--out", out)
        records += records_in(out)
    assert_same(*datasets)
    assert [record["status"] for record in records] == ["ok", "ok"]
    assert records[0]["items"] == records[1]["items"]


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("baselines", lambda table: table[:-1], "adds up to"),
        ("baselines", lambda table: table * [-1, 1, 1], "does not fit"),
        ("baselines", lambda table: table + np.array([0, 1000, 0]), "does not fit"),
        ("baselines", lambda table: table * [1, 1, 0], "does not fit"),
        ("baselines", lambda table: table[:, :2], "baselines x 3"),
        ("vis", lambda values: values[:-1], "does not fit"),
        ("vis", lambda values: values[:, 0], "values x 1 x polarisations"),
        ("uvw", lambda uvw: uvw[1:], "adds up to"),
    ],
)
def test_a_table_that_does_not_fit_is_refused(case, name, change, message):
    datasets = read(packed(case.vis))
    write(case.vis, datasets | {f"vis/{name}": change(datasets[f"vis/{name}"])})
    assert message in refusal("image", *case.flags("w"), case.vis)


def test_what_cannot_be_packed_is_refused_and_leaves_no_file(case, tmp_path):
    out, datasets = tmp_path / "out.h5", read(case.vis)
    assert "already" in refusal("convert", packed(case.vis), "--packed", "--out", out)
    assert "--field" in refusal("convert", case.vis, "--packed", "--field", 1, "--out", out)
    assert "input" in refusal("convert", case.vis, "--packed", "--force", "--out", case.vis)
    assert "--force" in refusal("convert", case.vis, "--packed", "--out", case.wkern)
    write(case.vis, datasets | {"vis/1/2/vis": datasets["vis/1/2/vis"] * [1, 2]})
    assert "1/2 differs" in refusal("convert", case.vis, "--packed", "--out", out)
    write(case.vis, {name: values for name, values in datasets.items() if name != "vis/0/1/time"})
    assert "in 'time'" in refusal("convert", case.vis, "--packed", "--out", out)
    assert not list(tmp_path.glob("*out.h5*"))
