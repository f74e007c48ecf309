"""Samples of real passes. The bounds are wide enough for a busy machine."""

import pytest
from counting import HOTTEST_LINE, SWEEPING, counted_record, rows_of, value_of
from launcher import needs_mpi
from program import is_sanitized

BUSY = [*SWEEPING, "--set=kib=256", "--set=sweeps=5000"]
PARTS = ("work", "reduction", "wait", "system", "preempted")


def sampled(record):
    reason = record["counters"]["samples"]["reason"]
    if reason and "perf_event" in reason:
        pytest.skip(reason)
    return record


def test_the_hottest_line_and_an_idle_thread_are_found(counted):
    record = sampled(counted("sampling", *BUSY, "--set=threads=2", "--set=lopsided=true"))
    function = next(r for r in rows_of(record, "hot_functions") if "omp" not in r["module"])
    assert function["function"] == "sweep_array(double*, unsigned long)"
    assert function["module"] == "libknown_traffic.so"
    assert rows_of(record, "hot_lines")[0]["line"] == HOTTEST_LINE
    instruction = next(r for r in rows_of(record, "hot_instructions") if r["line"] == HOTTEST_LINE)
    assert instruction["instruction"]
    assert instruction["previous"]
    assert value_of(record, "atomic_share") < 0.05

    working, idle = rows_of(record, "threads")
    assert working["work_seconds"] > 10 * idle["work_seconds"]
    assert idle["wait_seconds"] > idle["work_seconds"]
    assert 0.35 < value_of(record, "load_imbalance") <= 0.5
    total = sum(working[f"{part}_seconds"] for part in PARTS)
    assert total == pytest.approx(value_of(record, "sampled_seconds"), rel=0.25)


@pytest.mark.skipif(is_sanitized(), reason="the sanitizers' checks take most of the time")
def test_atomics_are_seen_and_timed_without(counted):
    record = counted("sampling,atomics", *BUSY, "--set=threads=1", "--set=atomic=true")
    (seconds,) = record["seconds"]
    plain = value_of(record, "seconds_without_atomics")
    assert value_of(record, "atomics_cost_share") == pytest.approx(1 - plain / seconds)
    assert "without_atomics" not in record["params"]
    assert value_of(sampled(record), "atomic_share") > 0.1
    assert value_of(record, "load_imbalance") == 0


def test_only_a_variant_with_atomics_runs_without_them(counted):
    record = counted("atomics", "--variant=atomics", "--set=method=simple")
    assert 0 < value_of(record, "atomic_updates") <= 2 * record["items"]
    assert value_of(record, "seconds_without_atomics") > 0
    assert "seconds_without_atomics" not in counted("atomics", "--variant=reference")["counters"]


@needs_mpi
def test_ranks_report_their_waiting_and_reduction(tmp_path, quickly):
    words = ["--variant=mpi-baselines", "--set=ranks=2", "--set=threads=1", "--set=stations=12"]
    record = sampled(counted_record(tmp_path, "gridding", "sampling", *words, *quickly))
    threads = [row for row in rows_of(record, "threads") if row["thread"] == 0]
    assert [row["rank"] for row in threads] == [0, 1]
    assert all(row["mpi_seconds"] > 0 and row["reduction_seconds"] > 0 for row in threads)
    shares = [value_of(record, f"{part}_share") for part in PARTS[:3]]
    assert sum(shares) == pytest.approx(1)


def test_without_binutils_the_threads_are_still_timed(counted, tmp_path):
    record = sampled(counted("sampling", *BUSY, "--set=threads=1", env={"PATH": str(tmp_path)}))
    assert "binutils" in record["tables"]["hot_lines"]["reason"]
    assert value_of(record, "work_share") > 0.5
