"""`report`, on real records and on edited ones."""

import csv
import json
import re
import shutil
import sys
from xml.etree import ElementTree

import pytest
from made_up import Page, report, report_status, store
from program import fringebench, records_in, refusal

HOSTILE = '<script>alert(1)</script>"&$\\x$|[a](b)'
FORMULA = '=HYPERLINK("x")\x01'


@pytest.fixture
def folder(study, tmp_path):
    """Without its data, whose pictures are slow to make."""
    sweep = shutil.copytree(study.folder, tmp_path / "results") / "sweep.toml"
    sweep.write_text(re.sub(r"(?m)^data = .*", "", sweep.read_text()))
    return sweep.parent


def test_the_page_is_whole_and_self_contained(study, tmp_path):
    # A module in the user's folder must not be imported.
    (tmp_path / "jinja2.py").write_text("raise SystemExit(5)")
    assert "index.html" in fringebench("report", study.folder, "--out", ".", cwd=tmp_path).stdout
    page = Page(tmp_path)
    assert "Which is faster?" in page.text
    assert page.plots().keys() >= {
        *(f"Roofline in {precision} on 1 thread" for precision in ("f64", "f32")),
        "Speed against method",
        "Speed of each variant",
        "The uv coverage, with its mirror image",
        "The dirty image of the whole field, with uniform weighting",
    }
    assert sum(row[0].startswith("reference") for row in page.rows if len(row) == 12) == 4
    assert "Kernels never run" in page.text
    anchors = {f"#{attributes.get('id')}" for _, attributes in page.elements}
    for tag, attributes in page.elements:
        assert tag not in ("link", "iframe")
        assert attributes.get("src", "data:").startswith("data:")
        assert attributes.get("href", "#findings") in anchors
    linked = re.findall(r"\]\((plots/.*)\)", (tmp_path / "study.md").read_text())
    assert sorted(tmp_path / path for path in linked) == sorted((tmp_path / "plots").iterdir())


def test_the_ranking_is_worked_out_from_the_records(folder):
    work = {"executed_flops": 8e9, "ceiling_flops_per_second": 16e9}
    base = records_in(folder)[0] | work
    store(
        folder,
        [
            base | {"seconds": [4, 4, 4], "prepare_seconds": 1},
            base | {"variant": "slow", "seconds": [8, 8, 8], "prepare_seconds": 1},
            base | {"variant": "fast", "seconds": [1.5, 1, 0.9], "prepare_seconds": 11},
        ],
    )
    fast, reference, slow = (row for row in report(folder).rows if len(row) == 11)
    assert [fast[0], reference[0], slow[0]] == ["fast", "reference", "slow"]
    figures = [float(re.match(r"[\d.]+", fast[column])[0]) for column in range(1, 9)]
    assert figures == [1, 60, 11, 12, 8, 50, 4, 4]
    assert slow[8] == "never"


@pytest.mark.parametrize("status", ["wrong", "failed", "skipped"])
def test_a_point_without_a_right_answer_is_listed_and_not_ranked(folder, status):
    store(folder, [records_in(folder)[0] | {"status": status, "reason": "a reason"}])
    page = report(folder)
    assert f"{status}: reference: a reason" in page.text
    assert "flop/s" not in "".join(cell for row in page.rows if len(row) > 2 for cell in row)
    assert page.plots() == {}


def test_doubtful_numbers_are_flagged(folder, capsys):
    first, second, *_ = records_in(folder)
    store(folder, [first | {"ceiling_flops_per_second": 1e3}])
    with (folder / "records.jsonl").open("a") as file:
        file.write(json.dumps(second)[:50])
    stored = (folder / "records.jsonl").read_bytes()
    opening = report(folder).between("Kernel performance study", "What to use")
    assert "above the ceiling" in opening
    assert "cut short" in opening
    assert "cut short" in capsys.readouterr().err
    assert (folder / "records.jsonl").read_bytes() == stored


def test_users_text_stays_text(folder):
    base = records_in(folder)[0] | {"variant": HOSTILE, "kernel": HOSTILE, "warnings": [HOSTILE]}
    records = [base | {"params": base["params"] | {f"../{HOSTILE}": v}} for v in (HOSTILE, FORMULA)]
    store(folder, [*records, base | {"status": "failed", "reason": HOSTILE}])
    (folder / "sweep.toml").write_text(f"question = {json.dumps(HOSTILE)}")
    page = report(folder)
    assert page.scripts == 1
    assert f"failed: {HOSTILE}: {HOSTILE}" in page.text
    assert "Speed of each setting" in page.plots()
    for plot in page.plots().values():
        assert not any(e.tag.endswith("script") for e in ElementTree.fromstring(plot).iter())
    markdown = (folder / "report/study.md").read_text()
    assert "<script" not in markdown
    # Within a line of HTML, Markdown's marks mean nothing.
    assert "[a](b)" not in re.sub(r"(?m)^<details><summary>.*", "", markdown)
    assert len(list(folder.rglob("*.svg"))) == len(list(folder.glob("report/plots/*.svg"))) > 2
    with (folder / "report/records.csv").open(newline="") as file:
        cells = [row[f"params.../{HOSTILE}"] for row in csv.DictReader(file)]
    assert cells == [HOSTILE, f"'{FORMULA}", ""]


@pytest.mark.parametrize(
    ("encoding", "newline"), [("utf-8", "\r"), ("utf-16-le", "\r\n"), ("utf-16-be", "\n")]
)
def test_a_folder_that_an_editor_saved_reads_the_same(folder, encoding, newline):
    store(folder, records_in(folder)[:1])
    expected = report(folder).text
    for path in folder.glob("*.*"):
        path.write_text(f"\ufeff{path.read_text()}\n", encoding=encoding, newline=newline)
    assert report(folder).text == expected


@pytest.mark.parametrize(
    ("name", "contents", "message"),
    [
        ("records.jsonl", "", "holds no records"),
        ("records.jsonl", "\n{\n", ":2: not valid JSON"),
        ("records.jsonl", "[]\n", ":1: expected a JSON object"),
        ("records.jsonl", {"schema": 2}, "has schema 2"),
        ("records.jsonl", {"status": "fine"}, "unknown status 'fine'"),
        ("records.jsonl", {"seconds": [0]}, "positive times"),
        ("records.jsonl", {"seconds": [float("nan")]}, "'seconds' must be numbers"),
        ("records.jsonl", {"params": {}}, "'precision' must be text"),
        ("records.jsonl", {"traits": {"is_snapshot": "yes"}}, "must be true or false"),
        ("machine.json", "{}", "'schema'"),
        ("machine.json", '{"schema": 1}', "must be"),
        ("sweep.toml", "question", "not valid TOML"),
    ],
)
def test_a_damaged_folder_is_refused(folder, capsys, name, contents, message):
    if isinstance(contents, dict):
        store(folder, [records_in(folder)[0] | contents])
    else:
        (folder / name).write_text(contents)
    assert report_status(folder, folder / "report") == 2
    refused = capsys.readouterr().err
    assert str(folder / name) in refused
    assert message in refused
    assert not (folder / "report").exists()


def test_the_command_says_what_is_missing(tmp_path):
    words = ["report", tmp_path, "--out", tmp_path / "out"]
    assert "records.jsonl: is missing" in refusal(*words)
    assert "/bin/false does not run" in refusal(*words, env={"FRINGEBENCH_PYTHON": "/bin/false"})
    bare = tmp_path / "bare-python"
    bare.write_text(f'#!/bin/sh\nexec "{sys.executable}" -S -E "$@"\n')
    bare.chmod(0o755)
    (tmp_path / "tabulate.py").touch()
    message = refusal("explain", ".", env={"FRINGEBENCH_PYTHON": str(bare)}, cwd=tmp_path)
    assert "bare-python lacks tabulate, webencodings;" in message


def test_points_on_a_gpu_stand_under_its_own_roofs(folder):
    machine = json.loads((folder / "machine.json").read_text())
    rates = {"memory": 3e12, "upload": 55e9}
    machine["gpu"] = {"name": "Made-up GPU", "details": "", "bytes_per_second": rates}
    (folder / "machine.json").write_text(json.dumps(machine))
    records = [r for r in records_in(folder) if r["params"]["precision"] == "f64"]
    records[0] |= {"variant": "cuda-x", "device": "Made-up GPU", "ceiling_flops_per_second": 3e13}
    store(folder, records)
    plots = report(folder).plots()
    on_gpu = plots["Roofline in f64 on the Made-up GPU"]
    assert b"device memory 3,000 GB/s" in on_gpu
    assert b"cuda-x" in on_gpu
    assert b"cuda-x" not in plots["Roofline in f64 on 1 thread"]
