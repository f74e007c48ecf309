"""`compare` on real records that are given known times, and tools/perf-check on real runs."""

import json
import shutil
import subprocess
from xml.etree import ElementTree

import pytest
from program import BUILD, ENVIRONMENT, PROGRAM, ROOT, fringebench, records_in, refusal

from analysis.command import main

STEADY = {"seconds": [1, 1.001, 0.999], "prepare_seconds": 1, "peak_bytes": 1e9}
STEADY |= {"prepare_repetitions": [], "first_pass_excesses": [0]}
SLOW = {"seconds": [1.5, 1.501, 1.499]}
HOSTILE = '<script>"&|[a](b)\x01\ud800\n@all'


class Gate:
    """Writes folders of two points, `a` and `b`, and compares them."""

    def __init__(self, study, home, capsys):
        self.study, self.home, self.capsys = study, home, capsys
        self.record = records_in(study.folder)[0] | STEADY
        self.write("base", {})
        self.write("new", {})

    def write(self, name, *changes):
        """Point `a` is written once for each change."""
        folder = shutil.copytree(self.study.folder, self.home / name, dirs_exist_ok=True)
        points = [*({"variant": "a"} | change for change in changes), {"variant": "b"}]
        lines = (json.dumps(self.record | point) + "\n" for point in points)
        (folder / "records.jsonl").write_text("".join(lines))

    def status(self, rules="", base="base", new="new", *flags):
        (self.home / "rules.toml").write_text(rules)
        paths = {"base": base, "new": new, "--thresholds": "rules.toml"}
        paths |= {"--markdown": "out.md", "--junit": "out.xml"}
        words = [f"{option}={self.home / name}" for option, name in paths.items()]
        status = main("analysis.compare", *words, *(f"--{flag}=true" for flag in flags))
        self.text = " ".join("".join(self.capsys.readouterr()).split())
        return status

    def junit(self):
        return ElementTree.parse(self.home / "out.xml").getroot()[0]


@pytest.fixture
def gate(study, tmp_path, capsys):
    return Gate(study, tmp_path, capsys)


@pytest.mark.parametrize(
    ("change", "status", "words"),
    [
        ({}, 0, "No regression: 6 passed"),
        # 1.5 * exp(1.972 * sqrt(2) * 3 %) is 1.631.
        (SLOW, 1, "regressed gridding a time 1.00 s 1.50 s 1.500 1.379 to 1.631"),
        ({"seconds": [0.5] * 3}, 0, "improved gridding a time"),
        ({"prepare_seconds": 3}, 1, "regressed gridding a prepare"),
        ({"prepare_repetitions": [1, 3, 1.01]}, 0, "No regression"),
        ({"prepare_seconds": 1.5, "first_pass_excesses": [0.5]}, 0, "No regression"),
        ({"prepare_seconds": 4, "first_pass_excesses": [3]}, 1, "regressed gridding a prepare"),
        (SLOW | {"disturbed": True}, 3, "other jobs disturbed 1 of 1 runs of NEW"),
        ({"threads_used": 2}, 1, "more threads than it is given"),
        ({"peak_bytes": 1.2e9}, 1, "regressed gridding a memory"),
        ({"peak_bytes": 1.08e9}, 0, "6 passed"),
        ({"peak_bytes": None}, 3, "NEW has no value"),
        ({"seconds": [1]}, 3, "too few repetitions"),
        ({"status": "wrong", "reason": "far off"}, 1, "wrong gridding a status - - - - far off"),
        ({"status": "failed", "reason": "crashed"}, 1, "failed gridding a"),
        ({"status": "skipped", "reason": "no GPU"}, 1, "skipped: no GPU"),
        ({"variant": "c"}, 1, "1 vanished, 1 not compared, 3 passed"),
        ({"input_checksum": "other"}, 1, "only with other inputs"),
    ],
)
def test_each_change_gets_its_verdict(gate, change, status, words):
    gate.write("new", change)
    assert gate.status() == status
    assert words in gate.text
    suite = gate.junit()
    assert int(suite.get("failures")) == len(suite.findall("*/failure")) == (status == 1)
    assert int(suite.get("errors")) == len(suite.findall("*/error"))
    assert bool(suite.findall("*/error")) == (status == 3)


def test_one_noisy_point_puts_the_times_of_steady_ones_in_doubt(gate):
    gate.write("new", {"seconds": [0.6, 1, 1.7]})
    assert gate.status() == 3
    assert "undecided gridding b time" in gate.text
    assert "passed gridding b memory" in gate.text
    assert "too noisy" in gate.text


def test_a_minority_that_was_broken_before_is_no_regression(gate):
    gate.write("base", {"status": "wrong"}, {"variant": "c"})
    gate.write("new", {}, {"variant": "c"})
    assert gate.status() == 0
    gate.write("new", {"status": "wrong"}, {"variant": "c"})
    assert gate.status() == 0
    assert "wrong on both sides" in gate.text


def test_nothing_to_compare_is_no_pass(gate):
    gate.record["status"] = "skipped"
    gate.write("base", {})
    assert gate.status() == 3
    assert gate.junit().get("errors") == "1"


def test_a_very_short_preparation_is_not_judged_by_its_ratio(gate):
    gate.write("base", {"prepare_seconds": 0})
    gate.write("new", {"prepare_seconds": 1e-3})
    assert gate.status() == 0
    gate.write("new", {"prepare_seconds": 0.1})
    assert gate.status() == 1


def test_a_new_parameter_does_not_part_the_points(gate):
    gate.write("new", SLOW | {"params": gate.record["params"] | {"unroll": 4}})
    assert gate.status() == 1
    assert "1 regressed, 5 passed" in gate.text
    assert "one side only: unroll" in gate.text


@pytest.mark.parametrize(
    ("rules", "status", "words"),
    [
        ('[[threshold]]\nvariant = "a"\ntime_percent = 60', 0, "6 passed"),
        ("[[threshold]]\nparams = { threads = 1 }\ntime_percent = 60", 0, "6 passed"),
        ("[[threshold]]\nparams = { threads = 2 }\ntime_percent = 60", 1, "matches no point"),
        ("[[threshold]]\ntime_percent = 60\n[[threshold]]\ntime_percent = 7", 1, "of 7 %"),
        ('\ufeff[[accept]]\r\ntime_percent = 50\r\nreason = "exact now"\r\n', 0, "exact now"),
        ('[[accept]]\ntime_percent = 10\nreason = "r"', 1, "beyond what was accepted"),
        ('[[accept]]\nmemory_percent = 50\nreason = "r"', 1, "1 regressed"),
        ('[[accept]]\ntime_percent = 50\nreason = "r"\nbase = "xyz"', 1, "another base commit"),
        ("[noise]\ntime_percent = 30", 3, "too noisy"),
        ("[[accept]]\ntime_percent = 50", 2, "[[accept]] 1: needs a 'reason'"),
        ("[[threshold]]\ntime = 5", 2, "unknown key 'time'"),
        ("[[threshold]]\ntime_percent = nan", 2, "'time_percent' must be a number"),
        ("[[threshold]]\ntime_percent = 0", 2, "above 0"),
        ('[[threshold]]\nvariant = "a"', 2, "changes nothing"),
        ("[threshold]\ntime_percent = 5", 2, "as [[threshold]]"),
        ("[[", 2, "not valid TOML"),
    ],
)
def test_the_file_of_thresholds(gate, rules, status, words):
    gate.write("new", SLOW)
    assert gate.status(rules) == status
    assert words in gate.text


def test_a_removal_can_be_accepted_but_a_wrong_answer_cannot(gate):
    rules = '[[accept]]\nvariant = "a"\nvanished = true\ntime_percent = 900\nreason = "retired"'
    gate.write("new")
    assert (gate.status(), gate.status(rules)) == (1, 0)
    gate.write("new", {"status": "wrong"})
    assert gate.status(rules) == 1


def test_different_machines_are_named(gate):
    gate.write("new", SLOW)
    machine = json.loads((gate.home / "new/machine.json").read_text())
    machine["hardware"]["cpu"] = "Abacus"
    (gate.home / "new/machine.json").write_text(json.dumps(machine))
    for flags, status in (([], 3), (["any-machine"], 1)):
        assert gate.status("", "base", "new", *flags) == status
        assert "different machines. Processor:" in gate.text
        assert "Abacus in NEW" in gate.text


def test_only_rounds_with_one_mark_are_paired(gate):
    for load in range(1, 6):
        gate.write(f"before/{load}", {"seconds": [load]})
        gate.write(f"after/{load}", {"seconds": [1.1 * load]})
    (gate.home / "before/interleaved").write_text("one")
    for mark, status in (("another", 3), ("one", 1)):
        (gate.home / "after/interleaved").write_text(mark)
        assert gate.status(base="before", new="after") == status
    assert "1.100 1.100 to 1.100" in gate.text
    gate.write("after/3", {"status": "wrong"})
    assert gate.status(base="before", new="after") == 1
    assert "1 wrong" in gate.text


def test_users_text_stays_text(gate):
    gate.write("new", {"variant": HOSTILE, "status": "failed", "reason": HOSTILE})
    assert gate.status() == 1
    assert '<script>"&|[a](b)   @all' in gate.junit().findall("*/failure")[-1].get("message")
    markdown = (gate.home / "out.md").read_text()
    assert "<script" not in markdown
    assert "[a](b)" not in markdown
    rows = [line for line in markdown.splitlines() if line.startswith("|")]
    assert {row.replace("\\|", "").count("|") for row in rows} == {9}


def test_a_reason_that_looks_like_a_number_stays_as_it_is(gate):
    gate.write("new", {"status": "failed", "reason": "1.50e3"})
    assert gate.status() == 1
    assert "1.50e3" in gate.text
    assert "| 1.50e3 |" in (gate.home / "out.md").read_text()


def test_a_cut_off_or_newer_record_is_named_and_left_alone(gate):
    path = gate.home / "new/records.jsonl"
    whole = path.read_text()
    for text, status, words in [
        (whole[:-40], 1, "NEW, new: The last record was cut short"),
        (whole.replace('"schema": 1', '"schema": 2'), 2, "records.jsonl:1: has schema 2"),
    ]:
        path.write_text(text)
        assert gate.status() == status
        assert words in gate.text
        assert path.read_text() == text


def test_the_command(gate):
    base, new = gate.home / "base", gate.home / "new"
    assert "No regression" in fringebench("compare", base, new).stdout
    gate.write("new", SLOW)
    fringebench("compare", base, new, "--markdown", gate.home / "pull.md", status=1)
    assert "| regressed | gridding a | time |" in (gate.home / "pull.md").read_text()
    assert "needs --counts" in refusal("compare", base, new, "--update")
    assert "is missing" in refusal("compare", base, gate.home / "absent")
    assert "an input" in refusal("compare", base, new, "--junit", new / "records.jsonl")
    gate.write("new", {}, {})
    assert "twice" in refusal("compare", base, new)


def perf_check(*words, root=ROOT):
    words = [str(word) for word in (root / "tools/perf-check", *words)]
    env = ENVIRONMENT | {"BUILD": str(BUILD if root == ROOT else root / "build"), "CMAKE_FLAGS": ""}
    return subprocess.run(words, capture_output=True, text=True, env=env, timeout=300)


def test_perf_check_builds_a_revision_and_alternates(tmp_path, ceilings):
    """The revision's build yields a script that logs its calls and runs the real program."""
    root, log, out = tmp_path / "a project", tmp_path / "calls", tmp_path / "the rounds"
    (root / "tools").mkdir(parents=True)
    shutil.copy(ROOT / "tools/perf-check", root / "tools")
    (root / "logged").write_text(f'#!/bin/sh\necho "$0 $*" >>"{log}"\nexec "{PROGRAM}" "$@"\n')
    (root / "logged").chmod(0o755)
    (root / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.20)\nproject(p NONE)\nadd_custom_target(fringebench)\n"
        "configure_file(logged bin/fringebench COPYONLY)\n"
    )
    git = ["git", "-C", root, "-c", "user.name=A", "-c", "user.email=a@example.org"]
    for words in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "One"]):
        subprocess.run([*git, *words], check=True, capture_output=True)
    sweep, rules = tmp_path / "tiny.toml", tmp_path / "rules.toml"
    sweep.write_text('kernel = "psv"\nrepetitions = 1\n[params]\nsources = 2\nrows = 2\n')
    # So wide that no noise matters.
    rules.write_text(
        "[[threshold]]\ntime_percent = 1e60\nprepare_percent = 1e60\nmemory_percent = 1e60"
    )
    options = ["--rounds", 3, "--sweep", sweep, "--thresholds", rules, "--ceilings", ceilings]
    done = perf_check(*options, "--out", out, "HEAD", root / "logged", root=root)
    assert done.returncode == 0, done.stderr
    assert "measured over 3 interleaved rounds" in done.stdout
    calls = [line for line in log.read_text().splitlines() if " sweep /" in line]
    assert "".join("n" if "/logged " in call else "b" for call in calls) == "bnnbbn"
    assert ElementTree.parse(out / "junit.xml").getroot()[0].get("tests") == "3"
    assert "not empty" in perf_check(*options, "--out", out, "HEAD", PROGRAM, root=root).stderr


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "name BASE"),
        (["--rounds", "2", PROGRAM], "from 3 to 999"),
        (["no-such-revision", PROGRAM], "neither a program, a plug-in nor a revision"),
        (["--sweep", "absent.toml", PROGRAM], "is missing"),
    ],
)
def test_perf_check_refuses_bad_usage(words, message):
    done = perf_check(*words)
    assert done.returncode == 2
    assert message in done.stderr


def test_the_projects_own_sweeps_and_thresholds_are_valid(gate):
    assert gate.status((ROOT / ".ci/thresholds.toml").read_text()) == 0
    for sweep in (ROOT / ".ci/perf-check").iterdir():
        assert fringebench("sweep", sweep, "--dry-run").stdout.startswith(sweep.stem)


def test_the_first_pass_counts_as_preparation_only_if_both_sides_have_it(gate):
    gate.write("new", {"prepare_seconds": 3, "first_pass_excesses": [2]})
    assert gate.status() == 1
    gate.write("base", {"first_pass_excesses": []})
    assert gate.status() == 0


def test_an_ascii_locale_can_print_every_unit(gate):
    gate.write("new", {"seconds": [2e-6] * 3})
    env = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    assert (
        "2.00 µs" in fringebench("compare", gate.home / "base", gate.home / "new", env=env).stdout
    )
