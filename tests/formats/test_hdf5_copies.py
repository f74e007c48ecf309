"""`degrid` writes a copy that keeps all but the values, and changes no other file."""

import h5py
import numpy as np
import oracle
import pytest
from degridding import degrid, first_polarisation, groups_in, random_grid
from observations import Observation, read, samples_in, write
from oracle import error
from program import TOLERANCE, refusal
from test_hdf5_files import SAVED, changing, chunked, is_values, part_of


def with_external_storage(path, datasets):
    with h5py.File(path, "w") as file:
        for number, (name, values) in enumerate(datasets.items()):
            raw = path.with_suffix(f".{number}.raw")
            file.create_dataset(name, data=values, external=[(str(raw), 0, values.nbytes)])


def with_linked_datasets(path, datasets):
    write(part_of(path), datasets)
    write(path, {name: h5py.ExternalLink(part_of(path).name, name) for name in datasets})


def with_linked_top(save):
    """Links from the top group to a file that was saved in another way."""

    def linked(path, datasets):
        save(part_of(path), datasets)
        write(path, {"vis": h5py.ExternalLink(part_of(path).name, "vis")})

    return linked


def with_second_names(path, datasets):
    with h5py.File(write(path, datasets), "a") as file:
        file["first-antenna"] = file["vis/0"]
        file["old-values"] = file["vis/1/2/vis"]


def with_unwritten_values(path, datasets):
    with h5py.File(path, "w") as file:
        for name, values in datasets.items():
            data = None if is_values(name) else values
            file.create_dataset(name, values.shape, values.dtype, data)


FORMS = {name: save for name, save in SAVED.items() if name != "other-number-forms"} | {
    "lzf": chunked(compression="lzf", shuffle=True),
    "single-precision": changing(lambda values: values.astype("c8"), is_values),
    "external-storage": with_external_storage,
    "linked-datasets": with_linked_datasets,
    "second-names": with_second_names,
    "unwritten": with_unwritten_values,
    **{
        f"link-to-{name}": with_linked_top(SAVED[name])
        for name in ("gzip", "soft-links", "external-links", "virtual-datasets")
    },
}


@pytest.fixture
def case(tmp_path, observation):
    return Observation.random(tmp_path / "data", observation.field)


def degridded(case, tmp_path, datasets):
    """The copy, which lies in another folder, and the values that it should have."""
    grid = random_grid(tmp_path / "grid", case.field)
    before = {path: path.read_bytes() for path in case.folder.iterdir()}
    degrid(tmp_path / "grid", tmp_path / "out.h5", *case.flags("w"), case.vis)
    assert {path: path.read_bytes() for path in case.folder.iterdir()} == before
    assert sorted(path.name for path in tmp_path.iterdir()) == ["data", "grid", "out.h5"]
    samples = samples_in(datasets)
    return tmp_path / "out.h5", oracle.values_of(grid, samples, case.field, case.method("w"))


def without_new_values(name, values):
    if name.startswith("vis/") and is_values(name):
        first = values[..., 0] if values.ndim == 3 else values
        for member in set(values.dtype.names or [...]) - {"weight"}:
            first[member] = 0
    return np.asarray(values).tobytes()


def attributes(member):
    return {name: value for name, value in member.attrs.items() if name != "fringebench_values"}


def contents(path, names):
    with h5py.File(path, "r") as file:
        return {
            name: (
                file[name].dtype,
                file[name].compression,
                without_new_values(name, file[name][()]),
                repr([attributes(member) for member in (file[name], file[name].parent)]),
            )
            for name in names
            if name in file
        }


@pytest.mark.parametrize("form", FORMS)
def test_the_copy_keeps_everything_else(case, tmp_path, form):
    datasets = read(case.vis)
    FORMS[form](case.vis, datasets)
    with h5py.File(case.vis, "a") as file:
        file["vis/0/1/vis"].attrs.update({"unit": "Jy", "gain": [1.5, 2], "none": h5py.Empty("f")})
    names = {*datasets, *read(case.vis), "old-values", "first-antenna/1/vis"}
    original = contents(case.vis, names)
    out, expected = degridded(case, tmp_path, datasets)
    limit = 1e-7 if form == "single-precision" else TOLERANCE["f64"]
    assert error(first_polarisation(out, groups_in(datasets)), expected) < limit
    assert contents(out, names) == original


def test_baselines_that_shared_a_dataset_get_values_of_their_own(case, tmp_path):
    datasets = {name: values for name, values in read(case.vis).items() if "vis/0/1/" in name}
    for group, scale in [("vis/0/2/", 0.5), ("vis/1/2/", -0.7)]:
        datasets |= {group + name[8:]: v for name, v in datasets.items() if "vis/0/1/" in name}
        datasets[group + "uvw"] = scale * datasets[group + "uvw"]
    with h5py.File(write(case.vis, datasets), "a") as file:
        del file["vis/0/2/vis"], file["vis/1/2/vis"]
        file["vis/0/2/vis"] = file["vis/0/1/vis"]
        file["vis/1/2/vis"] = h5py.SoftLink("/vis/0/1/vis")
    out, expected = degridded(case, tmp_path, datasets)
    assert error(first_polarisation(out, groups_in(datasets)), expected) < TOLERANCE["f64"]


def test_a_group_of_more_than_a_million_visibilities(tmp_path):
    uvw = np.zeros((1100, 3))
    uvw[:, 0] = np.arange(1100) % 7
    datasets = {"vis/uvw": uvw, "vis/frequency": np.full(1000, oracle.SPEED_OF_LIGHT)}
    path = write(tmp_path / "v.h5", datasets | {"vis/vis": np.zeros((1100, 1000), "c8")})
    grid = random_grid(tmp_path / "grid", oracle.Field(1, 16))
    degrid(tmp_path / "grid", tmp_path / "out.h5", "--theta", 1, "--lambda", 16, path)
    expected = np.repeat(grid[8, 8 + uvw[:, 0].astype(int)], 1000)
    assert error(first_polarisation(tmp_path / "out.h5", ["vis"]), expected) < 1e-7


@pytest.mark.parametrize("dtype", [[("r", "i2"), ("i", "i2")], float])
def test_a_type_that_cannot_hold_the_values_is_refused(case, tmp_path, dtype):
    changing(lambda values: np.zeros(values.shape, dtype), is_values)(case.vis, read(case.vis))
    random_grid(tmp_path / "grid", case.field)
    words = ["--grid", tmp_path / "grid", "--out", tmp_path / "out.h5", *case.flags("w"), case.vis]
    assert "/vis/0/1: 'vis' cannot hold the new values" in refusal("degrid", *words)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["data", "grid"]
