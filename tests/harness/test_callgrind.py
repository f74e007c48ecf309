"""Simulated counts, against a variant whose traffic has a closed form."""

import json
from functools import partial

import pytest
from counting import HOTTEST_LINE, SWEEPING, counted_record, rows_of, value_of
from program import needs_valgrind

MIB = 1 << 20
TWO_LEVELS = {"FRINGE_CALLGRIND_CACHES": "32K,1M"}
simulated = partial(value_of, origin="simulated")


@needs_valgrind
def test_an_array_beyond_the_caches_is_read_and_written_once_a_sweep(counted):
    sizes = ["--set=kib=8192", "--set=sweeps=4", "--set=threads=2"]
    record = counted("callgrind", *SWEEPING, *sizes, env=TWO_LEVELS)
    swept = 4 * 8 * MIB
    for name in ("l1_miss", "l2_miss", "llc_miss", "llc_writeback"):
        assert simulated(record, f"{name}_bytes") == pytest.approx(swept, rel=0.02)
    assert simulated(record, "memory_traffic_bytes") == pytest.approx(2 * swept, rel=0.02)
    assert simulated(record, "stores") == pytest.approx(swept / 64, rel=0.02)
    assert 3 < simulated(record, "instructions") / (swept / 64) < 10
    hottest = rows_of(record, "callgrind_functions")[0]
    assert "sweep_array" in hottest["function"]
    assert 0.9 < hottest["share"] <= 1
    assert rows_of(record, "callgrind_lines")[0]["line"] == HOTTEST_LINE


@needs_valgrind
def test_an_array_within_the_last_level_causes_no_memory_traffic(counted):
    sizes = ["--set=kib=1024", "--set=sweeps=8", "--set=threads=1"]
    record = counted("callgrind", *SWEEPING, *sizes, env={"FRINGE_CALLGRIND_CACHES": "48K,256K,3M"})
    for name in ("l2_miss_bytes", "l2_writeback_bytes"):
        assert simulated(record, name) == pytest.approx(8 * MIB, rel=0.05)
    # A cold cache would read the array once.
    assert simulated(record, "memory_traffic_bytes") < MIB / 4
    (setup,) = rows_of(record, "callgrind_setup")
    sizes = [setup[f"{level}_bytes"] for level in ("l1", "l2", "llc")]
    assert sizes == [48 << 10, 256 << 10, 3 * MIB]


@needs_valgrind
def test_a_reduced_workload_is_scaled_back_and_starts_cold(tmp_path, quickly):
    words = ["--variant=default", "--set=streams=16", "--set=spectra=2048", "--set=threads=1"]
    env = TWO_LEVELS | {"FRINGE_CALLGRIND_FLOPS": "4e6"}
    record = counted_record(tmp_path, "xengine", "callgrind", *words, *quickly, env=env)
    (setup,) = rows_of(record, "callgrind_setup")
    spectra = int(2048 * 4e6 / record["flops"])
    assert (setup["reduced"], setup["cold"]) == (f"spectra={spectra}", True)
    assert setup["scale"] == pytest.approx(2048 / spectra)
    assert setup["isa"] == record["isa_used"].replace("avx512", "avx2")
    assert any("extrapolated" in warning for warning in record["warnings"])
    # The samples are read once, although those that were simulated would fit the cache.
    assert setup["compulsory_bytes"] < setup["llc_bytes"]
    compulsory = value_of(record, "compulsory_bytes", "modelled")
    assert 0.9 < simulated(record, "llc_miss_bytes") / compulsory < 2


@needs_valgrind
def test_the_caches_are_those_of_the_host(counted, ceilings):
    caches = json.loads(ceilings.read_text())["hardware"]["caches"]
    if len(caches) < 2:
        pytest.skip("this host does not give its caches")
    record = counted("callgrind", "--variant=default", "--set=method=simple")
    assert simulated(record, "instructions") > record["items"]
    (setup,) = rows_of(record, "callgrind_setup")
    assert setup["llc_bytes"] == pytest.approx(caches[-1]["bytes"], rel=0.07)
    assert (setup["reduced"], setup["scale"]) == ("", 1)


@needs_valgrind
@pytest.mark.parametrize(
    ("name", "text", "reason"),
    [
        ("CACHES", "32K", "two or three"),
        ("CACHES", "1,1M", "4K to 1G"),
        ("CACHES", "32K,big", "big"),
        ("FLOPS", "-1", "FRINGE_CALLGRIND_FLOPS is '-1'"),
    ],
)
def test_bad_settings_are_named(counted, name, text, reason):
    env = TWO_LEVELS | {f"FRINGE_CALLGRIND_{name}": text}
    record = counted("callgrind", "--variant=reference", env=env)
    assert reason in record["counters"]["instructions"]["reason"]


def test_it_runs_only_by_name_and_needs_valgrind(counted, tmp_path):
    words, env = ["--variant=reference"], {"PATH": str(tmp_path)}
    assert "loads" not in counted("auto", *words, env=env)["counters"]
    counters = counted("auto,callgrind", *words, env=env)["counters"]
    assert "cpu_seconds" in counters
    assert "install it" in counters["loads"]["reason"]
