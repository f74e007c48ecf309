"""`image` in batches gives what it gives in one piece, in bounded memory."""

import re
from dataclasses import replace

import h5py
import numpy as np
import oracle
import pytest
from observations import METHODS, SHARED_FIELDS, Observation, noise, read, samples_in, write
from oracle import Field, error
from program import TOLERANCE, exact_names, is_sanitized, refusal

EXACT = TOLERANCE["f64"]


def batches_in(result):
    found = re.search(r"in (\d+) batches", result.stdout)
    return int(found[1]) if found else 1


def peak_bytes(result):
    number, prefix = re.search(r"peak memory +([\d.]+) (.)B", result.stdout).groups()
    return float(number) * {"M": 1e6, "G": 1e9}[prefix]


@pytest.mark.parametrize("name", SHARED_FIELDS)
@pytest.mark.parametrize("method", METHODS)
def test_matches_the_reference_answers(image, name, method):
    case = Observation.with_answers(name)
    result = image(*case.flags(method), "--batch", 500, "-N", 3, case.vis)
    assert batches_in(result) >= len(case.samples()) / 500
    assert error(result.grid, case.answer(f"vis/{method}/grid")) < EXACT
    assert error(result.image, case.answer(f"vis/{method}/image")) < EXACT
    quick = image(*case.flags(method), "--batch", 7, case.folder / "quick.h5")
    assert error(quick.grid, case.answer(f"quick/{method}/grid")) < EXACT


@pytest.mark.parametrize("variant", exact_names("gridding"))
def test_every_variant_takes_batches(image, observation, variant):
    result = image(*observation.flags("aw"), "--variant", variant, "--batch", 60, observation.vis)
    assert batches_in(result) > 2
    assert error(result.grid, observation.oracle_grid("aw")) < EXACT


def test_a_batch_is_at_least_a_row_and_at_most_the_file(image, observation):
    rows = sum(len(v) for name, v in read(observation.vis).items() if name.endswith("uvw"))
    for batch, count in [(1, rows), (len(observation.samples()), 1)]:
        result = image(*observation.flags("w"), "--psf", "--batch", batch, observation.vis)
        assert batches_in(result) == count
        assert error(result.grid, observation.oracle_grid("w", psf=True)) < EXACT


def test_what_is_dropped_is_neither_counted_in_the_weights_nor_twice(image, observation, tmp_path):
    narrow = replace(observation, field=Field(0.05, 900))
    datasets = read(narrow.vis)
    for name in filter(lambda name: name.endswith("/vis"), datasets):
        datasets[name][0] = np.nan
    path = write(tmp_path / "vis.h5", datasets)
    samples = samples_in(datasets)
    finite = samples.where(np.isfinite(samples.value))
    fits = oracle.fits(oracle.mirrored(finite), narrow.field, narrow.method("w"))
    assert "--clip" in refusal("image", *narrow.flags("w"), "--batch", 9, path)
    result = image(*narrow.flags("w"), "--batch", 9, "--clip", path)
    assert result.stderr.count(f"dropped {len(samples) - len(finite)} non-finite") == 1
    assert result.stderr.count(f"dropped {np.count_nonzero(~fits)} visibilities whose") == 1
    expected = oracle.grid_of(finite.where(fits), narrow.field, narrow.method("w"))
    assert error(result.grid, expected) < EXACT


def test_a_file_that_does_not_fit_is_imaged_in_batches_unasked(image, tmp_path):
    if is_sanitized():
        pytest.skip("a sanitizer's own memory would count")
    rng = np.random.default_rng(3)
    values = noise(rng, 500, 200).astype("c8")
    with h5py.File(tmp_path / "vis.h5", "w") as file:
        file["values"] = values
        for antenna in range(40):
            group = file.create_group(f"vis/{antenna}/99")
            group["uvw"] = rng.uniform(-25, 25, (500, 3))
            group["frequency"] = np.linspace(0.9, 1, 200) * oracle.SPEED_OF_LIGHT
            group["vis"] = file["values"]
    words = ["--theta", 1, "--lambda", 64, tmp_path / "vis.h5"]
    whole, limited = image(*words), image(*words, "--max-memory", "80MB")
    assert batches_in(whole) == 1 < batches_in(limited)
    assert peak_bytes(limited) < 80e6 < peak_bytes(whole)
    assert error(limited.grid, whole.grid) < EXACT
    assert "a smaller --batch" in refusal("image", *words, "--max-memory=80MB", "--batch=3e6")


@pytest.mark.parametrize("size", ["0", "-5", "1.5", "many"])
def test_a_bad_size_is_refused(observation, size):
    assert "--batch" in refusal(
        "image", *observation.flags("w"), f"--batch={size}", observation.vis
    )
