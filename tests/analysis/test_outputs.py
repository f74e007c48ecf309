"""Which files `report`, `compare` and `study` replace, and the limits of what they read."""

import json
import os
import shutil
import subprocess
import tomllib

import pytest
from made_up import record, report_status, results
from program import ROOT, fringebench, refusal

from analysis.command import main
from analysis.files import LimitError, parse_json, parse_toml
from analysis.output_kinds import PLOTS

RELEASED = ROOT / "tests/released/8bb8a02"
REMEDY = "; name another output, or replace it with --force"
DOTS = "# a comment\n" + "a." * 200_000 + "a = 1\n"
TOO_MANY = ":2: a key has more than the limit of 16 parts; remove its dots"


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def compare(folder, *words, base=None):
    return main("analysis.compare", f"base={base or folder}", f"new={folder}", *words)


@pytest.fixture
def folder(tmp_path):
    return results(tmp_path / "r", [record("a", 1)])


@pytest.fixture
def untimed(tmp_path):
    """Its report has no plots, and so is quick."""
    return results(tmp_path / "untimed", [record("a", [], fields={"status": "failed"})])


@pytest.mark.parametrize("name", ["index.html", "study.md", "records.csv", "benchmark.json"])
def test_a_report_replaces_only_a_report(untimed, tmp_path, capsys, name):
    out = tmp_path / "out"
    out.mkdir()
    (out / name).write_text("# Kernel performance study\n\nMine.\n")
    before = files_in(out)
    assert report_status(untimed, out) == 2
    assert f"{out / name}: exists and is not a report's" in capsys.readouterr().err
    assert files_in(out) == before
    assert report_status(untimed, out, "--force=true") == 0
    assert b"Mine" not in (out / name).read_bytes()


def test_a_report_replaces_one_with_other_numbers_but_not_a_users_plot(folder, tmp_path, capsys):
    out = tmp_path / "out"
    assert report_status(folder, out) == 0
    before = files_in(out)
    other = results(tmp_path / "other", [record("b", 2)])
    assert report_status(other, out) == 0
    assert all(path.read_bytes() != contents for path, contents in before.items())
    plot = next(out.glob("plots/*.svg"))
    plot.write_text('<svg xmlns="http://www.w3.org/2000/svg"/>')
    before = files_in(out)
    assert report_status(folder, out) == 2
    assert f"{plot}: exists and is not a report's plot{REMEDY}" in capsys.readouterr().err
    assert files_in(out) == before


def test_the_published_plots_are_recognised_and_another_picture_is_not(tmp_path):
    from matplotlib.figure import Figure

    assert {PLOTS[p.suffix].recognises(p) for p in (ROOT / "docs/study").iterdir()} == {True}
    for suffix, kind in PLOTS.items():
        Figure(figsize=(6.6, 4.2)).savefig(tmp_path / f"mine{suffix}", dpi=130)
        assert not kind.recognises(tmp_path / f"mine{suffix}")


@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_an_input_is_never_replaced(untimed, tmp_path, capsys, link):
    before = files_in(untimed)
    for name, source in (("records.csv", "records.jsonl"), ("study.md", "sweep.toml")):
        (out := tmp_path / "out").mkdir()
        link(untimed / source, out / name)
        assert report_status(untimed, out, "--force=true") == 2
        assert compare(tmp_path, f"--junit={out / name}", "--force=true", base=untimed) == 2
        assert capsys.readouterr().err.count(f"{out / name}: is an input") == 2
        shutil.rmtree(out)
    assert files_in(untimed) == before


@pytest.mark.parametrize(
    ("option", "other"), [("--junit", "--markdown"), ("--markdown", "--junit")]
)
def test_compare_replaces_only_its_own_kind(folder, untimed, tmp_path, capsys, option, other):
    path, second = tmp_path / "out", tmp_path / "second"
    path.touch()
    assert compare(untimed, f"{option}={path}") == 3
    assert compare(folder, f"{option}={path}") == 0
    written = path.read_bytes()
    assert compare(folder, f"{option}={second}", f"{other}={path}") == 2
    assert compare(folder, f"{option}={second}", f"{other}={second}", "--force=true") == 2
    assert not second.exists()
    path.chmod(0o444)
    assert compare(untimed, f"{option}={path}") == 2
    assert f"{path}: exists and is read-only{REMEDY}" in capsys.readouterr().err
    assert path.read_bytes() == written
    fringebench("compare", untimed, untimed, option, path, "--force", status=3)
    assert path.read_bytes() != written


def test_a_link_and_a_pipe_are_written_through(folder, tmp_path):
    (tmp_path / "link").symlink_to("summary.md")
    done = fringebench(
        "compare", folder, folder, "--markdown", tmp_path / "link", "--junit", "/dev/stdout"
    )
    assert "<testsuites>" in done.stdout
    assert "No regression" in (tmp_path / "summary.md").read_text()


def test_an_update_replaces_only_a_baseline(tmp_path):
    path, words = tmp_path / "base.json", ("--counts=true", "--update=true")
    for text, status in (("", 0), ((RELEASED / "baseline.json").read_text(), 0), ("[1]", 2)):
        path.write_text(text)
        assert compare(RELEASED / "psv", *words, base=path) == status
        assert (path.read_text() == text) == bool(status)
    assert compare(RELEASED / "psv", *words, "--force=true", base=path) == 0
    assert json.loads(path.read_text())["points"]


def test_only_what_a_dead_process_left_is_removed(folder, tmp_path):
    with subprocess.Popen(["true"]) as ended:
        pass
    names = [f".out.md.{ended.pid}.part", f".out.md.{os.getppid()}.part", ".out.md.mine.part"]
    for name in names:
        (tmp_path / name).write_text("half")
    assert compare(folder, f"--markdown={tmp_path}/out.md") == 0
    assert {path.name for path in tmp_path.glob(".*.part")} == set(names[1:])


@pytest.mark.parametrize("name", ["not-run.txt", "machine.json", "report/study.md"])
def test_a_study_refuses_before_it_measures(tmp_path, name):
    (tmp_path / "s.toml").write_text('kernel = "psv"')
    (tmp_path / "report").mkdir()
    (tmp_path / name).write_text("Mine.")
    before = files_in(tmp_path)
    message = refusal("study", "--sweeps", tmp_path, "--out", tmp_path)
    assert f"{tmp_path / name}: exists and is not" in message
    assert files_in(tmp_path) == before


def test_a_key_of_many_parts_is_refused_at_once(folder, untimed):
    path = untimed / "sweep.toml"
    path.write_text(DOTS)
    for words in (
        ("compare", folder, folder, "--thresholds", path),
        ("explain", untimed),
        ("study", "--sweeps", untimed, "--out", folder / "out"),
    ):
        assert f"{path}{TOO_MANY}" in refusal(*words)


@pytest.mark.parametrize("form", ["KEY = 1", "[KEY]", "[[KEY]]", "x = ['''a'''', {KEY = 1}]"])
@pytest.mark.parametrize("part", ["a", ' "a.\\"#" ', "'='"])
def test_every_form_of_key_has_the_limit(form, part):
    fitting, long = ("\n" + form.replace("KEY", ".".join([part] * n)) for n in (16, 17))
    assert parse_toml(fitting, "f") == tomllib.loads(fitting)
    with pytest.raises(LimitError, match=TOO_MANY):
        parse_toml(long, "f")


@pytest.mark.parametrize("form", ['"X"', "'X'", '"""\n"X\\"""X"""', "'''\n''X'''", "1 # X"])
def test_dots_and_brackets_in_text_do_not_count(form):
    text = f"a = {form.replace('X', '.[' * 100)}\nb = {[0.5] * 100}"
    assert parse_toml(text, "f") == tomllib.loads(text)


@pytest.mark.parametrize(("parse", "start"), [(parse_json, ""), (parse_toml, "a = ")])
def test_deep_nesting_is_refused(parse, start):
    assert parse(start + "[" * 64 + "]" * 64, "f")
    for depth in (65, 200_000):
        with pytest.raises(LimitError, match="limit of 64 levels"):
            parse(start + "[" * depth + "]" * depth, "f")
