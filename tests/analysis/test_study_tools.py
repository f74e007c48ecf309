"""The scripts behind `make study`, `make full-study` and `make publish-study`."""

import re
import shutil
import subprocess
import sys

from program import ENVIRONMENT, PROGRAM, ROOT, records_in

# A program that knows two kernels, and logs what it is asked.
STAND_IN = """#!/bin/sh
echo "$@" >>"$0.log"
case "$1 $2" in
  list*) echo '{"kernels": [{"name": "old"},
    {"name": "new", "default": "v", "variants": [{"name": "v", "precisions": ["f32"]}]}]}' ;;
  generate*) mkdir "$4" && touch "$4/akern.h5" ;;
  sweep*bad.toml) echo "fringebench: no such knob" >&2; exit 2 ;;
esac
"""


def tool(name, *words, status=0):
    command = [sys.executable, "-B", ROOT / "tools" / name, *words]
    done = subprocess.run(command, capture_output=True, text=True, env=ENVIRONMENT)
    assert done.returncode == status, done.stderr


def test_a_study_goes_on_after_a_failure_and_covers_every_kernel(tmp_path):
    program, out = tmp_path / "program", tmp_path / "out"
    program.write_text(STAND_IN)
    program.chmod(0o755)
    needs = "# Run with --data DIR and --counters auto,callgrind.\n"
    for name, head in (("bad", ""), ("good", needs), ("long", "")):
        (tmp_path / f"{name}.toml").write_text(f'{head}kernel = "old"')
    words = [tmp_path, "--program", program, "--out", out, "--skip", "l*", "--", "--timeout=9"]
    for _ in range(2):
        tool("study.py", *words, status=1)
    calls = (tmp_path / "program.log").read_text().splitlines()
    first = ["machine", "sweep", "generate", "sweep", "list", "run", "report"]
    assert [call.split()[0] for call in calls] == [
        *first,
        "sweep",
        "sweep",
        "list",
        "run",
        "report",
    ]
    assert f"good.toml --data {out}/data --counters auto,callgrind --ceilings" in calls[3]
    assert calls[5].startswith("run new")
    assert calls[5].endswith("--timeout=9")
    assert (out / "not-run.txt").read_text().splitlines() == [
        "bad stopped: no such knob",
        "long was left out on request",
    ]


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
    kept = shutil.copytree(ROOT / "results/variants", tmp_path / "results/variants")
    tool("publish_study.py", kept.parent, "--root", tmp_path, "--program", PROGRAM)
    for name in ("uv-coverage.png", "dirty-image.png"):
        assert (tmp_path / "docs/study" / name).read_bytes() == (kept / name).read_bytes()
