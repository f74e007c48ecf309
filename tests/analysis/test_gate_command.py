"""`gate` and provenance, on a scratch repository whose variant sleeps for a chosen time."""

import json
import os
import shutil
import subprocess

import pytest
import yaml
from program import (
    BUILD,
    ENVIRONMENT,
    PROGRAM,
    ROOT,
    fringebench,
    is_sanitized,
    records_in,
    refusal,
)

WORKFLOW = ROOT / "examples/gate/performance.yml"
SOURCE = """
#include <unistd.h>
#include "fringe/xengine.hpp"
template <class T> struct Mine : fringe::XEngine<T> {
  void prepare(const fringe::XShape&, const fringe::Settings&) override {}
  void run(std::span<const T> x, std::span<T> v) override {
    v[0] = x[0] * x[0] + x[1] * x[1];
    v[1] = 0;
    usleep(1000 * MILLISECONDS);
  }
};
FRINGE_REGISTER(r) { r.add(fringe::xengine_variant<Mine, double>({.name = "mine"})); }
"""
SCRIPT = """
import time
from fringebench.variants import xengine
@xengine("mine", "Mine")
class Mine:
    def prepare(self, shape, settings): pass
    def run(self, x, v):
        v.flat = (x**2).sum(), 0
        time.sleep(MILLISECONDS / 1000)
"""
SWEEP = 'kernel = "xengine"\nvariants = ["mine"]\nrepetitions = 3\n'
SWEEP += "[params]\nstreams = 1\nchannels = 1\nspectra = 1\n"
# Only a change that no noise can make counts.
RULES = "[[threshold]]\ntime_percent = 150\nprepare_percent = 1e60\nmemory_percent = 1e60"


def git(repository, *words):
    command = ["git", "-C", repository, "-c", "user.name=A", "-c", "user.email=a@example.org"]
    return subprocess.check_output([*command, *words], text=True).strip()


@pytest.fixture
def repository(tmp_path):
    """Its third commit takes ten times as long."""
    home = tmp_path / "a repository"
    git(tmp_path, "init", "--quiet", home)
    (home / "performance.toml").write_text(SWEEP)
    (home / "rules.toml").write_text(RULES)
    for number, milliseconds in enumerate(("10", "10", "100")):
        for name, text in (("mine.cpp", SOURCE), ("mine.py", SCRIPT)):
            (home / name).write_text(text.replace("MILLISECONDS", milliseconds))
        git(home, "add", ".")
        git(home, "commit", "--no-gpg-sign", "--allow-empty", "-m", str(number))
    return home


@pytest.fixture
def briefly(ceilings):
    return ["--thresholds", "rules.toml", "--ceilings", ceilings, "--", "--ignore-load"]


@pytest.mark.skipif(is_sanitized(), reason="it starts Python in the program")
def test_revisions_are_gated_and_their_history_names_the_slow_one(repository, briefly):
    words = ["--artifact=mine.py", "--sweep=performance.toml", "--out=runs/1", "--rounds=3"]
    fringebench("gate", "HEAD~1", "HEAD", *words, *briefly, cwd=repository, status=1)
    assert git(repository, "status", "--porcelain") == "?? runs/"
    words = ["runs", "--thresholds=rules.toml", "--out=history"]
    fringebench("history", *words, cwd=repository, status=1)
    (series,) = json.loads((repository / "history/history.json").read_text())["history"]
    assert [step["after"] for step in series["steps"]] == [git(repository, "rev-parse", "HEAD")]
    assert len(series["commits"]) == 2


def test_the_workflows_own_steps_catch_the_slow_commit(repository, briefly, tmp_path):
    workflow = yaml.safe_load(WORKFLOW.read_text())
    shim, summary = tmp_path / "fringebench", tmp_path / "summary.md"
    shim.write_text(f'#!/bin/sh\nexec "{PROGRAM}" "$@" --rounds 4 {" ".join(map(str, briefly))}\n')
    shim.chmod(0o755)
    env = ENVIRONMENT | workflow["env"] | {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    env |= {"BASE": git(repository, "rev-parse", "HEAD~1"), "GITHUB_STEP_SUMMARY": str(summary)}
    git(repository, "checkout", "--quiet", "--detach")
    _install, *steps = (step["run"] for step in workflow["jobs"]["gate"]["steps"] if "run" in step)
    statuses = [subprocess.run(["sh", "-ec", s], cwd=repository, env=env).returncode for s in steps]
    assert statuses == [1, 0]
    assert "1 regressed" in summary.read_text()
    (record,) = records_in(repository / "performance/new/001-performance")
    assert record["provenance"]["commit"] == git(repository, "rev-parse", "HEAD")
    assert "-O3" in record["provenance"]["flags"]
    if records_in(repository / "performance/new/budgets/1")[0]["tables"]["budget_loops"]["rows"]:
        assert "is waiting for files or processes" in summary.read_text()


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not installed")
def test_the_workflow_passes_actionlint():
    subprocess.run(["actionlint", WORKFLOW], check=True)


def test_a_plug_in_is_credited_to_its_checkout_only_while_that_stands_for_it(repository, quickly):
    def provenance(*words):
        shutil.rmtree(repository / "out", ignore_errors=True)
        words += ("--plugin=mine.so", "--out=out", *quickly)
        fringebench("sweep", "performance.toml", *words, cwd=repository)
        (record,) = records_in(repository / "out")
        assert record["started"].endswith("Z")
        return record["provenance"]

    flags = ["-std=c++20", "-shared", "-fPIC", f"-I{BUILD / 'include'}"]
    subprocess.run(["g++", *flags, "mine.cpp", "-o", "mine.so"], cwd=repository, check=True)
    found = provenance()
    assert found["commit"], found["reason"]
    assert (found["commit"], found["ancestors"]) == (git(repository, "rev-parse", "HEAD"), 3)
    assert (found["plugin"], found["has_changes"], found["flags"]) == ("mine.so", False, None)
    assert "GCC" in found["compiler"]
    assert "-frecord-gcc-switches" in found["reason"]
    (repository / "rules.toml").write_text("")
    assert provenance()["has_changes"]
    git(repository, "checkout", "--quiet", "HEAD~1", "--", "mine.cpp")
    stale = provenance()
    assert stale["commit"] is None
    assert "mine.cpp is newer" in stale["reason"]
    stated = provenance("--label=commit=v1", "--label=flags=-O0", "--label=site=A=B")
    assert (stated["commit"], stated["flags"], stated["labels"]) == ("v1", "-O0", {"site": "A=B"})


def test_the_gate_adds_rounds_until_its_time_is_up(tmp_path, ceilings):
    (tmp_path / "s.toml").write_text('kernel = "psv"\nrepetitions = 1\n[params]\nrows = 2\n')
    words = ["--sweep=s.toml", "--out=out", "--time-limit=0.01", "--ceilings", ceilings]
    fringebench("gate", PROGRAM, PROGRAM, *words, cwd=tmp_path, status=(0, 1, 3))
    assert len(list(tmp_path.glob("out/*/*/records.jsonl"))) == 6


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["HEAD", "HEAD"], "give the --artifact"),
        (["HEAD", "nowhere", "--artifact=mine.py"], "neither a program"),
        (["HEAD", "HEAD", "--artifact=mine.so"], "has no program or plug-in mine.so"),
        (["mine.py", "mine.py", "--update"], "--update needs --counts"),
        (["mine.py", "mine.py", "--time-limit=0"], "positive"),
    ],
)
def test_the_gate_refuses_bad_usage(repository, words, message):
    words = ["gate", *words, "--sweep=performance.toml", "--out=out"]
    assert message in refusal(*words, cwd=repository)
    assert not (repository / "out").exists()


def test_a_label_without_a_value_is_refused(tmp_path):
    assert "NAME=VALUE" in refusal("run", "psv", "--label", "commit", "--out", tmp_path)
