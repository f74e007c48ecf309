"""`degrid` against the answers of the SOW's reference code and the oracle, and its refusals."""

import os
import re
from dataclasses import replace

import h5py
import numpy as np
import oracle
import pytest
from degridding import degrid, first_polarisation, groups_in, random_grid
from observations import METHODS, SHARED_FIELDS, Observation, read, samples_in, write
from oracle import Field, error
from program import TOLERANCE, answer_runs, choosing, fringebench, oracle_runs, refusal

EXACT = TOLERANCE["f64"]


@pytest.fixture
def values(tmp_path):
    """Degrids the file `grid` of this test's folder. Gives the values, and the warnings."""

    def run(case, method, *flags):
        out = tmp_path / "out.h5"
        done = degrid(tmp_path / "grid", out, *case.flags(method), *flags, case.vis)
        return first_polarisation(out, groups_in(read(case.vis))), done.stderr

    return run


@pytest.fixture
def grid(tmp_path, observation):
    return random_grid(tmp_path / "grid", observation.field)


def reference_values(case, method):
    groups = [group.removeprefix("vis/") for group in groups_in(read(case.vis))]
    with h5py.File(case.folder / "expected.h5", "r") as file:
        return np.concatenate([file[f"degrid/{method}/{group}"][()].ravel() for group in groups])


@pytest.mark.parametrize("name", SHARED_FIELDS)
@pytest.mark.parametrize("method", METHODS)
def test_the_oracle_gives_the_reference_answers(name, method):
    case = Observation.with_answers(name)
    grid = case.answer("degrid/grid")
    expected = oracle.values_of(grid, case.samples(), case.field, case.method(method))
    assert error(expected, reference_values(case, method)) < 1e-13


@pytest.mark.parametrize(
    ("variant", "name", "method", "threads", "precision"),
    answer_runs("degridding", SHARED_FIELDS, METHODS),
)
def test_matches_the_reference_answers(values, tmp_path, variant, name, method, threads, precision):
    case = Observation.with_answers(name)
    case.answer("degrid/grid").tofile(tmp_path / "grid")
    actual, _ = values(case, method, *choosing(variant, threads=threads, precision=precision))
    assert error(actual, reference_values(case, method)) < TOLERANCE[precision]


@pytest.mark.parametrize(
    ("variant", "isa", "precision", "method"), oracle_runs("degridding", METHODS)
)
def test_matches_the_oracle(values, observation, grid, variant, isa, precision, method):
    case = observation
    actual, warnings = values(case, method, *choosing(variant, isa=isa, precision=precision))
    expected = oracle.values_of(grid, case.samples(), case.field, case.method(method))
    assert error(actual, expected) < TOLERANCE[precision]
    assert warnings == ""


def test_reads_only_the_covered_tiles_of_what_image_writes(values, observation, tmp_path):
    # The dense grid would take 4 GB.
    wide = replace(observation, field=Field(0.05, 320_000))
    fringebench("image", *wide.flags("w"), "--grid", tmp_path / "grid", wide.vis)
    grid = np.memmap(tmp_path / "grid", complex, "r+", shape=(wide.field.side,) * 2)
    grid[0, 0] = np.nan
    actual, _ = values(wide, "w", "--max-memory", "1G")
    assert (
        error(actual, oracle.values_of(grid, wide.samples(), wide.field, wide.method("w"))) < EXACT
    )


@pytest.mark.parametrize("method", METHODS)
def test_batches_give_the_same_values(values, observation, grid, method):
    expected = oracle.values_of(
        grid, observation.samples(), observation.field, observation.method(method)
    )
    assert error(values(observation, method, "--batch=20")[0], expected) < EXACT


@pytest.mark.parametrize("batch", [1, 30, 1000])
def test_what_cannot_be_computed_becomes_nan(values, observation, grid, tmp_path, batch):
    case = Observation.random(tmp_path / "data", observation.field)
    datasets = read(case.vis)
    datasets["vis/0/1/uvw"][0, 0] = np.nan
    datasets["vis/0/2/frequency"][1] = np.inf
    datasets["vis/1/2/uvw"][1, 1] = 1e6
    datasets["vis/10/11/uvw"][-1, 0] = -1e6
    datasets["vis/1/10/vis"][:] = np.nan  # The old values do not matter.
    write(case.vis, datasets)
    samples = samples_in(datasets)
    usable = (np.abs(samples.u) < 1e5) & (np.abs(samples.v) < 1e5)

    flags = [*case.flags("w"), "--grid", tmp_path / "grid", "--out", tmp_path / "out.h5"]
    assert "--clip" in refusal("degrid", *flags, case.vis)
    actual, warnings = values(case, "w", "--clip", "--batch", batch)
    assert f"{np.count_nonzero(~usable)} of the {len(samples)} values could not be" in warnings
    assert np.isnan(actual[~usable].real).all() and np.isnan(actual[~usable].imag).all()
    expected = oracle.values_of(grid, samples.where(usable), case.field, case.method("w"))
    assert error(actual[usable], expected) < EXACT


def test_a_quick_file(tmp_path):
    case = Observation.with_answers("odd")
    grid = random_grid(tmp_path / "grid", case.field)
    done = degrid(
        tmp_path / "grid", tmp_path / "out.h5", *case.flags("aw"), case.folder / "quick.h5"
    )
    expected = oracle.values_of(grid, case.samples("quick"), case.field, case.method("aw"))
    assert error(first_polarisation(tmp_path / "out.h5", ["vis"]), expected) < EXACT
    assert f"{len(expected)} visibilities from a 121 x 121 grid" in done.stdout


def test_refusals_leave_every_file_as_it_was(observation, grid, tmp_path):
    case = Observation.random(tmp_path, observation.field)
    (tmp_path / "out.h5").write_text("old")
    (tmp_path / "short").write_bytes(grid.tobytes()[:-1])
    grid[:50, :50].tofile(tmp_path / "small")
    x, y = (case.field.locate(c[:1], 1)[0][0] for c in (case.samples().u, case.samples().v))
    grid[y, x] = np.inf
    grid.tofile(tmp_path / "infinite")
    os.link(case.vis, tmp_path / "twin.h5")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}

    def refused(grid="grid", out="out.h5", **options):
        words = [*case.flags("w"), "--grid", grid, "--out", out, "--force", case.vis]
        return refusal("degrid", *words, cwd=tmp_path, **options)

    assert "has 159999 bytes, but a 100 x 100 grid has 160000" in refused("short")
    assert "like a 50 x 50 grid" in refused("small")
    assert f"infinite: the cell x={x} y={y} is not finite" in refused("infinite")
    assert "absent: cannot open" in refused("absent")
    assert "is a folder" in refused(".")
    assert "does not exist" in refused(out="absent/out.h5")
    assert "too large" in refused(under=["prlimit", "--fsize=10000"])
    for victim in ("twin.h5", "grid", "vis.h5", "wkern.h5"):
        assert "would be overwritten" in refused(out=victim)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize("command", ["image", "degrid"])
def test_a_kernels_that_do_not_fit_are_refused(observation, grid, tmp_path, command):
    case = Observation.random(tmp_path / "data", observation.field)
    words = [command, "--grid", tmp_path / "grid", case.vis]
    words += ["--out", tmp_path / "out.h5"] if command == "degrid" else []
    kernels = read(case.akern)

    def refused(datasets):
        write(case.akern, datasets)
        return refusal(*words, *case.flags("aw"))

    assert "antenna 10 has no A-kernels" in refused(
        {name: kernel for name, kernel in kernels.items() if "/10/" not in name}
    )
    assert "A-kernels have support 5, but the w-kernels 7" in refused(
        {name: kernel[:5, :5] for name, kernel in kernels.items()}
    )
    assert "no kernel for antenna 0" in refused(dict(list(kernels.items())[1:]))
    assert "--akern needs --wkern" in refusal(*words, *case.flags("simple"), "--akern", case.akern)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["data", "grid"]


def test_a_kernel_cache_without_a_kernels_is_warned_of(values, image, observation, grid):
    warning = re.compile("warning: --kern-cache has no effect")
    assert warning.search(values(observation, "w", "--kern-cache", 9)[1])
    assert warning.search(image(*observation.flags("w"), "--kern-cache", 9, observation.vis).stderr)
