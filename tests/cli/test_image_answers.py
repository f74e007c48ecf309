"""`image` against the answers of the SOW's reference code, and against the numpy oracle."""

import platform
import shutil

import numpy as np
import oracle
import pytest
from observations import METHODS, SHARED_FIELDS, Observation, write
from oracle import Field, error
from program import TOLERANCE, answer_runs, choosing, is_sanitized, oracle_runs

EXACT = TOLERANCE["f64"]
each_method = pytest.mark.parametrize("method", METHODS)
each_answer_folder = pytest.mark.parametrize("name", SHARED_FIELDS)


@pytest.fixture(scope="module")
def oracle_grids(observation):
    return {method: observation.oracle_grid(method) for method in METHODS}


@each_answer_folder
@each_method
def test_the_oracle_gives_the_reference_answers(name, method):
    case = Observation.with_answers(name)
    grid = case.oracle_grid(method)
    assert error(grid, case.answer(f"vis/{method}/grid")) < 1e-13
    assert error(oracle.image_of(grid), case.answer(f"vis/{method}/image")) < 1e-13
    quick = oracle.grid_of(case.samples("quick"), case.field, case.method(method))
    assert error(quick, case.answer(f"quick/{method}/grid")) < 1e-13
    if method == "w":
        assert error(case.oracle_grid("w", psf=True), case.answer("vis/w-psf/grid")) < 1e-13


@pytest.mark.parametrize(
    ("variant", "name", "method", "threads", "precision"),
    answer_runs("gridding", SHARED_FIELDS, METHODS),
)
def test_matches_the_reference_answers(image, variant, name, method, threads, precision):
    case = Observation.with_answers(name)
    flags = [*case.flags(method), *choosing(variant, threads=threads, precision=precision)]
    limit = TOLERANCE[precision]
    result = image(*flags, case.vis)
    assert error(result.grid, case.answer(f"vis/{method}/grid")) < limit
    assert error(result.image, case.answer(f"vis/{method}/image")) < limit
    quick = image(*flags, case.folder / "quick.h5")
    assert error(quick.grid, case.answer(f"quick/{method}/grid")) < limit
    if method == "w":
        assert error(image(*flags, "--psf", case.vis).grid, case.answer("vis/w-psf/grid")) < limit


@each_answer_folder
def test_the_dense_transform_matches_the_reference_answers(image, name):
    case = Observation.with_answers(name)
    result = image(*case.flags("w"), "--fft", "dense", case.vis)
    assert error(result.image, case.answer("vis/w/image")) < EXACT


@pytest.mark.parametrize(
    ("variant", "isa", "precision", "method"), oracle_runs("gridding", METHODS)
)
def test_matches_the_oracle(image, observation, oracle_grids, variant, isa, precision, method):
    flags = choosing(variant, isa=isa, precision=precision)
    result = image(*observation.flags(method), *flags, observation.vis)
    expected = oracle_grids[method]
    assert error(result.grid, expected) < TOLERANCE[precision]
    assert error(result.image, oracle.image_of(expected)) < TOLERANCE[precision]
    assert result.stderr == ""


@pytest.mark.parametrize("fft", ["pruned", "dense"])
@pytest.mark.parametrize(
    ("side", "support", "oversampling"),
    [(31, 1, 1), (33, 2, 3), (64, 8, 2), (97, 15, 8), (250, 16, 5), (257, 35, 1)],
)
def test_matches_the_oracle_at_awkward_sizes(image, tmp_path, fft, side, support, oversampling):
    case = Observation.random(tmp_path, Field(0.1, 10 * side), support, oversampling, seed=side)
    result = image(*case.flags("w"), "--fft", fft, case.vis)
    expected = case.oracle_grid("w")
    assert error(result.grid, expected) < EXACT
    assert error(result.image, oracle.image_of(expected)) < EXACT


@pytest.mark.parametrize("method", ["simple", "w"])
def test_ties_and_edges_fall_as_the_reference_code_has_them(image, tmp_path, method):
    # A metre is a wavelength and a cell, so these lie exactly between cells, offsets and planes.
    case = Observation.random(tmp_path, Field(1, 64), support=3, oversampling=4)
    steps = np.arange(-12, 13)
    uvw = np.stack([steps / 8, steps[::-1] * 3 / 8, steps * 0.625], axis=1)
    edge = 32 - case.method(method).support // 2
    uvw = np.vstack([uvw, [[-edge, 0, 0], [edge - 1, edge - 1, 0], [edge, -5, 1.25], [3, -0.0, 2]]])
    labels = {f"vis/{name}": np.zeros(len(uvw)) for name in ("time", "antenna1", "antenna2")}
    values = np.exp(1j * np.arange(len(uvw))).reshape(-1, 1, 1)
    datasets = {"vis/uvw": uvw, "vis/vis": values, "vis/frequency": [oracle.SPEED_OF_LIGHT]}
    write(case.vis, datasets | labels)
    result = image(*case.flags(method), case.vis)
    expected = case.oracle_grid(method)
    assert np.abs(expected[:, 0]).max() > 0
    assert error(result.grid, expected) < EXACT
    assert error(result.image, oracle.image_of(expected)) < EXACT


def test_images_on_a_processor_without_avx(image, observation):
    if platform.machine() != "x86_64" or is_sanitized() or not shutil.which("qemu-x86_64"):
        pytest.skip("needs qemu-x86_64, on x86 and without sanitizers")
    under = ["qemu-x86_64", "-cpu", "Nehalem"]
    result = image(*observation.flags("w"), observation.vis, under=under)
    assert error(result.image, oracle.image_of(observation.oracle_grid("w"))) < EXACT
