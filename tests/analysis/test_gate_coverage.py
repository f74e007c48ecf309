"""What the gate must not pass although no ratio is over its threshold, by times and by counts."""

import json
import random
import shutil

import pytest
from made_up import quantity, record, results

from analysis.command import main
from analysis.gate.coverage import slow_runs

EXACT = {"error": 0, "tolerance": 1e-11, "checked_fraction": 1}
SKIP = '[counts]\nother_toolchain = "skip"'


def point(name, work=1, **fields):
    counts = {"instructions": 1e8 * work, "l1_misses": 1e6, "llc_misses": 1e5}
    counters = {name: quantity(value, "", "simulated") for name, value in counts.items()}
    return record(str(name), work, fields=EXACT | {"counters": counters} | fields)


def points(count, first=0, **fields):
    return [point(name, **fields) for name in range(first, first + count)]


class Sides:
    def __init__(self, home, mode, capsys):
        self.home, self.mode, self.capsys = home, mode, capsys

    def write(self, base, new, sweep=lambda run: ""):
        for side, runs in (("base", base), ("new", new)):
            shutil.rmtree(self.home / side, ignore_errors=True)
            for number, records in enumerate(runs):
                folder = results(self.home / side / str(number), records, sweep(records))
                machine = json.loads((folder / "machine.json").read_text())
                machine["hardware"] |= {"architecture": "abacus", "isas": ["beads"]}
                (folder / "machine.json").write_text(json.dumps(machine))
            (self.home / side / "interleaved").write_text("together")
        if self.mode == "baseline":
            words = (f"base={self.home}/base.json", f"new={self.home}/base")
            assert main("analysis.compare", *words, "--counts=true", "--update=true") == 0
        return self

    def status(self, rules=""):
        (self.home / "rules.toml").write_text(rules)
        base = "base.json" if self.mode == "baseline" else "base"
        paths = {"base": base, "new": "new", "--thresholds": "rules.toml", "--junit": "out.xml"}
        words = [f"{option}={self.home / name}" for option, name in paths.items()]
        self.capsys.readouterr()
        status = main("analysis.compare", *words, *["--counts=true"] * (self.mode != "times"))
        self.text = "".join(self.capsys.readouterr())
        if status != 2:
            junit = (self.home / "out.xml").read_text()
            assert ("<failure" in junit or "<error" in junit) == (status != 0)
        return status


@pytest.fixture(params=["times", "counts", "baseline"])
def sides(request, tmp_path, capsys):
    return Sides(tmp_path, request.param, capsys)


@pytest.mark.parametrize(
    ("before", "after", "status", "words"),
    [
        ({}, {"error": 0.7, "tolerance": 0.99}, 1, "error rose from 0 to 0.7"),
        ({"tolerance": 0.99}, {"error": 0.7, "tolerance": 0.99}, 1, "error rose"),
        ({}, {"tolerance": 0.99}, 1, "tolerance rose"),
        ({}, {"checked_fraction": 1e-6}, 1, "checked_fraction fell from 1 to 1e-06"),
        ({}, {"error": None}, 3, "NEW has no error"),
        ({"error": None, "tolerance": None}, {"error": 0.7, "tolerance": 0.99}, 3, "not state"),
        ({}, {"error": 1e-13, "checked_fraction": 0.9}, 0, "No regression"),
        ({"error": 1e-3, "tolerance": 0.1}, {"error": 2e-3, "tolerance": 0.1}, 0, "No regression"),
    ],
)
def test_a_weaker_answer_or_check_is_no_pass(sides, before, after, status, words):
    new = [[point("a")], [point("a", **after)], [point("a")]]
    if status == 3:
        new = [new[1]] * 3
    assert sides.write([[point("a", **before)]] * 3, new).status() == status
    assert words in sides.text


def test_a_weaker_answer_can_be_accepted_up_to_a_limit(sides):
    sides.write([points(1)], [points(1, error=1e-4, tolerance=1e-3, checked_fraction=0.1)])
    for error, share, status in ((1e-5, 0.1, 1), (1e-3, 0.2, 1), (1, 0.1, 2), (1e-3, 0.1, 0)):
        rules = f'[[accept]]\nerror = {error}\nchecked_fraction = {share}\nreason = "by design"'
        assert sides.status(rules) == status
    assert "by design" in sides.text


@pytest.mark.parametrize(("in_base", "status"), [(1, 3), (10, 3), (11, 0)])
def test_most_points_must_be_in_base(sides, in_base, status):
    assert sides.write([points(in_base)], [points(20)]).status() == status


@pytest.mark.parametrize(("fault", "status"), [("wrong", 3), ("failed", 3), ("skipped", 0)])
def test_most_points_that_ran_must_be_right(sides, fault, status):
    sides.mode = sides.mode.replace("baseline", "counts")  # No baseline holds a wrong point.
    both = [points(1) + points(19, 1, status=fault)]
    assert sides.write(both, both).status() == status
    assert ("Only 1 of 20 points" in sides.text) == bool(status)


@pytest.mark.parametrize("rest", [[], [point(1, status="skipped")]])
def test_a_point_must_be_in_every_run(sides, rest):
    patchy = [points(2), *[points(1) + rest] * 4]
    for base in ([points(2)] * 5, [points(2)], patchy):
        assert sides.write(base, patchy).status() == 3
        assert "missing from 4 of 5 runs of NEW" in sides.text


def test_a_sweep_must_be_in_every_round_but_a_shard_need_not_hold_every_point(sides):
    shards = [[point("a")], [point("b")]] * 5
    assert sides.write(shards, shards).status() == 0
    assert sides.write(shards, shards[::2] + shards[1:2]).status() == 3
    overlapping = [points(1), points(2), points(3)]
    assert sides.write(overlapping, overlapping, lambda run: f"size = {len(run)}").status() == 0


def test_a_minority_of_very_slow_runs_is_no_pass(sides):
    steady, slow = [point("a")], [point("a", 50)]
    status = sides.write([steady] * 10, [steady] * 8 + [slow] * 2).status()
    assert status == (3 if sides.mode == "times" else 1)


def test_slow_runs_must_be_more_than_noise_gives():
    assert not slow_runs([0] * 10, [0] * 9 + [4], 1)
    assert not slow_runs([0] * 9 + [4], [0] * 8 + [4] * 2, 1)
    assert "8 of 40 runs take over 2 times" in slow_runs([0] * 40, [0] * 32 + [1] * 8, 3)
    noise = random.Random(1)

    def runs(count):
        """One run in ten takes 3 times as long, and one in a hundred 50 times."""
        return [
            noise.choices([0, 1.1, 3.9], [89, 10, 1])[0] + noise.gauss(0, 0.1) for _ in range(count)
        ]

    for count in (3, 10, 40):
        assert sum(bool(slow_runs(runs(count), runs(count), 3)) for _ in range(1000)) <= 10


@pytest.mark.parametrize(
    ("new", "status"),
    [([point(0, 1.5)], 0), ([point(0, 10)], 3), ([point(1)], 3), ([point(0, tolerance=0.9)], 1)],
)
def test_another_toolchain_excuses_only_a_modest_change(tmp_path, capsys, new, status):
    sides = Sides(tmp_path, "baseline", capsys).write([points(1)], [new])
    machine = tmp_path / "new/0/machine.json"
    machine.write_text(machine.read_text().replace("cc 1", "cc 2"))
    assert sides.status(SKIP) == status


def test_an_internal_error_is_no_verdict(sides, monkeypatch):
    sides.write([points(1)], [points(1)])
    monkeypatch.setattr("analysis.gate.verdicts.holm", lambda _: 1 / 0)
    assert sides.status() == 2
    [message] = sides.text.splitlines()
    assert "internal error" in message
    assert "ZeroDivisionError" in message
