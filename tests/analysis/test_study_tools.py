"""`study`, and the script behind `make publish-study`."""

import re
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from program import ENVIRONMENT, PROGRAM, ROOT, fringebench, listing, plugin, records_in, refusal

TINY = 'kernel = "psv"\n[params]\nsources = 2\nrows = 2\n'
ON_DATA = 'kernel = "gridding"\n'


def tool(name, *words, status=0):
    command = [sys.executable, "-B", ROOT / "tools" / name, *words]
    done = subprocess.run(command, capture_output=True, text=True, env=ENVIRONMENT)
    assert done.returncode == status, done.stderr


def study_of(home, sweeps, *words, measured=(), repetitions=1, status=0):
    """Leaves out the kernels that have no sweep, but for those in `measured`."""
    for name, text in sweeps.items():
        (home / f"{name}.toml").write_text(text, "utf-16")
    skipped = [f"--skip={k['name']}" for k in listing()["kernels"] if k["name"] not in measured]
    words = ["--sweeps", home, "--out", home / "out", *skipped, *words]
    return fringebench(
        "study", *words, "--", f"--repetitions={repetitions}", "--ignore-load", status=status
    )


@pytest.fixture
def out(tmp_path, ceilings):
    (tmp_path / "out").mkdir()
    return Path(shutil.copy(ceilings, tmp_path / "out/machine.json")).parent


def test_a_study_follows_keys_and_old_comments_and_goes_on_after_a_failure(tmp_path, out):
    sweeps = {
        "bad": TINY + "knob = 1",
        "broken": "[[",
        "commented": "# Run with --data DIR, and --counters none.\n" + ON_DATA,
        "keyed": ON_DATA + '[study]\nsnapshot = true\ncounters = "none"',
        "long": TINY,
        "plain": TINY,
    }
    done = study_of(tmp_path, sweeps, "--stations=4", "--skip=lo*", status=1)
    for name, is_chosen in (("commented", True), ("keyed", True), ("plain", False)):
        assert (str(out / "data") in (out / name / "sweep.toml").read_text()) == is_chosen
        assert ("cpu_seconds" not in records_in(out / name)[0]["counters"]) == is_chosen
    [notice] = (line for line in done.stderr.splitlines() if "[study]" in line)
    assert "commented.toml" in notice
    assert 'snapshot = true and counters = "none"' in notice
    bad, broken, long, *_ = (out / "not-run.txt").read_text().splitlines()
    assert re.match("bad stopped: .*knob", bad)
    assert re.match("broken stopped: .*not valid TOML", broken)
    assert long == "long was left out on request"
    assert long in (out / "report/study.md").read_text()


def test_a_study_covers_kernels_without_a_sweep_and_keeps_what_it_has(tmp_path, out):
    def measure():
        words = ["--plugin", plugin("beamformer"), "--skip=unwanted"]
        study_of(tmp_path, {"unwanted": TINY}, *words, measured=["xengine"])
        return {path.parent.name: records_in(path.parent) for path in out.glob("*/records.jsonl")}

    first = measure()
    assert first.keys() == {"xengine", "beamformer-plugins"}
    assert {len(record["seconds"]) for record in first["xengine"]} == {1}
    assert measure() == first


def test_sweeps_in_turns_visit_their_points_round_by_round(tmp_path, out):
    sweeps = {"bad": TINY + "knob = 1", "one": TINY, "two": TINY + "channels = [1, 2]"}
    done = study_of(tmp_path, sweeps, "--in-turns", repetitions=3, status=1)
    headings = [
        line for line in done.stdout.splitlines() if line.startswith("==") and "took" not in line
    ]
    rounds = [f"== round {n}, of {count} sweeps" for n, count in ((1, 3), (2, 2), (3, 2))]
    assert headings == [rounds[0], "== bad", *rounds[1:], "== one", "== two"]
    assert [len(record["prepare_repetitions"]) for record in records_in(out / "two")] == [3, 3]
    assert re.search("bad stopped: .*knob", (out / "not-run.txt").read_text())


def test_a_sweep_whose_study_has_ended_refuses_to_go_on(tmp_path, ceilings):
    ours, theirs = socket.socketpair()
    ours.close()
    (tmp_path / "s.toml").write_text(TINY)
    words = ["sweep", tmp_path / "s.toml", "--ceilings", ceilings, "--out", tmp_path / "out"]
    with theirs:
        env = {"FRINGEBENCH_TURNS": str(theirs.fileno())}
        done = fringebench(*words, status=2, env=env, pass_fds=[theirs.fileno()])
    assert done.stderr.splitlines()[-1].startswith("fringebench: the study that started")


def test_a_study_needs_sweeps(tmp_path):
    assert "holds no sweep files" in refusal("study", "--sweeps", tmp_path, "--out", tmp_path)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("study = true", ":2: study must be a table"),
        ("[study]\nsnapshop = true", ":3: unknown key 'snapshop'; did you mean 'snapshot'?"),
        ('[study]\nsnapshot = "yes"', ":3: snapshot must be true or false"),
        ('[study]\ncounters = ["auto"]', ":3: counters must be text"),
        ('[study]\ncounters = "auto,calgrind"', ":3: unknown source of counters 'calgrind'"),
    ],
)
def test_a_bad_study_table_is_refused(tmp_path, text, message):
    (tmp_path / "s.toml").write_text(ON_DATA + text)
    assert message in refusal("sweep", tmp_path / "s.toml", "--dry-run")


def test_a_published_study_keeps_its_times_and_the_users_notes(study, tmp_path):
    source, results = tmp_path / "study/only", tmp_path / "results"
    source.mkdir(parents=True)
    records = records_in(study.folder)
    for name in ("machine.json", "sweep.toml"):
        text = (study.folder / name).read_text()
        (source / name).write_text(
            re.sub(r"(?m)^data = .*", f"data = '{source.parent}/data'", text)
        )
    lines = (study.folder / "records.jsonl").read_text().splitlines(keepends=True)
    (source / "records.jsonl").write_text("".join(lines[:2]))
    (results / "stale").mkdir(parents=True)
    (results / "stale/sweep.toml").touch()
    (results / "observations.md").write_text("My own words.")
    tool("publish_study.py", source.parent, "--root", tmp_path, "--program", PROGRAM)
    assert sorted(path.name for path in results.iterdir()) == ["observations.md", "only"]
    assert [r["seconds"] for r in records_in(results / "only")] == [
        r["seconds"] for r in records[:2]
    ]
    assert "data = '../data'" in (results / "only/sweep.toml").read_text()
    text = (tmp_path / "docs/study.md").read_text()
    assert "My own words." in text
    linked = [tmp_path / "docs" / path for path in re.findall(r"\]\((study/.*)\)", text)]
    assert sorted(linked) == sorted((tmp_path / "docs/study").iterdir()) != []


def test_rewriting_the_document_keeps_the_pictures_of_the_data(tmp_path):
    [picture] = ROOT.glob("results/*/uv-coverage.png")
    kept = shutil.copytree(picture.parent, tmp_path / "results" / picture.parent.name)
    tool("publish_study.py", kept.parent, "--root", tmp_path, "--program", PROGRAM)
    for name in ("uv-coverage.png", "dirty-image.png"):
        assert (kept / name).read_bytes() == picture.with_name(name).read_bytes()
    assert len((tmp_path / "docs/study.md").read_text().split()) <= 2500
