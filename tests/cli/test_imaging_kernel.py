"""The kernel `imaging`, which measures the whole job."""

import json

import pytest
from program import fringebench, records_in, refusal

PHASES = ("read", "plan", "grid", "fft", "write")


def values_of(record):
    return {name: counter["value"] for name, counter in record["counters"].items()}


def test_the_job_is_checked_and_accounted_with_the_page_cache_cold_and_warm(
    tmp_path, observation, quickly
):
    field = observation.field
    before = {path: path.read_bytes() for path in observation.folder.glob("*.h5")}
    fringebench(
        *("run", "imaging", "--variant", "all", "--data", observation.folder, "--out", tmp_path),
        *("--set", f"theta={field.theta}", "--set", f"lambda={field.lam}", "--set", "threads=2"),
        *("--set", "page_cache=cold,warm", "--counters", "os", *quickly),
    )
    assert {path: path.read_bytes() for path in before} == before
    input_bytes = sum(len(before[observation.folder / name]) for name in ("vis.h5", "wkern.h5"))
    records = records_in(tmp_path)
    assert [record["status"] for record in records] == ["ok"] * 4
    for record in records:
        values = values_of(record)
        assert values["read_phase_bytes"] == input_bytes
        assert values["write_phase_bytes"] == 8 * round(field.theta * field.lam) ** 2
        assert all(values[f"{phase}_seconds"] > 0 for phase in PHASES)
        assert sum(values[f"{phase}_seconds"] for phase in PHASES) <= record["seconds"][0]
    explained = json.loads(fringebench("explain", tmp_path, "--json").stdout)["records"]
    assert {each["explanation"]["limiter"]["kind"] for each in explained} <= {"storage", "none"}


def test_a_cold_pass_reads_from_the_disk_and_a_warm_one_does_not(tmp_path, quickly):
    small = ["--set=stations=8", "--set=oversampling=2", "--set=precision=f32"]
    words = ["--set", "page_cache=cold,warm", "--counters", "os", "--out", tmp_path]
    fringebench("run", "imaging", *small, *words, *quickly)
    cold, warm = map(values_of, records_in(tmp_path))
    assert warm["input_cached_share"] == 1
    if cold["storage_read_bytes"] is None or not cold["storage_written_bytes"]:
        pytest.skip("this file system reports no traffic with a disk")
    assert cold["input_cached_share"] == 0
    assert cold["storage_read_bytes"] >= cold["read_phase_bytes"] / 2 > warm["storage_read_bytes"]


def test_aw_projection_is_refused():
    assert "simple" in refusal("run", "imaging", "--set", "method=aw", "--dry-run")
