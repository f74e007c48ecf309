"""Budgets, advice and differences, from evidence whose answers can be worked out by hand."""

import copy
import json
import random

import pytest
from made_up import report, store
from program import fringebench
from test_explain import MACHINE, QUIET, G, explained, record

# With AVX2 in double, 8 flops take 0.25 ns. The two threads have 2 s in all.
SETUP = {"pass_seconds": 1, "vector_bytes": 32, "cycle_seconds": 0.5e-9}
SETUP |= {"fma_seconds": 0.25e-9, "narrow_fma_seconds": 0.25e-9}
STATES = ("work", "reduction", "barrier", "lock", "queue", "atomic", "fault", "call", "asleep")
LOOP = dict.fromkeys(("mispredictions", "branch_seconds", "loads", "stores", "shuffles"), 0)
LOOP |= dict.fromkeys(("integer_products", "integer_multiplies", "integer_multiply_bytes"), 0)
LOOP |= {"line": "grid.cpp:41", "function": "run", "sampled_seconds": 2, "core_seconds": 0.4}
LOOP |= {"flops": 6.4 * G, "arithmetic": 0.8 * G, "arithmetic_bytes": 32 * 0.8 * G}
LOOP |= {"instructions": 2 * G, "accessed_bytes": 100 * G}
SCALAR = {"core_seconds": 1.8, "arithmetic": 3.2 * G, "arithmetic_bytes": 8 * 3.2 * G}
SCALAR |= {"instructions": 8 * G}
WAIT = {"loop": 0, "array": "the kernel table", "seconds": 1.2, "bytes": 60e6}
WAIT |= {"accessed_bytes": 3 * G, "stride_bytes": 20e6}


def budgeted(loop=(), waits=(), threads=({}, {}), counters=(), seconds=1, **fields):
    tables = {
        "budget_setup": [SETUP | {"pass_seconds": seconds}],
        "budget_loops": [LOOP | dict(loop)],
        "budget_waits": [WAIT | wait for wait in waits],
        "budget_threads": [{f"{s}_seconds": own.get(s, 0) for s in STATES} for own in threads],
    }
    fields = {"executed_flops": 6.4 * G, "seconds": [seconds] * 3} | fields
    return record(counters, tables=tables, **fields)


def shares(found):
    return {part.part: pytest.approx(part.share) for part in found.budget}


def test_nothing_is_scaled_to_fit():
    little = explained(budgeted())
    parts = {"useful arithmetic": 0.1, "other work in the core": 0.1}
    assert shares(little) == parts | {"unexplained": 0.8}
    assert little.limiter.kind == "none"
    much = explained(budgeted(waits=[{"seconds": 1.8}]))
    assert shares(much)["unexplained"] == -0.1


def test_scalar_arithmetic_is_named_with_its_line_and_its_gain():
    found = explained(budgeted(SCALAR))
    assert shares(found)["scalar or narrow arithmetic"] == 0.9 * 0.75
    assert found.limiter.kind == "scalar"
    assert all(words in found.advice[0] for words in ("grid.cpp:41", "is scalar", "3.1 times"))


def test_advice_names_a_function_without_its_parameters():
    place = "(anonymous namespace)::read(std::span<int, 18446744073709551615ul>)"
    found = explained(budgeted(SCALAR | {"line": "", "function": place}))
    assert "above all in (anonymous namespace)::read():" in found.advice[0]


def test_flops_beyond_the_variants_count_are_padding():
    assert shares(explained(budgeted(executed_flops=4.8 * G)))["padding"] == 0.025


@pytest.mark.parametrize(
    ("wait", "level", "words"),
    [
        ({}, "memory", "sort or block"),
        ({"bytes": 20e6}, "L3", "sort or block"),
        ({"stride_bytes": 1e5}, "L2", "smaller blocks"),
        ({"stride_bytes": 1e5, "accessed_bytes": 60e6}, "memory", "hardly reused"),
    ],
)
def test_a_wait_is_for_the_level_that_holds_what_is_in_use(wait, level, words):
    found = explained(budgeted(waits=[wait]))
    assert found.limiter.kind == level
    assert shares(found)[f"waiting for the kernel table from {level}"] == 0.6
    assert words in found.advice[0]
    assert "2.5 times" in found.advice[0]


def test_a_wait_too_long_for_a_near_level_is_for_a_farther_one(monkeypatch):
    latency = [{"level": "L2", "seconds": 4e-9}, {"level": "L3", "seconds": 1e-7}]
    monkeypatch.setitem(MACHINE, "ceilings", MACHINE["ceilings"] | {"latency": latency})
    assert explained(budgeted(waits=[{"stride_bytes": 1e5}])).limiter.kind == "L3"


def test_the_usable_size_of_a_cache_counts_and_not_the_reported_one(monkeypatch):
    latency = [{"level": "L3", "seconds": 1e-8, "usable_bytes": 5e6}]
    monkeypatch.setitem(MACHINE, "ceilings", MACHINE["ceilings"] | {"latency": latency})
    assert explained(budgeted(waits=[{"bytes": 20e6}])).limiter.kind == "memory"


@pytest.mark.parametrize(
    ("threads", "kind"),
    [
        (({}, {"barrier": 1}), "imbalance"),
        (({"barrier": 0.5}, {"barrier": 0.5}), "waiting"),
        (({"lock": 0.4}, {"lock": 0.4}), "waiting"),
        (({"fault": 0.7}, {"call": 0.5}), "system"),
        (({"atomic": 0.7}, {"atomic": 0.7}), "atomics"),
    ],
)
def test_the_threads_states_name_their_limiter(threads, kind):
    assert explained(budgeted(threads=threads)).limiter.kind == kind


def test_counted_mispredictions_replace_the_simulated():
    loop = {"branch_seconds": 1.2, "mispredictions": 2e8}
    assert explained(budgeted(loop)).limiter.kind == "branches"
    counted = explained(budgeted(loop, counters={"mispredicted_branches": 5e7}))
    assert shares(counted)["mispredicted branches"] == 0.15


def test_any_evidence_gives_shares_that_sum_to_one():
    chance = random.Random(1)
    for _ in range(200):
        numbers = [name for name, value in LOOP.items() if not isinstance(value, str)]
        loop = {name: chance.choice([0, 1e-3, 1, 1e9]) for name in chance.sample(numbers, 5)}
        threads = [{chance.choice(STATES): chance.random()} for _ in range(chance.choice([1, 2]))]
        data = budgeted(loop, [{}] * chance.choice([0, 2]), threads)
        data["params"]["precision"] = chance.choice(["f64", "f32", "i8"])
        data["executed_flops"] = chance.choice([None, 0, G])
        *parts, rest = explained(data).budget
        assert all(part.share > 0 for part in parts)
        assert rest.part == "unexplained"
        assert rest.share == pytest.approx(1 - sum(part.share for part in parts))


def test_a_plug_ins_first_level_has_the_machines_ceiling():
    for data in (budgeted(isa_used="as compiled"), record(QUIET, isa_used="as compiled")):
        first, second, *_ = explained(data).levels
        assert first.ceiling.value > second.ceiling.value
    assert explained(budgeted()).levels[0].traffic.value == 100 * G


def test_the_misses_of_loads_are_only_a_lower_bound():
    memory = explained(record({"llc_miss_bytes": G, "compulsory_bytes": 12 * G})).levels[-1]
    assert memory.traffic.value == pytest.approx(12 * G, rel=0.01)
    memory = explained(record({"llc_miss_bytes": G})).levels[-1]
    assert (memory.traffic.value, memory.is_lower_bound) == (G, True)


@pytest.mark.parametrize(("placement", "rate"), [("compact", 10), ("spread", 20), ("smt", 10)])
def test_a_point_is_held_against_the_bandwidth_of_its_placement(monkeypatch, placement, rate):
    rows = [
        {"level": "memory", "access": "read", "threads": 2, "placement": name, "rate": {"value": v}}
        for name, v in (("compact", 10 * G), ("spread", 20 * G))
    ]
    monkeypatch.setitem(MACHINE, "ceilings", MACHINE["ceilings"] | {"bandwidth": rows})
    assert explained(record(params={"placement": placement})).levels[-1].ceiling.value == rate * G


def folder_of(path, *records):
    path.mkdir()
    (path / "machine.json").write_text(json.dumps(copy.deepcopy(MACHINE)))
    (path / "sweep.toml").write_text("")
    store(path, records)
    return path


def test_against_compare_and_the_report_name_the_part_that_grew(tmp_path):
    fast, slow = budgeted(seconds=0.4), budgeted(waits=[{}])
    before, after = folder_of(tmp_path / "before", fast), folder_of(tmp_path / "after", slow)
    cause = "100 % is waiting for the kernel table (grid.cpp:41)"
    text = fringebench("explain", after, "--against", before).stdout
    assert f"2.50 times as long, 1.00 s against 400 ms. Of the time that it loses, {cause}" in text
    assert f"that it gains, {cause}" in fringebench("explain", before, "--against", after).stdout
    assert f"Of the extra time, {cause}" in fringebench("compare", before, after, status=1).stdout
    page = report(folder_of(tmp_path / "both", fast, slow | {"variant": "shuffled"}))
    (bars,) = (image for caption, image in page.plots().items() if "time goes" in caption)
    assert all(text in bars for text in (b"shuffled", b"mine", b"unexplained"))


def test_a_caution_appears_once(tmp_path):
    noisy = [record(variant=name, seconds=[1, 2, n]) for n, name in enumerate("abc", start=3)]
    text = fringebench("explain", folder_of(tmp_path / "noisy", *noisy)).stdout
    assert text.count("The repetitions differ") == text.count("no budget was made") == 1
