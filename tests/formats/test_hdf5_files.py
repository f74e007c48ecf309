"""HDF5 files as people save them read like clean ones, and broken ones are refused."""

import os
from dataclasses import replace

import h5py
import numpy as np
import oracle
import pytest
from observations import Observation, read, write
from oracle import Field, error
from program import TOLERANCE, refusal


def is_values(name):
    return name.endswith("/vis")


def changing(change, only=lambda name: True):
    """A way of saving that passes some of the arrays through `change`."""
    return lambda path, datasets: write(
        path, {name: change(values) if only(name) else values for name, values in datasets.items()}
    )


def as_compound(*members):
    def convert(values):
        if not np.iscomplexobj(values):
            return values
        compound = np.ones(values.shape, [(member, float) for member in members])
        for member in set(members) - {"weight"}:
            compound[member] = values.real if member[0] in "rR" else values.imag
        return compound

    return changing(convert)


def chunked(**filters):
    def save(path, datasets):
        with h5py.File(path, "w") as file:
            for name, values in datasets.items():
                chunks = tuple(min(2, extent) for extent in values.shape)
                file.create_dataset(name, data=values, chunks=chunks, **filters)

    return save


def with_clutter(path, datasets):
    first = next(iter(datasets))
    group, top = first.rpartition("/")[0], first.partition("/")[0]
    write(path, datasets | {"notes": "text", f"{top}/notes": [1], f"{group}/weight": [1.0]})
    with h5py.File(path, "a") as file:
        file[group].attrs["comment"] = "text"
        file[group].parent.create_group("77")
        file[top].create_group("78")


def with_empty_baseline(path, datasets):
    empty = {"uvw": np.zeros((0, 3)), "vis": np.zeros((0, 1, 1), complex), "frequency": [1e8]}
    write(path, datasets | {f"vis/5/6/{name}": values for name, values in empty.items()})


def part_of(path):
    return path.with_suffix(".part.h5")


def with_external_links(path, datasets):
    # Under other names, so that looking in the wrong file cannot succeed.
    write(part_of(path), {f"real/{name}": values for name, values in datasets.items()})
    groups = {name.rpartition("/")[0] for name in datasets}
    write(path, {group: h5py.ExternalLink(part_of(path).name, f"real/{group}") for group in groups})


def with_soft_links(path, datasets):
    links = {name: h5py.SoftLink(f"/real/{name}") for name in datasets}
    write(path, {f"real/{name}": values for name, values in datasets.items()} | links)


def with_virtual_datasets(path, datasets):
    write(part_of(path), {f"real/{name}": values for name, values in datasets.items()})
    with h5py.File(path, "w") as file:
        for name, values in datasets.items():
            layout = h5py.VirtualLayout(values.shape, values.dtype)
            layout[...] = h5py.VirtualSource(part_of(path).name, f"real/{name}", values.shape)
            file.require_group(name.rpartition("/")[0])
            file.create_virtual_dataset(name, layout)


def with_padded_names(path, datasets):
    def respell(part):
        return part if part[0].isalpha() else f"{float(part):+.3e}"

    write(path, {"/".join(map(respell, name.split("/"))): v for name, v in datasets.items()})


SAVED = {
    "gzip": chunked(compression="gzip", shuffle=True, fletcher32=True),
    "big-endian": changing(lambda values: values.astype(values.dtype.newbyteorder(">"))),
    "real-imag": as_compound("real", "imag"),
    "re-im": as_compound("re", "im"),
    "reordered-members": as_compound("weight", "Im", "Re"),
    "no-last-axis": changing(lambda values: values[..., 0], is_values),
    "four-polarisations": changing(lambda values: values * [1, 2, 3, np.nan], is_values),
    "integer-frequencies": changing(lambda f: f.astype(int), lambda n: n.endswith("frequency")),
    "frequency-column": changing(lambda f: f[:, None], lambda n: n.endswith("frequency")),
    "no-antennas": lambda path, datasets: write(
        path, {name: values for name, values in datasets.items() if "antenna" not in name}
    ),
    "clutter": with_clutter,
    "empty-baseline": with_empty_baseline,
    "other-number-forms": with_padded_names,
    "soft-links": with_soft_links,
    "external-links": with_external_links,
    "virtual-datasets": with_virtual_datasets,
    "user-block": lambda path, datasets: write(path, datasets, userblock_size=1024),
    "latest-format": lambda path, datasets: write(
        path, datasets, libver="latest", track_order=True
    ),
    "paged": lambda path, datasets: write(path, datasets, fs_strategy="page", fs_persist=True),
}


@pytest.fixture
def case(tmp_path, observation):
    """A folder of this test's own, with the common observation."""
    return Observation.random(tmp_path / "data", observation.field)


def refused(case):
    return refusal("image", *case.flags("w"), case.vis)


@pytest.mark.parametrize("form", SAVED)
def test_reads_files_as_people_save_them(image, case, form):
    expected = case.oracle_grid("w")
    for path in (case.vis, case.wkern):
        SAVED[form](path, read(path))
    assert error(image(*case.flags("w"), case.vis).grid, expected) < TOLERANCE["f64"]


def test_reads_single_precision(image, case):
    for path in (case.vis, case.wkern):
        changing(lambda v: v.astype("c8" if np.iscomplexobj(v) else "f4"))(path, read(path))
    assert error(image(*case.flags("w"), case.vis).grid, case.oracle_grid("w")) < TOLERANCE["f64"]


def test_reads_a_group_of_more_than_a_million_visibilities(image, tmp_path):
    rows, channels = 1100, 1000
    values = np.zeros((rows, channels), "c8")
    values[-1] = 1j
    uvw = np.zeros((rows, 3))
    uvw[-1] = [3, 2, 0]
    frequency = np.full(channels, oracle.SPEED_OF_LIGHT)
    path = write(tmp_path / "v.h5", {"vis/vis": values, "vis/uvw": uvw, "vis/frequency": frequency})
    expected = np.zeros((16, 16), complex)
    expected[8 + 2, 8 + 3], expected[8 - 2, 8 - 3] = 1j, -1j
    assert error(image("--theta", 1, "--lambda", 16, path).grid, expected) < TOLERANCE["f64"]


@pytest.mark.parametrize("name", ["vis.h5", "wkern.h5"])
def test_refuses_what_is_not_a_whole_file(case, name):
    path = case.folder / name
    size = path.stat().st_size
    for kept in (size - 1, size // 2, 100, 0):
        os.truncate(path, kept)
        assert f"{path}: cannot be read as HDF5" in refused(case)
    write(path, {"other": [1]})
    assert f"there is no group '{path.stem}'" in refused(case)
    path.unlink()
    assert f"{path}: cannot open" in refused(case)
    path.mkdir()
    assert f"{path}: is a folder" in refused(case)


@pytest.mark.parametrize("name", ["vis.h5", "wkern.h5"])
@pytest.mark.parametrize("save", [with_external_links, with_virtual_datasets])
def test_refuses_a_file_whose_part_is_missing(case, name, save):
    path = case.folder / name
    save(path, read(path))
    part_of(path).unlink()
    message = refused(case)
    assert str(path) in message
    assert part_of(path).name in message


@pytest.mark.parametrize("save", [with_external_links, with_virtual_datasets])
def test_parts_are_found_beside_the_file_that_a_link_names(image, case, tmp_path, save):
    expected = case.oracle_grid("w")
    for path in (case.vis, case.wkern):
        save(tmp_path / path.name, read(path))
        path.unlink()
        path.symlink_to(tmp_path / path.name)
    assert error(image(*case.flags("w"), case.vis).grid, expected) < TOLERANCE["f64"]


def test_reads_lzf(image, case):
    # Coarse values that repeat, because a chunk that would not shrink is stored as it is.
    kernels = {name: values.round(0) for name, values in read(case.wkern).items()}
    kernels["wkern/0.05/0.0/kern"][1:] = 1
    with h5py.File(case.wkern, "w") as file:
        for name, values in kernels.items():
            dataset = file.create_dataset(name, data=values, compression="lzf")
            assert dataset.id.get_storage_size() < values.nbytes / 2
    assert error(image(*case.flags("w"), case.vis).grid, case.oracle_grid("w")) < TOLERANCE["f64"]


@pytest.mark.parametrize(
    ("compression", "chunk", "message"),
    [
        (31999, b"?", "the filter 31999"),
        *(("lzf", chunk, "cannot read") for chunk in (b"\5a", b"\0a\x20\5", b"\0a\xe0", b"\0a")),
        ("lzf", b"\0a\xe0\xff\0", "cannot read"),
    ],
)
def test_refuses_a_chunk_that_it_cannot_unpack(case, compression, chunk, message):
    with h5py.File(case.wkern, "w") as file:
        options = {"compression": compression, "allow_unknown_filter": True}
        dataset = file.create_dataset("wkern/0.05/0/kern", (1, 1, 3, 3), complex, **options)
        dataset.id.write_direct_chunk((0, 0, 0, 0), chunk)
    assert message in refused(case)


def test_refuses_a_download_that_ends_in_zeros(case):
    data = case.vis.read_bytes()
    case.vis.write_bytes(data[: len(data) // 2].ljust(len(data), b"\0"))
    assert str(case.vis) in refused(case)


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("vis/1/2/uvw", None, "/vis/1/2: the dataset 'uvw' is missing"),
        ("vis/1/2/vis", None, "/vis/1/2: the dataset 'vis' is missing"),
        ("vis/1/2/frequency", None, "/vis/1/2: the dataset 'frequency' is missing"),
        ("vis/1/2/uvw", lambda uvw: uvw[:, :2], "/vis/1/2/uvw: has shape"),
        ("vis/1/2/uvw", lambda uvw: uvw[1:], "/vis/1/2/vis: has shape"),
        ("vis/1/2/uvw", lambda uvw: uvw.astype("S"), "/vis/1/2/uvw: cannot read it as numbers"),
        ("vis/1/2/frequency", lambda f: f[1:], "/vis/1/2/vis: has shape"),
        ("vis/1/2/frequency", lambda f: np.stack([f, f]), "expected a list"),
        ("vis/1/2/vis", np.ravel, "/vis/1/2/vis: has shape"),
        ("vis/1/2/vis", np.real, "/vis/1/2/vis: is not complex"),
        ("wkern/0.05/-10.0/kern", lambda k: k[0], "expected over x over x support x support"),
        ("wkern/0.05/-10.0/kern", lambda k: k[..., 1:], "has shape 4 x 4 x 7 x 6"),
        ("wkern/0.05/2.5/kern", lambda k: k[:2, :2], "/2.5/kern: has shape 2 x 2 x 7 x 7"),
        (
            "wkern/0.05/2.5/kern",
            lambda k: k * np.nan,
            "/2.5/kern: holds a value that is not finite",
        ),
    ],
)
def test_refuses_a_dataset_that_does_not_fit(case, name, change, message):
    path = case.folder / f"{name.partition('/')[0]}.h5"
    datasets = read(path)
    values = datasets.pop(name)
    write(path, datasets | ({name: change(values)} if change else {}))
    assert message in refused(case)


@pytest.mark.parametrize(
    ("file", "shapes", "message"),
    [
        ("vis", {"vis": (2**40, 4, 1), "uvw": (2**40, 3), "frequency": (4,)}, "the limits are"),
        ("wkern", {"0.05/0/kern": (8, 8, 2**20, 2**20)}, "support up to 255"),
        ("wkern", {f"0.05/{w}/kern": (128, 128, 255, 255) for w in range(500)}, "of memory"),
    ],
)
def test_refuses_huge_shapes_before_it_allocates(case, file, shapes, message):
    with h5py.File(case.folder / f"{file}.h5", "w") as out:
        for name, shape in shapes.items():
            out.create_dataset(f"{file}/{name}", shape, complex, chunks=True)
    assert message in refused(case)


def test_refuses_values_that_were_never_written(case):
    with h5py.File(case.vis, "a") as file:
        shape = file["vis/1/2/vis"].shape
        del file["vis/1/2/vis"]
        file.create_dataset("vis/1/2/vis", shape, complex)
    assert "/vis/1/2/vis: was never written" in refused(case)


def test_picks_its_theta_or_lists_those_that_the_file_has(image, case):
    expected = case.oracle_grid("w")
    kernels = read(case.wkern)
    other = {name.replace("0.05", "0.025"): 2 * values for name, values in kernels.items()}
    write(case.wkern, other | kernels)
    assert error(image(*case.flags("w"), case.vis).grid, expected) < TOLERANCE["f64"]
    message = refused(replace(case, field=Field(0.08, 2000)))
    assert "no kernels for theta 0.08; the file has theta 0.025, 0.05" in message


def test_refuses_two_groups_for_one_plane(case):
    kernels = read(case.wkern)
    write(case.wkern, kernels | {"wkern/0.05/5/kern": kernels["wkern/0.05/0.0/kern"]})
    assert "two groups stand for w = 5" in refused(case)
