"""`size`, against a small telescope whose needs are worked out by hand."""

import json
import re
import shutil

import pytest
from made_up import Page, quantity, record, report_status, results
from program import fringebench, refusal

# 5 stations have 10 streams, 55 products and 10 baselines. Each second they give 2e9 samples,
# 5.5e9 products, and 8e7 visibilities in two cycles, which make 8e8 terms.
TELESCOPE = """\
name = "Little <b>Array</b>"
stations = 5
channels = 1e6
dump_s = 1
bandwidth_hz = 1e8
passes = 2
sources = 10
"""


def serving(demand, kernel, variant, seconds, counters=None, **params):
    """A pass has a million items."""
    traits = {"demand": demand, "tolerance_parameter": "epsilon" * ("epsilon" in params)}
    fields = {"traits": traits, "counters": counters or {}, "prepare_seconds": 0}
    fields |= {"tolerance": params.get("epsilon", 0), "error": 0}
    inputs = params.get("direction", "uneven" if "uneven" in params else "x")
    return record(variant, seconds, kernel, inputs, fields, **{"threads": 2} | params)


def measured(folder, slowness=1, cpu="Made-up CPU"):
    """Each record takes two of the machine's four cores."""
    steps = {"fft_seconds": quantity(0.01, "s"), "cross_multiply_seconds": quantity(0.03, "s")}
    imagers = [
        serving("visibilities", "imager", name, slowness * s, direction=way, epsilon=epsilon)
        for way in ("invert", "predict")
        for name, s, epsilon in (("rough", 0.1, 1e-2), ("good", 0.5, 1e-5), ("slow", 4, 1e-5))
    ]
    sweeps = {
        "f": [serving("voltage_samples", "f", "v", slowness * 0.04, steps, stations=10)],
        "x": [
            serving("channel_samples", "x", name, slowness * s, {"sample_bits": bits}, streams=10)
            for name, s, bits in (("four", 0.001, quantity(4, "1")), ("v", 0.04, quantity(8, "1")))
        ],
        "imagers": imagers,
        "sum": [serving("source_terms", "sum", "v", slowness * 0.05, stokes="full")],
    }
    for name, records in sweeps.items():
        results(folder / name, records, cpu=cpu)
    return folder


@pytest.fixture
def words(tmp_path):
    (tmp_path / "little.toml").write_text(TELESCOPE)
    return [measured(tmp_path / "study"), "--telescope", tmp_path / "little.toml"]


def machines(*words):
    return json.loads(fringebench("size", *words, "--json").stdout)["machines"]


def test_stages_take_the_fastest_variant_that_is_accurate_enough(words):
    prices = ["node_watts=500", "node_price=1000", "price_per_kwh=0.2", "years=2"]
    [answer] = machines(*words, *(f"--assume={price}" for price in prices))
    stages = {s["stage"]: (s["variant"], round(s["nodes"]["value"], 6)) for s in answer["stages"]}
    assert stages == {
        "F-engine": ("v", 10),
        "X-engine": ("v", 20),
        "invert": ("good", 20),
        "predict": ("good", 20),
        "direct sum": ("v", 5),
    }
    assert [job["nodes"]["value"] for job in answer["jobs"]] == [30, 45, 75]
    total = answer["jobs"][-1]
    assert total["nodes"]["low"] < 75 < 75 / 0.9 < total["nodes"]["high"]
    figures = ("power_w", "energy_j_per_day", "purchase_cost", "energy_cost")
    assert [total[name]["value"] for name in figures] == pytest.approx(
        [37_500, 37_500 * 86_400, 75_000, 37.5 * 2 * 8766 * 0.2]
    )


def test_uneven_channels_stand_for_the_direct_sum_only_where_there_are_no_others(words):
    def stage():
        return re.search("direct sum.*", fringebench("size", *words).stdout)[0]

    uneven = serving("source_terms", "sum", "w", 0.001, stokes="full", uneven=True)
    results(words[0] / "uneven", [uneven], cpu="Made-up CPU")
    assert "sweep sum" in stage()
    shutil.rmtree(words[0] / "sum")
    assert "sweep uneven" in stage()


def test_a_looser_accuracy_and_a_larger_node_need_fewer_nodes(words):
    [answer] = machines(*words, "--assume=epsilon=0.01", "--assume=node_cores=8")
    assert [job["nodes"]["value"] for job in answer["jobs"]] == [15, 7, 22]
    assert answer["jobs"][-1]["power_w"] is None
    assert "node_watts" in answer["jobs"][-1]["reason"]


def test_a_stage_without_a_record_leaves_no_total(words):
    [answer] = machines(*words, "--assume=epsilon=1e-9")
    correlator, imaging, total = answer["jobs"]
    assert (correlator["nodes"]["value"], imaging["nodes"], total["nodes"]) == (30, None, None)
    assert total["reason"] == "not measured: invert and predict"


def test_each_machine_has_its_own_answer_and_price(words, tmp_path):
    older = measured(tmp_path / "older", slowness=2, cpu="Older CPU")
    totals = [m["jobs"][-1] for m in machines(older, *words, "--assume=node_price=1:10")]
    assert [total["purchase_cost"]["value"] for total in totals] == [150, 750]


def test_explain_and_the_report_have_the_same_model(words, tmp_path):
    figures = [f"--assume={line.replace(' ', '')}" for line in TELESCOPE.splitlines()[1:]]
    explained = fringebench("explain", words[0] / "sum", "--json", *figures).stdout
    assert json.loads(explained)["records"][0]["explanation"]["telescope"]["nodes"]["value"] == 5
    assert report_status(words[0], tmp_path / "out", f"--telescope={words[2]}") == 0
    [row] = (row for row in Page(tmp_path / "out").rows if row[:1] == ["Little <b>Array</b>"])
    assert [cell.split()[0] for cell in row[1:4]] == ["30", "45", "75"]


@pytest.mark.parametrize("name", ["ska1-low", "SKA1-Mid", "lofar"])
def test_a_named_telescope_cites_its_figures(words, name):
    text = fringebench("size", words[0], "--telescope", name).stdout
    for figure in ("stations", "channels", "bandwidth_hz"):
        [line] = re.findall(rf"(?m)^{figure} .*", text)
        assert not line.endswith(("assumed", ".toml"))
    assert "modelled" in text


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8-sig", "\r\n"), ("utf-16", "\n")])
def test_a_file_that_an_editor_saved_reads_the_same(words, encoding, newline):
    expected = machines(*words)
    words[2].write_text(TELESCOPE, encoding=encoding, newline=newline)
    assert machines(*words) == expected


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("stations = 5", "", "lacks stations"),
        ("stations", "station", "unknown key 'station'"),
        ("dump_s = 1", "dump_s = 0", "dump_s: give a number from"),
        ("dump_s = 1", "dump_s = nan", "dump_s: give a number from"),
        ("dump_s = 1", "dump_s = 0,9", "not valid TOML"),
    ],
)
def test_a_bad_telescope_is_refused(words, old, new, message):
    words[2].write_text(TELESCOPE.replace(old, new))
    assert message in refusal("size", *words)


def test_an_unknown_name_gets_the_known_ones(words):
    assert "ska1-low, ska1-mid, lofar" in refusal("size", words[0], "--telescope", "ska")
