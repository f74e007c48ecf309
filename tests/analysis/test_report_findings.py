"""What the report concludes from made-up records, of a kernel that the program does not have."""

import csv
import json
import random
import re
from itertools import pairwise
from xml.etree import ElementTree

import pytest
from made_up import Page, noisy, quantity, record, report, report_status, results
from program import ROOT

from analysis.folder import read_folder
from analysis.study import ranking
from analysis.study.axes import axes_of
from analysis.study.collection import chapters_of, hosts_of
from analysis.study.dependence import parts_of

TIMES = "\N{MULTIPLICATION SIGN}"


def chapter_of(*folders):
    [chapter] = chapters_of(hosts_of([read_folder(folder) for folder in folders]), {})
    return chapter


def observations(*folders):
    parts = [part for question in parts_of(chapter_of(*folders)) for part in question]
    return {o.subject: o for part in parts for o in part.observations}


NOTES = """\
Before any heading.

## Findings
Buy *this* machine. <script>alert(1)</script> ![picture](https://example.org/a.png)

## knitting
### Q2
It is the needles.

```
# Findings
```
## sizes
Larger is slower.
## A heading of my own
Kept too.
"""


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    """A study of two sweeps, with notes."""
    study = tmp_path_factory.mktemp("made-up")
    counters = {
        "compulsory_bytes": quantity(1e9, "B", "modelled"),
        "memory_traffic_bytes": quantity(18e9, "B", "simulated"),
        "wait_share": quantity(0.125, "1"),
        "energy": {"value": None, "unit": "J", "origin": "measured", "reason": "no meter"},
    }
    variants = [
        record("reference", 8, threads=2, size=1, fields={"threads_used": 1}),
        record("fast", [0.8, 1, 1.25], threads=2, size=1, fields={"counters": counters}),
        record("sloppy", 0.6, threads=2, size=1, fields={"tolerance": 0.1, "error": 0.01}),
        record("absent", [], threads=2, size=1, fields={"status": "skipped", "reason": "no loom"}),
    ]
    results(study / "variants", variants)
    sizes = [
        record("fast", 2 * n, inputs=n, size=n, fields={"executed_flops": 8e9 * n})
        for n in (2, 4, 8)
    ]
    results(study / "sizes", sizes, 'question = "Does size matter?"')
    results(study / "stopped", [])
    (study / "not-run.txt").write_text("huge stopped: out of wool\n")
    (study / "observations.md").write_text(NOTES)
    report(study)
    return study / "report"


def test_the_first_page_names_the_fastest_exact_variant(whole):
    page = Page(whole)
    assert [a["id"] for tag, a in page.elements if tag == "h2"][:4] == [
        *("use", "take", "findings", "contents")
    ]
    kernel, variant, speed, limit, share, gain = page.rows[1]
    assert (kernel, variant) == ("knitting", "fast, f64 on 2 threads")
    assert (speed, limit, share) == ("1.00 million items/s", "traffic with memory", "50 %")
    assert re.fullmatch(rf"at least [2-7]\S*{TIMES}", gain)  # Its passes scatter round 8.


def test_the_byline_says_who_ran_what_where_and_when(tmp_path):
    folder = results(tmp_path / "r", [record("v", 1, fields={"started": "2026-03-04T05:06:07Z"})])
    assert report_status(folder, tmp_path / "out", "--author=<i>Team</i>") == 0
    expected = "1 sweep of 1 kernel, run by <i>Team</i> on 4 March 2026, on Made-up CPU"
    assert expected in Page(tmp_path / "out").text


def test_a_point_tells_its_settings_and_a_cell_its_value(whole):
    elements = Page(whole).elements
    assert any("size=8" in attributes.get("data-tip", "") for _, attributes in elements)
    assert 1e6 in [float(a["data-value"]) for _, a in elements if "data-value" in a]


@pytest.mark.parametrize(("rival_s", "chosen"), [(0.98, "sorted-buckets"), (0.5, "rival")])
def test_the_default_stands_for_a_tie(tmp_path, rival_s, chosen):
    times = {"sorted-buckets": 10, "rival": 10 * rival_s}
    records = [record(name, seconds, kernel="gridding") for name, seconds in times.items()]
    assert report(results(tmp_path / "r", records)).rows[1][1].startswith(chosen)


def test_a_quick_kernel_does_not_win_with_a_slow_preparation(tmp_path):
    hasty = record("hasty", 1, kernel="gridding", fields={"prepare_seconds": 9})
    page = report(results(tmp_path / "r", [hasty, record("even", 3, kernel="gridding")]))
    assert page.rows[1][1:3] == ["even, f64 on 1 thread", "250 thousand visibilities/s"]
    assert "The extra time is preparation." in page.text


def test_the_gridders_chapter_rests_on_the_default_variant(tmp_path):
    plain = [record(name, 1, kernel="gridding") for name in ("reference", "sorted-buckets")]
    aw = [record(name, 1, "gridding", "aw") for name in ("reference", "aw-fft", "aw-cache")]
    page = report(results(tmp_path / "r", plain + aw))
    assert page.rows[1][1].startswith("sorted-buckets")


def test_each_question_has_a_plot_and_its_answer(whole):
    page = Page(whole)
    ends = [f"Q{number}." for number in range(1, 7)] + ["The data"]
    q1, q2, q3, q4, q5, q6 = answers = [page.between(*pair) for pair in pairwise(ends)]
    assert all("Figure" in answer for answer in answers)
    assert "50 % of the measured ceiling" in q1
    assert "18.0 GB/s (simulated)" in q2
    assert "loses 12 % of its threads' time, mostly to waiting" in q3
    assert "18.0 times the compulsory traffic" in q4
    assert f"fast is 4{TIMES}" in q5
    assert "16,000 flops for an item against 64,000, and the flop rates are within noise" in q5
    assert "commit 01234567, built by cc 1" in q5
    assert "sloppy is approximate, with an error of 0.01" in q6


def test_what_is_missing_is_listed(whole):
    gaps = Page(whole).between("Not explored, and", "Method")
    for text in ("precision=f64", "GPU", "no loom", "no meter", "out of wool", "stopped has no"):
        assert text in gaps


def test_notes_go_where_their_headings_say(whole):
    page = Page(whole)
    assert "Buy this machine. <script>" in page.between("Findings", "Contents")
    assert "It is the needles.\n# Findings" in page.between("Q2.", "Q3.")
    assert "Larger is slower." in page.between("Does size matter?", "Q6.")
    assert "Before any heading.\nA heading of my own\nKept too." in page.text
    assert page.scripts == 1
    assert not any(a.get("src", "").startswith("http") for _, a in page.elements)
    assert "Buy *this* machine." in (whole / "study.md").read_text()


def test_notes_are_never_overwritten(tmp_path, capsys):
    folder = results(tmp_path / "r", [record("a", [], fields={"status": "failed"})])
    notes = tmp_path / "study.md"
    notes.write_text("Mine.")
    assert report_status(folder, tmp_path, f"--notes={notes}") == 2
    assert "is an input" in capsys.readouterr().err
    assert notes.read_text() == "Mine."


def test_the_data_are_exported(whole):
    with (whole / "records.csv").open(newline="") as file:
        rows = {(row["folder"], row["variant"]): row for row in csv.DictReader(file)}
    fast = rows["variants", "fast"]
    assert (fast["seconds"], float(fast["share_of_ceiling"])) == ("0.8 1 1.25", 0.5)
    assert float(fast["counters.memory_traffic_bytes (B, simulated)"]) == 18e9
    assert rows["variants", "absent"]["median_seconds"] == ""
    runs = json.loads((whole / "benchmark.json").read_text())["benchmarks"]
    own = [run for run in runs if run["run_name"] == "variants/knitting/fast/manual_time"]
    assert [run["real_time"] for run in own if run["run_type"] == "iteration"] == [800, 1000, 1250]
    assert (own[-1]["aggregate_name"], own[-1]["real_time"]) == ("median", 1000)
    assert [run["error_message"] for run in runs if "error_occurred" in run] == ["skipped: no loom"]


@pytest.mark.parametrize(("step", "least", "most"), [(1, 0, 3), (1.5, 38, 40)])
def test_noise_is_no_finding_and_a_real_change_is(tmp_path, step, least, most):
    """Runs differ by 10 % and repetitions by 1 %, so only repeated points show the noise."""
    generator = random.Random(1)
    found = 0
    for trial in range(40):
        folders = []
        for name in ("a", "b", "c"):
            times = {n: noisy(generator, step**n, 0.1, 0.01) for n in range(5)}
            records = [record("v", seconds, inputs=n, size=n) for n, seconds in times.items()]
            folders.append(results(tmp_path / f"{name}{trial}", records))
        found += observations(*folders)["size"].size > 0
    assert least <= found <= most


def test_a_copied_folder_is_no_evidence_of_a_quiet_machine(tmp_path):
    records = [record("v", n, size=n) for n in range(1, 9)]
    noise = chapter_of(*(results(tmp_path / name, records) for name in "ab")).host.noise
    assert "too few" in noise.basis


def test_variants_within_noise_are_level_and_an_upset_is_named(tmp_path):
    times = {"a": (1, 4), "b": (1.03, 2), "c": (3, 8)}
    records = [record(v, t[n], inputs=n, size=n) for v, t in times.items() for n in (0, 1)]
    found = observations(results(tmp_path / "r", records))["variants"]
    assert "With size=0, a stands for a tie of 2 among 3" in found.claim
    assert "It ties with b." in found.detail
    assert f"with size=1, where b is 2{TIMES}" in found.detail


def test_a_variant_is_named_by_the_flags_that_are_not_its_defaults(tmp_path):
    records = [record("reference", 9, "xengine")]
    records += [record("tiled", s, "xengine", amx=True, vnni=s == 1) for s in (1, 3)]
    text = report(results(tmp_path / "r", records)).text
    assert "tiled is the fastest of 3" in text
    assert "by the factor given: tiled vnni=false (3.00)" in text


def test_data_that_stay_in_the_caches_have_no_share_of_reuse(tmp_path):
    counters = {"compulsory_bytes": quantity(1e9, "B", "modelled")}
    for name, traffic in (("cached", 300), ("streamed", 2e9)):
        counters["memory_traffic_bytes"] = quantity(traffic, "B", "simulated")
        page = report(results(tmp_path / name, [record("v", 1, fields={"counters": counters})]))
        assert any("cache reuse" in row for row in page.rows) == (name == "streamed")
        assert ("Most data stay in the caches" in page.text) == (name == "cached")


def test_a_ranking_has_no_empty_column(tmp_path):
    page = report(results(tmp_path / "r", [record("v", 1)]))
    assert "VariantKernel timeSpreadPreparationTotal timeRateOf ceiling\n" in page.text


def ranked_fixture():
    """The records of the file that the program's own ranking is tested on, and their rows."""
    lines = (ROOT / "tests/harness/ranking.txt").read_text().splitlines()
    records, rows = [], []
    for line in (line for line in lines if not line.startswith("#")):
        variant, prepare, *seconds, whole, tolerance, checked, marked, speed_up, repay = (
            line.split()
        )
        fields = {"prepare_seconds": float(prepare), "tolerance": float(tolerance)}
        fields |= {"error": 0, "checked_fraction": float(checked) / 100}
        if whole != "-":
            counters = {"whole_pass_seconds": quantity(float(whole), "s")}
            fields |= {"backend": "cuda", "device": "Card", "counters": counters}
        records.insert(0, record(variant, [float(s) for s in seconds], fields=fields))
        error = "0" if checked == "100" else f"0 ({checked} % checked)"
        rows.append((variant + " (approximate)" * (marked == "yes"), speed_up, repay, error))
    return records, rows


def test_the_ranking_is_that_of_the_program(tmp_path):
    records, expected = ranked_fixture()
    rows = ranking.rows(read_folder(results(tmp_path / "r", records)))
    assert [(row[0], row[8], row[9], row[11]) for row in rows] == expected != []


@pytest.mark.parametrize(("left_out", "fastest"), [("", "gpu-near"), ("gpu-near", "steady")])
def test_the_reports_fastest_has_paid_for_its_transfers(tmp_path, left_out, fastest):
    records, expected = ranked_fixture()
    folder = results(tmp_path / "r", [r for r in records if r["variant"] != left_out])
    chapter = chapter_of(folder)
    assert chapter.best.variant == fastest
    gain = chapter.best.over(chapter.reference_for(chapter.best)).value
    assert (fastest, f"{gain:.2f}x") in [row[:2] for row in expected]
    assert observations(folder)["variants"].claim.startswith(f"{fastest} is ")


def test_an_approximate_variant_is_never_called_the_fastest(tmp_path):
    sloppy = {"tolerance": 0.99, "error": 0.7}
    records = [record(v, s, fields=sloppy) for v, s in (("sloppy", 1), ("rough", 2))]
    page = report(results(tmp_path / "alone", records))
    assert ["knitting", "no exact variant has a time"] in [row[:2] for row in page.rows]
    assert "No exact variant has a time, so sloppy (approximate) stands in" in page.text
    assert "fastest:" not in page.text
    records += [record("reference", 16), record("good", 4)]
    for count, claim in ((3, "reference reaches"), (4, "good is the fastest of 2")):
        found = observations(results(tmp_path / str(count), records[:count]))["variants"]
        assert found.claim.startswith(claim)
        assert "sloppy is approximate, with an error of 0.7" in found.detail


def test_linked_parameters_and_those_that_follow_are_one_axis(tmp_path):
    records = [record("v", n, inputs=n, wide=n, deep=8 // n, fitted=n * n) for n in (1, 2, 4)]
    sweep = "[[linked]]\nwide = [1, 2, 4]\ndeep = [8, 4, 2]"
    [axis] = axes_of(chapter_of(results(tmp_path / "r", records, sweep)).sweeps[0])
    assert (axis.names, axis.is_size) == (["wide", "deep"], True)


def test_machines_are_compared_and_published_figures_are_matched(tmp_path):
    for name, seconds in (("old", 4), ("new", 1)):
        records = [record("v", seconds, kernel="gridding", method="w", support=15)]
        results(tmp_path / name, records, cpu=f"{name} CPU")
    page = report(tmp_path)
    assert "machine 1 (new CPU, 4 hardware threads)" in page.text
    # Each also prepares for a second.
    assert f"machine 2 is 0.4{TIMES}" in page.between("Findings", "Contents")
    shares = [row[2] for row in page.rows if row[:1] == ["Share of the peak flop rate"]]
    assert [share.split(":")[0] for share in shares] == ["50.0 %", "12.5 %"]
    assert ["Not measured."] in [row[2:] for row in page.rows]


def test_thirty_variants_are_all_named_and_no_names_collide(tmp_path):
    names = [f"variant-{number}" for number in range(30)]
    page = report(results(tmp_path / "r", [record(n, 1 + i / 999) for i, n in enumerate(names)]))
    for caption in ("Roofline in f64 on 1 thread", "Speed of each variant"):
        texts = ElementTree.fromstring(page.plots()[caption]).findall(".//{*}text")
        rows = {
            t.text.split(":")[0]: float(t.get("y")) for t in texts if re.match("variant-", t.text)
        }
        heights = [rows[name] for name in names]
        assert min(b - a for a, b in pairwise(heights)) > 9


def test_a_failed_check_and_a_note_go_with_their_own_machine(tmp_path):
    for name in ("a", "b"):
        results(tmp_path / name, [record("v", 1)], cpu=f"{name} CPU")
    path = tmp_path / "b/machine.json"
    machine = json.loads(path.read_text())
    machine["ceilings"]["checks"] = [{"name": "clock", "passed": False, "detail": "too low"}]
    path.write_text(json.dumps(machine))
    (tmp_path / "observations.md").write_text("## knitting on machine 2\n### Q2\nBlunt needles.")
    page = report(tmp_path)
    assert "machine 2: The ceiling failed its check 'clock'" in page.between("Kernel perf", "What")
    assert "Blunt needles." in page.between("Q2", "Q3")


def test_a_tiny_checked_sample_is_not_rounded_to_nothing(tmp_path):
    folder = results(tmp_path / "r", [record("v", 1, fields={"checked_fraction": 8e-5})])
    assert "at least 0.008 % of it" in report(folder).text


def test_the_labels_of_crowded_values_do_not_collide(tmp_path):
    widths = [109, 110, 111, 112, 113, 133, 165]
    page = report(results(tmp_path / "r", [record("v", 1, inputs=n, wide=n) for n in widths]))
    texts = ElementTree.fromstring(page.plots()["Speed against wide"]).findall(".//{*}text")
    assert [t.text for t in texts if t.text in map(str, widths)] == ["109", "112", "133", "165"]


@pytest.mark.parametrize(("disturbed_s", "has_headline"), [(0.5, False), (2, False), (9, True)])
def test_a_disturbed_contender_leaves_no_headline(tmp_path, disturbed_s, has_headline):
    records = [record("reference", 20), record("steady", 1)]
    records.append(record("unlucky", disturbed_s, fields={"disturbed": True}))
    page = report(results(tmp_path / "one", records))
    assert ("steady takes 1" in page.text) == has_headline
    assert ("not known: disturbed" in page.text) != has_headline
    assert "Other jobs disturbed 1 point of unlucky" in page.text
    assert "unlucky takes" not in page.text


def test_a_variant_on_more_threads_than_it_was_given_does_not_lead(tmp_path):
    records = [record("steady", 1), record("greedy", 0.6, fields={"threads_used": 2})]
    page = report(results(tmp_path / "one", records))
    assert "steady takes 1" in page.text
    assert "greedy (on 2 threads)" in page.text
