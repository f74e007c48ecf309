"""`history`, and reports on several commits, from records with chosen times."""

import csv
import json
import math
import random

import pytest
from made_up import Page, record, report, results
from program import fringebench, refusal

from analysis.command import main
from analysis.history.steps import noise_of, segments_of


def commit(number):
    return f"{number:x}".zfill(2) * 20


def of_commit(number, seconds, **own):
    provenance = {
        "plugin": "mine.so",
        "commit": commit(number),
        "ancestors": number,
        "compiler": "cc 2",
    }
    # The later a commit, the earlier it was measured.
    fields = {"provenance": provenance | own, "started": f"2026-01-{30 - number:02}T00:00:00Z"}
    return record("mine", seconds, fields=fields)


def history(home, times, status=0):
    for number, seconds in enumerate(times, start=1):
        results(home / "runs" / str(number), [of_commit(number, seconds)])
    return history_of(home, status)


def history_of(home, status=0):
    words = (f"results={home / 'runs'}", f"--out={home / 'out'}")
    assert main("analysis.history.command", *words) == status
    return json.loads((home / "out/history.json").read_text())["history"]


def steps_of(series):
    return [(s["before"], s["after"], round(s["ratio"], 1)) for s in series["steps"]]


def test_one_step_is_found_wherever_it_lies_and_noise_has_none():
    chance, wrong = random.Random(1), 0
    for _ in range(300):
        count = chance.randint(2, 40)
        place = chance.randint(1, count)
        levels = [math.log(1.25) * (n >= place) + chance.gauss(0, 0.02) for n in range(count)]
        starts = [segment[0] for segment in segments_of(levels, noise_of(levels, 0.03))]
        wrong += starts != [0, place][: 1 + (place < count)]
    assert wrong <= 3


def test_it_names_the_commits_round_a_step_in_the_order_of_their_ancestry(tmp_path, capsys):
    (series,) = history(tmp_path, [1, 1.01, 0.99, 1, 1.3, 1.31, 1.29, 0.9, 0.9, 0.91])
    assert steps_of(series) == [(commit(4), commit(5), 1.3), (commit(7), commit(8), 0.7)]
    assert "30 % more time from 05050505 on, after 04040404" in capsys.readouterr().out
    assert len(Page(tmp_path / "out").plots()) == 2
    assert history_of(tmp_path) == [series]


def test_a_regression_in_the_newest_commit_fails(tmp_path):
    assert history(tmp_path, [1, 1, 1, 1.25], status=1)[0]["newest_regressed"]


def test_a_lone_slow_run_is_no_step(tmp_path):
    (series,) = history(tmp_path, [1, 1, 1.4, 1, 1, 1])
    assert (series["steps"], series["outliers"]) == ([], ["03030303"])


def test_the_drift_between_gates_is_no_step(tmp_path):
    for gate, drift in enumerate((1, 1.4, 0.8, 1.3), start=1):
        for side, number in (("base", gate), ("new", gate + 1)):
            home = tmp_path / "runs" / str(gate) / side
            for name in "abc":
                results(home / name, [of_commit(number, drift * (1.2 if number > 2 else 1))])
            (home / "interleaved").write_text(str(gate))
    assert steps_of(history_of(tmp_path)[0]) == [(commit(2), commit(3), 1.2)]


def test_machines_are_kept_apart_and_text_stays_text(tmp_path):
    for number, cpu in ((1, "<b>Slow"), (2, "Fast")):
        results(tmp_path / "runs" / cpu, [of_commit(number, 3 - number, commit="<i>")], cpu=cpu)
    assert [series["steps"] for series in history_of(tmp_path)] == [[], []]
    assert "<b>Slow" in Page(tmp_path / "out").text


def test_it_refuses_an_empty_folder_and_a_users_page(tmp_path):
    assert "holds no records" in refusal("history", tmp_path, "--out", tmp_path / "out")
    results(tmp_path / "runs", [of_commit(1, 1)])
    (tmp_path / "index.html").write_text("<p>Mine</p>")
    assert "--force" in refusal("history", tmp_path / "runs", "--out", tmp_path)


def test_a_report_on_three_commits_says_so_and_credits_the_plug_in(tmp_path):
    for number, seconds in enumerate((1, 2, 2), start=1):
        results(tmp_path / str(9 - number), [of_commit(number, seconds)])
    page = report(tmp_path)
    assert "measured at 3 commits: 01010101, 02020202 and 03030303" in page.text
    assert "100 % more time from 02020202 on" in page.text
    assert "mine takes 2.00 s" in page.text
    assert "commit 03030303 of mine.so, built by cc 2" in page.text
    for name, length in (("records.csv", 40), ("summary.csv", 8)):
        with (tmp_path / "report" / name).open() as file:
            assert {row["commit"] for row in csv.DictReader(file)} == {
                commit(n)[:length] for n in (1, 2, 3)
            }


def test_the_short_table_has_plain_columns(tmp_path):
    results(tmp_path / "r", [record("=a", 2, rows=1), record("b", 4, rows=2)])
    first, second = csv.DictReader(fringebench("table", tmp_path / "r").stdout.splitlines())
    assert (first["variant"], first["rows"], first["total_seconds"]) == ("'=a", "1", "3.0")
    assert float(second["share_of_ceiling"]) == pytest.approx(0.125)
    assert len(first) < 25
