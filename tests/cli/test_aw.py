"""The tuned Aw variants against the SOW's answers, their records, and the command `locality`."""

import json

import numpy as np
import pytest
from observations import SHARED_FIELDS, Observation, noise, write
from oracle import Field, error
from program import ROOT, TOLERANCE, exact_variants, fringebench, records_in, refusal

TUNED = [choice for choice in exact_variants("gridding") if choice[0].startswith("aw-")]


def aw_flags(case):
    return [*case.flags("w"), "--akern", case.folder / "akern.h5"]


def printed(stdout, name):
    return next(float(line.split()[1]) for line in stdout.splitlines() if line.startswith(name))


def with_beams(folder, support):
    case = Observation.random(folder, Field(0.05, 2000), support, oversampling=2)
    rng = np.random.default_rng(2)
    beams = {
        f"akern/0.05/{antenna}/{time}/{frequency}/kern": noise(rng, support, support)
        for antenna in (0, 1, 2, 10, 11)
        for time in (58000.0, 58000.0005)
        for frequency in (2.41e8, 2.49e8)
    }
    write(folder / "akern.h5", beams)
    return case


@pytest.fixture(scope="module")
def beamed(tmp_path_factory):
    return with_beams(tmp_path_factory.mktemp("beamed"), support=6)


@pytest.mark.parametrize(("variant", "isa", "precision"), TUNED)
@pytest.mark.parametrize("name", SHARED_FIELDS)
def test_matches_the_reference_answers(image, variant, isa, precision, name):
    case = Observation.with_answers(name)
    flags = ["--variant", variant, "--set", f"isa={isa}", "--set", f"precision={precision}"]
    for threads in (1, 2, 5):
        result = image(*aw_flags(case), *flags, "-N", threads, case.vis)
        assert error(result.grid, case.answer("vis/aw/grid")) < TOLERANCE[precision]
        assert error(result.image, case.answer("vis/aw/image")) < TOLERANCE[precision]


@pytest.mark.parametrize(
    "flags",
    [
        ["--variant", "aw-fft", "--set", "tile=16", "--set", "products=1"],
        ["--variant", "aw-fft", "--set", "tile=1024", "--set", "products=4096"],
        ["--kern-cache", 0],
        ["--kern-cache", 1],
        ["--kern-cache", 4_000_000_000],
        ["--variant", "sorted-buckets"],
    ],
)
def test_extreme_settings_and_table_variants_give_the_same_grid(image, flags):
    case = Observation.with_answers("even")
    result = image(*aw_flags(case), *flags, "-N", 2, case.vis)
    assert error(result.grid, case.answer("vis/aw/grid")) < TOLERANCE["f64"]


@pytest.mark.parametrize("kernel", ["gridding", "degridding"])
def test_records_hold_the_error_and_the_counts(tmp_path, quickly, kernel):
    settings = ["--set", "method=aw", "--set", "stations=4", "--set", "channels=15"]
    variants = ["--variant", "aw-fft,aw-wrapped,aw-cache"]
    fringebench("run", kernel, *variants, *settings, *quickly, "--out", tmp_path / "out")
    records = {record["variant"]: record for record in records_in(tmp_path / "out")}
    assert [record["status"] for record in records.values()] == ["ok"] * 3
    assert 1e-9 < records["aw-wrapped"]["error"] <= records["aw-wrapped"]["tolerance"] < 1
    assert records["aw-wrapped"]["executed_flops"] < records["aw-fft"]["executed_flops"]
    counters = records["aw-cache"]["counters"]
    hits, misses = counters["cache_hits"], counters["cache_misses"]
    assert hits["value"] + misses["value"] == records["aw-cache"]["items"]
    assert counters["modelled_misses"]["value"] == misses["value"]
    assert (misses["origin"], counters["modelled_misses"]["origin"]) == ("measured", "modelled")


@pytest.mark.parametrize("threads", [1, 3])
def test_locality_predicts_what_image_counts(image, beamed, threads):
    flags = [*aw_flags(beamed), "-N", threads, beamed.vis]
    answer = json.loads(
        fringebench("locality", *flags, "--kern-cache", "0, 2,500", "--json").stdout
    )
    assert (answer["origin"], answer["visibilities"]) == ("modelled", len(beamed.samples()))
    assert [row["cache"] for row in answer["predictions"]] == [0, 2, 500]
    assert answer["predictions"][0]["misses"] > answer["predictions"][2]["misses"]
    for row in answer["predictions"]:
        stdout = image(*flags, "--kern-cache", row["cache"]).stdout
        for counter in ("hits", "misses", "bytes"):
            assert row[counter] == printed(stdout, f"cache_{counter}")
        assert row["seconds"] > 0


def test_locality_prints_a_row_for_each_size(beamed):
    flags = [*aw_flags(beamed), "--kern-cache", "0,7", "--arrival", "time", beamed.vis]
    title, _, header, none, some = fringebench("locality", *flags).stdout.splitlines()
    assert title.startswith("Modelled for aw-cache")
    assert header.split()[:2] == ["cache", "misses"]
    assert none.split()[:3] == ["0", str(len(beamed.samples())), "0.0"]
    assert some.split()[0] == "7"


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--kern-cache", "10,-1"], "--kern-cache"),
        (["--kern-cache", "10,,20"], "--kern-cache"),
        (["--kern-cache", "1.5"], "--kern-cache"),
        (["--kern-cache", ",".join(["1"] * 1001)], "at most 1000"),
        (["--arrival", "late"], "--arrival"),
        (["--set", "cache=3"], "give sizes with --kern-cache"),
        (["--set", "precision=i8"], "i8"),
        (["-N", 0], "threads"),
    ],
)
def test_locality_refuses_bad_options(beamed, flags, message):
    assert message in refusal("locality", *aw_flags(beamed), *flags, beamed.vis)


def test_locality_refuses_missing_and_unmatched_beams(beamed, tmp_path):
    flags = ["locality", *beamed.flags("w"), beamed.vis]
    assert "--akern" in refusal(*flags)
    assert "absent.h5" in refusal(*flags, "--akern", tmp_path / "absent.h5")
    with_beams(tmp_path, support=5)
    assert "support 5" in refusal(*flags, "--akern", tmp_path / "akern.h5")


@pytest.mark.parametrize("name", ["aw", "aw-cache"])
def test_the_sweep_files_are_valid(tmp_path, name):
    sweep = ROOT / "params" / f"{name}.toml"
    assert "aw-cache" in fringebench("sweep", sweep, "--dry-run", "--out", tmp_path / "out").stdout
