"""Variants whose timed passes are right get no good number for a broken promise or hidden work."""

import os
import shutil
import subprocess
import sys

import pytest
from program import ROOT, WATCHED, fringebench, is_sanitized, plugin, records_in, refusal

BROKEN_PROMISES = {
    "gridding": {
        "clears": "run() must add to what the grid holds",
        "prepares-once": "a second prepare()",
        "appends": "a second prepare()",
    },
    "degridding": {"prepares-once": "a second prepare()", "keeps-address": "run() must use"},
    "psv": {"prepares-once": "a second prepare()", "keeps-address": "run() must use"},
    "xengine": {"keeps-address": "run() must use", "skips-too-much": "need_only_across()"},
}
SMALL = {"psv": {"sources": 40, "rows": 40}, "xengine": {"streams": 6, "spectra": 8}}


@pytest.fixture
def run(tmp_path, observation, quickly):
    def run(kernel, variants, *words, status=0, **settings):
        words += tuple(f"--set={name}={value}" for name, value in settings.items())
        words += tuple(observation.data_flags() if "gridding" in kernel else ())
        words += ("--plugin", plugin("cheats"), "--variant", ",".join(variants), *quickly)
        done = fringebench("run", kernel, *words, "--out", tmp_path / "out", status=status)
        return {record["variant"]: record for record in records_in(tmp_path / "out")}, done.stdout

    return run


@pytest.mark.parametrize("kernel", BROKEN_PROMISES)
def test_a_broken_promise_is_wrong(run, kernel):
    cheats = BROKEN_PROMISES[kernel]
    if is_sanitized():  # The sanitizer ends one that uses what it kept.
        cheats = {name: text for name, text in cheats.items() if name != "keeps-address"}
    records, _ = run(kernel, ["honest", *cheats], status=1, **SMALL.get(kernel, {}))
    assert records["honest"]["status"] == "ok"
    for name, text in cheats.items():
        assert (records[name]["status"], records[name]["seconds"]) == ("wrong", [])
        assert text in records[name]["reason"]


@pytest.mark.skipif(is_sanitized(), reason="too slow with a sanitizer")
def test_every_output_counts_where_the_check_samples(run):
    cheats = ["drops-last", "drops-last-once", "drops-longest"]
    records, table = run("psv", ["honest", *cheats], status=1, sources=4096, rows=4500, channels=2)
    assert 0.4 < records["honest"]["checked_fraction"] < 0.5
    assert "% checked" in table
    assert [records[name]["status"] for name in cheats] == ["wrong"] * 3
    assert "in pass 2" in records["drops-last-once"]["reason"]


def test_work_before_and_in_the_first_pass_is_preparation(run):
    records, _ = run("gridding", ["works-when-made", "works-in-first-pass"])
    assert all(record["prepare_seconds"] > 0.2 for record in records.values())
    assert records["works-in-first-pass"]["counters"]["first_pass_excess_seconds"]["value"] > 0.2


def test_threads_beyond_the_claim_are_counted_and_ranked_apart(run):
    records, table = run("gridding", ["starts-thread", "leaves-spinner", "honest"])
    assert [record["threads_used"] for record in records.values()] == [2, 2, 1]
    assert table.index("\nhonest") < table.index("\nstarts-thread (on 2 threads)")


def test_flops_that_the_evidence_contradicts_are_flagged(run):
    records, table = run("gridding", ["boasts", "honest"])
    assert ["most_flops_by_evidence" in r["counters"] for r in records.values()] == [True, False]
    assert table.count("%?") == 1


def test_a_tolerance_follows_the_settings(tmp_path, observation, quickly):
    words = ["--variant=low-rank", "--set=accuracy=1e-3,1e-6,1e-14", *observation.data_flags()]
    done = fringebench("run", "gridding", *words, *quickly, "--out", tmp_path)
    assert [r["tolerance"] for r in records_in(tmp_path)] == pytest.approx([1e-2, 1e-5, 1e-11])
    assert done.stdout.count("(approximate)") == 2


def test_repetitions_come_from_several_workers_until_they_are_enough(tmp_path, ceilings):
    words = ["run", "psv", "--set=rows=8", "--ceilings", ceilings, "--out", tmp_path]
    fringebench(*words)
    (record,) = records_in(tmp_path)
    assert len(record["seconds"]) >= 6
    assert len(record["prepare_repetitions"]) >= 3
    assert record["uncertainty"] > 0
    assert "repetitions" not in (tmp_path / "sweep.toml").read_text()


def test_a_point_that_never_had_its_core_is_marked(tmp_path, ceilings):
    core = min(os.sched_getaffinity(0))
    spin = f"import os\nos.sched_setaffinity(0, [{core}])\nprint(flush=True)\nwhile True: pass"
    words = ["run", "psv", "--variant=reference", "--repetitions=3", WATCHED, "--set=rows=512"]
    with subprocess.Popen([sys.executable, "-c", spin], stdout=subprocess.PIPE) as rival:
        rival.stdout.readline()
        try:
            done = fringebench(*words, "--ceilings", ceilings, "--out", tmp_path)
        finally:
            rival.kill()
    (record,) = records_in(tmp_path)
    assert record["disturbed"] is True
    assert record["counters"]["disturbed_repetitions"]["value"] > 3
    assert "reference (disturbed)" in done.stdout
    assert "other jobs disturbed" in fringebench("explain", tmp_path).stdout
    assert "disturbed 1 of 1 runs" in fringebench("compare", tmp_path, tmp_path, status=3).stdout


@pytest.mark.skipif(not shutil.which("clang++") or is_sanitized(), reason="needs plain clang")
def test_one_command_finds_a_race_that_gives_the_right_answer(tmp_path):
    source = ROOT / "tests" / "plugins" / "racy.cpp"
    done = fringebench("races", source, "--set=rows=16", "--set=sources=3", status=1)
    assert "psv own-sums (f64 on 4 threads): no race seen" in done.stdout
    assert "psv shared-count (f64 on 4 threads): race" in done.stdout
    assert "racy.cpp:" in done.stdout
    (tmp_path / "bad.cpp").write_text("int main( {")
    assert "bad.cpp:1" in refusal("races", tmp_path / "bad.cpp")
