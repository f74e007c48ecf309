"""The flags of `image`, and what it does with visibilities and jobs that do not fit."""

import re
import shutil
from dataclasses import replace

import numpy as np
import oracle
import pytest
from observations import Observation, read, samples_in, write
from oracle import Field, error
from program import TOLERANCE, fringebench, read_square, refusal

EXACT = TOLERANCE["f64"]


def w_grid(case, samples):
    return oracle.grid_of(samples, case.field, case.method("w"))


def test_takes_the_reference_scripts_spelling_and_prints_its_phases(image, observation):
    words = observation.flags("w")
    flags = [f"{flag}={value}" for flag, value in zip(words[::2], words[1::2], strict=True)]
    result = image(observation.vis, *flags)
    assert error(result.grid, observation.oracle_grid("w")) < EXACT
    assert f"{len(observation.samples())} visibilities on a 100 x 100 grid" in result.stdout
    for phase in ("read", "prepare", "grid", "transform", "total"):
        assert re.search(rf"^{phase}.* \d+\.\d+ s$", result.stdout, re.MULTILINE)


@pytest.mark.parametrize("flags", ["-N 1", "-N3", "-N all", "-N 9 --set placement=spread"])
def test_any_number_of_threads_gives_the_same(image, observation, flags):
    result = image(*observation.flags("w"), *flags.split(), observation.vis)
    assert error(result.image, oracle.image_of(observation.oracle_grid("w"))) < EXACT


def test_psf(image, observation):
    result = image(*observation.flags("w"), "--psf", observation.vis)
    assert error(result.grid, observation.oracle_grid("w", psf=True)) < EXACT


def test_quick_takes_the_first_time_and_channel(image, observation):
    samples = observation.samples()
    first = samples.where((samples.time == 58000) & (samples.frequency == 2.4e8))
    result = image(*observation.flags("w"), "--quick", observation.vis)
    assert error(result.grid, w_grid(observation, first)) < EXACT


@pytest.mark.parametrize(("low", "high"), [(0.4, None), (None, 0.6), (0.4, 0.6)])
def test_baseline_bounds_apply_before_weighting(image, observation, low, high):
    samples = observation.samples()
    kept = samples.where((samples.length_km >= (low or 0)) & (samples.length_km < (high or 9)))
    assert 0 < len(kept) < len(samples)
    flags = [f"--{name}-bl={km}" for name, km in [("min", low), ("max", high)] if km]
    result = image(*observation.flags("w"), *flags, observation.vis)
    assert error(result.grid, w_grid(observation, kept)) < EXACT


def test_footprints_off_the_grid_are_refused_or_clipped(image, observation):
    narrow = replace(observation, field=Field(0.05, 900))
    samples = narrow.samples()
    fits = oracle.fits(oracle.mirrored(samples), narrow.field, narrow.method("w"))
    count = np.count_nonzero(~fits)
    message = refusal("image", *narrow.flags("w"), narrow.vis)
    assert f" {count} visibilities whose footprint leaves" in message
    assert "--clip" in message

    clipped = image(*narrow.flags("w"), "--clip", narrow.vis)
    assert f"dropped {count} visibilities" in clipped.stderr
    assert error(clipped.grid, w_grid(narrow, samples.where(fits))) < EXACT

    enough = float(re.search(r"lambda (\S+) would hold", message)[1])
    assert enough < observation.field.lam
    fringebench("image", *replace(narrow, field=Field(0.05, enough)).flags("w"), narrow.vis)


def test_values_that_are_not_finite_are_dropped_and_counted(image, observation, tmp_path):
    datasets = read(observation.vis)
    datasets["vis/0/1/vis"][0, 0] = np.nan
    datasets["vis/0/2/vis"][1, 1] = complex(1, np.inf)
    datasets["vis/1/2/uvw"][0, 2] = -np.inf
    datasets["vis/2/10/frequency"][0] = np.nan
    samples = samples_in(datasets)
    kept = samples.where(np.isfinite(samples.value) & np.isfinite(samples.w))
    result = image(*observation.flags("w"), write(tmp_path / "vis.h5", datasets))
    assert f"dropped {len(samples) - len(kept)} non-finite" in result.stderr
    assert error(result.grid, w_grid(observation, kept)) < EXACT


def test_w_beyond_the_planes_is_refused_or_clipped(image, observation, tmp_path):
    datasets = read(observation.vis)
    datasets["vis/0/1/uvw"][:, 2] = 500
    datasets["vis/0/2/uvw"][:, 2] = -500
    path = write(tmp_path / "vis.h5", datasets)
    count = datasets["vis/0/1/vis"].size + datasets["vis/0/2/vis"].size
    message = refusal("image", *observation.flags("w"), path)
    assert f"{count} visibilities have w beyond the planes" in message
    assert "--clip" in message
    field = [f"--set=theta={observation.field.theta}", f"--set=lambda={observation.field.lam}"]
    (tmp_path / "wkern.h5").symlink_to(observation.wkern)
    assert "clip=true" in refusal(
        "run", "gridding", *field, "--data", tmp_path, "--out", tmp_path / "out"
    )
    result = image(*observation.flags("w"), "--clip", path)
    assert "they were dropped" in result.stderr
    kept = {
        name: data
        for name, data in datasets.items()
        if not name.startswith(("vis/0/1/", "vis/0/2/"))
    }
    assert error(result.grid, w_grid(observation, samples_in(kept))) < EXACT


def test_the_grid_is_a_sparse_file(tmp_path, observation):
    wide = replace(observation, field=Field(0.05, 40_000))
    path = tmp_path / "grid"
    fringebench("image", *wide.flags("w"), "--grid", path, wide.vis)
    assert error(read_square(path, complex), wide.oracle_grid("w")) < EXACT
    assert path.stat().st_blocks * 512 < path.stat().st_size / 10


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--theta 0.05", "--lambda is required"),
        ("--theta 0.05 --lamda 2000", "did you mean '--lambda'?"),
        ("--theta wide --lambda 2000", "--theta"),
        ("--theta nan --lambda 2000", "must be positive"),
        ("--theta=-0.05 --lambda=-2000", "must be positive"),
        ("--theta 0.05 --lambda 1e12", "limit of 131072"),
        ("FIELD --min-bl 2 --max-bl 1", "--min-bl"),
        ("FIELD --min-bl 50", "no usable visibilities"),
        ("FIELD -N 0", "-N"),
        ("FIELD --variant refrence", "did you mean 'reference'?"),
        ("FIELD --set precision=f64,f32", "give one value"),
        ("FIELD --fft sparse", "pruned, dense"),
        ("FIELD --grid absent/grid", "does not exist"),
        ("FIELD --grid .", "not an ordinary file"),
        ("FIELD --grid same --image ./same", "named twice"),
        ("--theta 1 --lambda 9000 --image i --fft dense --max-memory 1G", "1.30 GB of memory"),
        ("FIELD --max-memory 1M", "of memory"),
    ],
)
def test_bad_flags_are_refused(tmp_path, observation, flags, message):
    flags = flags.replace("FIELD", "--theta 0.05 --lambda 2000").split()
    assert message in refusal("image", *flags, observation.vis, cwd=tmp_path)
    assert list(tmp_path.iterdir()) == []


def test_an_image_larger_than_the_disk_is_refused_before_reading(tmp_path):
    if shutil.disk_usage(tmp_path).free > 8 * 131072**2:
        pytest.skip("this disk holds the largest image")
    flags = ["--theta", 1, "--lambda", 131072, "--image", tmp_path / "image"]
    assert "needs 137 GB of disk" in refusal("image", *flags, tmp_path / "absent.h5")
    assert list(tmp_path.iterdir()) == []


def test_a_failed_run_keeps_the_old_outputs_and_the_inputs(tmp_path):
    case = Observation.random(tmp_path, Field(0.05, 2000))
    outputs = ["--grid", tmp_path / "grid", "--image", tmp_path / "image"]
    for path in outputs[1::2]:
        path.write_text("old")
    outputs.append("--force")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    words = ["image", *case.flags("w"), case.vis]
    assert "no usable" in refusal(*words, *outputs, "--min-bl", 50)
    assert "too large" in refusal(*words, *outputs, under=["prlimit", "--fsize=100000"])
    for victim in (case.vis, case.wkern):
        assert "would be overwritten" in refusal(*words, "--image", victim)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
