"""The time budget of real runs. tools/measure_budget.py counts how often the limiter is right."""

import json

import pytest
from counting import counted_record, rows_of
from program import BUILD, fringebench, is_sanitized, plugin, records_in, refusal

pytestmark = pytest.mark.skipif(
    is_sanitized() or "FRINGE_ZYDIS_LIBRARY" not in (BUILD / "compile_commands.json").read_text(),
    reason="this build makes no budgets",
)
PLANTED = ["--plugin", plugin("planted")]
SIZES = {
    "gridding": ["--set=stations=24"],
    "xengine": ["--set=streams=128", "--set=channels=256", "--set=spectra=8"],
    "psv": ["--set=rows=50000", "--set=sources=2"],
}
KINDS = {
    "scalar": {"scalar"},
    "shuffled": {"L2", "L3", "memory"},
    "branches": {"branches"},
    "pages": {"system"},
    "lock": {"waiting", "atomics", "imbalance"},
    "idle": {"imbalance"},
}


def explanations(folder):
    entries = json.loads(fringebench("explain", folder, "--json").stdout)["records"]
    return {entry["variant"].removeprefix("planted-"): entry["explanation"] for entry in entries}


def share_of(explanation, kinds):
    return sum(part["share"] for part in explanation["budget"] if part["kind"] in kinds)


@pytest.fixture(scope="module", params=SIZES)
def planted(request, tmp_path_factory, quickly):
    out = tmp_path_factory.mktemp(request.param)
    variants = ",".join(f"planted-{cause}" for cause in ("none", *KINDS))
    words = [*PLANTED, "--variant", variants, *SIZES[request.param], "--set=threads=2"]
    fringebench("run", request.param, *words, *quickly, "--counters", "budget", "--out", out)
    return out


def test_a_planted_cause_gets_a_large_share_and_advice(planted):
    found = explanations(planted)
    for cause, kinds in KINDS.items():
        share, time = share_of(found[cause], kinds), found[cause]["seconds"]["value"]
        assert share > 0.15, (cause, found[cause]["budget"])
        assert share * time > share_of(found["none"], kinds) * found["none"]["seconds"]["value"]
        assert sum(part["share"] for part in found[cause]["budget"]) == pytest.approx(1)
    assert any(
        "tests/plugins/planted.cpp:" in text and "is scalar" in text and "times as fast" in text
        for text in found["scalar"]["advice"]
    )
    against = json.loads(fringebench("explain", planted, "--against", planted, "--json").stdout)
    (pages,) = (entry for entry in against["differences"] if "pages" in entry["record"])
    assert pages["changes"][0]["part"] in ("page faults", "system calls")


@pytest.mark.parametrize(("variant", "threads"), [("scalar", 1), ("none", 1), ("lock", 2)])
def test_the_trace_counts_the_flops_of_the_closed_form(tmp_path, quickly, variant, threads):
    sizes = ["--set=streams=96", "--set=channels=3", "--set=spectra=64", f"--set=threads={threads}"]
    words = [*PLANTED, f"--variant=planted-{variant}", *sizes, *quickly]
    loops = rows_of(counted_record(tmp_path, "xengine", "budget", *words), "budget_loops")
    assert sum(loop["flops"] for loop in loops) == pytest.approx(8 * (96 * 97 // 2) * 3 * 64)
    width = sum(loop["arithmetic_bytes"] for loop in loops) / sum(x["arithmetic"] for x in loops)
    assert (width == 8) == (variant == "scalar")


def test_a_variant_that_breaks_the_trace_keeps_its_record_and_its_samples(counted):
    record = counted("budget", "--plugin", plugin("untraceable"), "--variant=untraceable")
    assert "tracing failed" in record["tables"]["budget_loops"]["reason"]
    assert rows_of(record, "budget_threads")
    assert record["seconds"]


def test_quick_spares_the_sampling_and_a_serial_variant_is_measured_once(tmp_path, quickly):
    words = ["--variant=reference,default", "--set=threads=1,2", "--set=rows=64", *quickly]
    fringebench("run", "psv", *words, "--counters", "quick", "--out", tmp_path)
    records = records_in(tmp_path)
    assert all("hot_lines" not in record["tables"] for record in records)
    assert len({record["point"] for record in records}) == 4
    for variant, count in (("reference", 1), ("recurrence", 2)):
        own = [record for record in records if record["variant"] == variant]
        assert [record["params"]["threads"] for record in own] == [1, 2]
        assert len({record["seconds"][0] for record in own}) == count
    assert all(
        e["synchronisation"]["total"]["value"] is not None for e in explanations(tmp_path).values()
    )


def test_tune_explains_its_choice(tmp_path):
    words = ["--variant=default", "--set=rows=256", "--budget=2", "--out", tmp_path / "best.toml"]
    assert "Limited by" in fringebench("tune", "psv", *words).stdout
    assert [path.name for path in tmp_path.iterdir()] == ["best.toml"]


def test_a_sweep_measures_a_chosen_point_and_refuses_an_unknown_one(study, tmp_path):
    point = records_in(study.folder)[3]["point"]
    fringebench(*study.words, "--point", point, "--out", tmp_path / "one")
    assert [record["point"] for record in records_in(tmp_path / "one")] == [point]
    assert "no such point" in refusal(*study.words, "--point", "0", "--out", tmp_path / "none")
