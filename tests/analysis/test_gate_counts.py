"""`compare --counts` on real records that are given known counts, and on a real simulation."""

import json

import pytest
from program import PROGRAM, ROOT, fringebench, needs_valgrind, records_in, refusal
from test_compare import Gate, perf_check

SKIP = '[counts]\nother_toolchain = "skip"'


def counted(instructions=1e8, l1_misses=1e6, llc_misses=100, origin="simulated", l1_bytes=32768):
    values = {"instructions": instructions, "l1_misses": l1_misses, "llc_misses": llc_misses}
    return {
        "counters": {name: {"value": value, "origin": origin} for name, value in values.items()},
        "tables": {"callgrind_setup": {"rows": [{"l1_bytes": l1_bytes}]}},
    }


class CountGate(Gate):
    """Its BASE is a baseline file."""

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.record |= counted()
        self.record["params"]["isa"] = "avx512"
        self.write("new", {})
        assert self.update() == 0

    def update(self, base="base.json"):
        return super().status("", base, "new", "counts", "update")

    def status(self, rules="", *flags):
        return super().status(rules, "base.json", "new", "counts", *flags)

    def move_to(self, part, **facts):
        machine = json.loads((self.home / "new/machine.json").read_text())
        machine[part] |= facts
        (self.home / "new/machine.json").write_text(json.dumps(machine))


@pytest.fixture
def gate(study, tmp_path, capsys):
    return CountGate(study, tmp_path, capsys)


@pytest.mark.parametrize(
    ("change", "status", "words"),
    [
        ({"seconds": [9], "peak_bytes": 9e9}, 0, "No regression: 6 passed"),
        (counted(instructions=1.009e8), 0, "6 passed"),
        (counted(instructions=1.03e8), 1, "regressed gridding a instructions 100 M 103 M 1.030 -"),
        (counted(instructions=0.9e8), 0, "renew the baseline"),
        (counted(l1_misses=1.2e6), 1, "regressed gridding a l1_misses"),
        (counted(llc_misses=0), 0, "6 passed"),
        (counted(llc_misses=5e3), 0, "6 passed"),
        (counted(llc_misses=2e4), 1, "regressed gridding a llc_misses"),
        (counted(l1_bytes=49152), 3, "l1_bytes was '32768' and is '49152'"),
        (counted(origin="measured"), 3, "not in NEW: measure with --counters=callgrind"),
        ({"status": "wrong"}, 1, "1 wrong"),
        ({"variant": "c"}, 1, "1 vanished"),
    ],
)
def test_each_change_gets_its_verdict(gate, change, status, words):
    gate.write("new", change)
    assert gate.status() == gate.status(SKIP) == status
    assert words in gate.text


def test_another_processor_is_judged(gate):
    other = {"input_checksum": "rounded", "params": gate.record["params"] | {"isa": "avx2"}}
    for instructions, status in ((1e8, 0), (1.03e8, 1)):
        gate.write("new", other | counted(instructions))
        gate.move_to("hardware", cpu="Abacus", cores=99, caches=[])
        assert gate.status() == status
        assert "5 passed" in gate.text or "6 passed" in gate.text


@pytest.mark.parametrize(
    ("part", "facts"),
    [
        ("hardware", {"architecture": "abacus"}),
        ("hardware", {"isas": ["beads"]}),
        ("build", {"compiler": "Pencil 2"}),
    ],
)
def test_another_toolchain_is_judged_only_by_its_answers(gate, part, facts):
    gate.write("new", counted(instructions=2e8))
    gate.move_to(part, **facts)
    assert (gate.status(), gate.status("", "any-machine"), gate.status(SKIP)) == (3, 1, 0)
    assert "Not judged" in gate.text
    gate.write("new", {"status": "wrong"})
    gate.move_to(part, **facts)
    assert gate.status(SKIP) == 1


def test_an_increase_can_be_accepted_or_stored(gate):
    gate.write("new", counted(instructions=1.05e8))
    assert gate.status('[[accept]]\ninstructions_percent = 5\nreason = "exact now"') == 0
    assert (gate.status(), gate.update(), gate.status()) == (1, 0, 0)


def test_a_baseline_is_never_replaced_by_less(gate):
    baseline, machine = gate.home / "base.json", gate.home / "new/machine.json"
    before = baseline.read_text(), machine.read_text()
    assert gate.update("new/machine.json") == gate.update("base") == 2
    for change in ({"status": "wrong"}, counted(origin="measured")):
        gate.write("new", change)
        assert gate.update() == 2
        assert "a has no counts" in gate.text
    assert (baseline.read_text(), machine.read_text()) == before
    gate.write("new", {})
    for text, message in [
        (before[0][:-40], "not valid JSON"),
        (before[0].replace('"schema": 1', '"schema": 2'), "has schema 2"),
        (before[0].replace("100000000", '"many"'), "'instructions' must be a number"),
    ]:
        baseline.write_text(text)
        assert gate.update() == gate.status() == 2
        assert message in gate.text
    assert "needs --counts" in refusal("compare", baseline, gate.home / "new", "--update")


@needs_valgrind
def test_a_simulation_repeats_and_shows_more_work(tmp_path, ceilings):
    sweep, baseline = tmp_path / "tiny.toml", tmp_path / "baseline.json"
    sweep.write_text('kernel = "psv"\nrepetitions = 1\n[params]\nsources = 20\nrows = 16\n')
    words = ["--counts", "--sweep", sweep, "--ceilings", ceilings, baseline, PROGRAM]
    done = perf_check(*words, "--update", "--out", tmp_path / "first")
    assert done.returncode == 0, done.stderr
    done = perf_check(*words, "--out", tmp_path / "the second")
    assert done.returncode == 0, done.stdout + done.stderr
    assert "No regression: 3 passed" in done.stdout

    new = tmp_path / "the second/new"
    stored = json.loads(baseline.read_text())
    counted = records_in(new / "001-tiny")[0]["counters"]["instructions"]["value"]
    stored["points"][0]["instructions"] = counted / 1.03
    baseline.write_text(json.dumps(stored))
    assert "1 regressed" in fringebench("compare", "--counts", baseline, new, status=1).stdout


def test_the_projects_baseline_has_each_kernel_of_its_sweeps():
    points = json.loads((ROOT / ".ci/counts/baseline.json").read_text())["points"]
    assert {p["kernel"] for p in points} == {s.stem for s in (ROOT / ".ci/counts").glob("*.toml")}
