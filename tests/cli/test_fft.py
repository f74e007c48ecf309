"""The kernel `fft`, as `run` measures it."""

import math

import numpy as np
import pytest
from observations import read, write
from program import ROOT, exact_variants, fringebench, records_in, refusal, runs_here


def test_every_variant_is_right_and_counts_its_work(tmp_path, quickly):
    side, lam = 160, 40_000
    sizes = ["--set", f"lambda={lam}", "--set", "stations=12", "--set", "max_bl=3"]
    both = ["--set", "precision=f64,f32", "--set", "threads=2"]
    fringebench("run", "fft", "--variant", "all", *sizes, *both, *quickly, "--out", tmp_path)
    records = [record for record in records_in(tmp_path) if runs_here(record["variant"])]
    assert {(r["variant"], r["params"]["precision"]) for r in records} == {
        (name, precision) for name, _, precision in exact_variants("fft")
    }
    line = 5 * side * math.log2(side)
    lines = {}
    for record in records:
        assert record["status"] == "ok"
        assert 0 < record["error"] <= record["tolerance"]
        assert record["items"] == side**2
        assert record["flops"] == pytest.approx(5 * side**2 * math.log2(side**2))
        assert record["checked_fraction"] == pytest.approx((2 * side + 1) / side**2)
        lines[record["variant"]] = record["executed_flops"] / line
    assert lines["reference"] == pytest.approx(2 * side)
    assert lines["hermitian"] == pytest.approx(side + 1)
    # The short baselines reach the central tile and at most its neighbours.
    assert side / 2 + 16 <= round(lines["sparse"]) <= side / 2 + 49


def test_it_transforms_the_grid_of_a_data_folder(tmp_path, quickly, observation):
    fringebench("run", "fft", *observation.data_flags(), *quickly, "--out", tmp_path)
    (record,) = records_in(tmp_path)
    assert (record["variant"], record["status"], record["items"]) == ("sparse", "ok", 100**2)
    tiles = np.pad(observation.oracle_grid("w"), (0, 28)).reshape(4, 32, 4, 32).any(axis=(1, 3))
    assert record["counters"]["occupied_tile_fraction"]["value"] == tiles.mean()


def test_an_empty_image_is_refused(tmp_path, quickly, observation):
    datasets = read(observation.vis)
    write(tmp_path / "vis.h5", {k: 0 * v if k.endswith("/vis") else v for k, v in datasets.items()})
    flags = ["--data", tmp_path, *observation.data_flags()[2:], "--set", "method=simple"]
    assert "all zeros" in refusal("run", "fft", *flags, *quickly, "--out", tmp_path / "out")


def test_the_sweep_for_the_target_compares_equal_threads():
    points = fringebench("sweep", ROOT / "params" / "fft.toml", "--dry-run").stdout.splitlines()
    assert {point.split()[1] for point in points} == {"reference", "hermitian", "sparse"}
    assert len({word for point in points for word in point.split() if "threads=" in word}) == 1
