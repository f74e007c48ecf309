"""The kernel `wide-field` and variants in Python, through the program."""

import json

import numpy as np
import observations
import pytest
from program import ROOT, fringebench, has_gpu, is_sanitized, listing, needs, records_in, refusal

NUMPY = ROOT / "tests" / "plugins" / "numpy_variants.py"
SMALL = {"workload": "track", "stations": 5, "times": 6, "channels": 3, "theta": 0.1, "lambda": 330}
# Python keeps much of its memory to the end, which the leak checker reports.
embeds_python = pytest.mark.skipif(is_sanitized(), reason="Python leaks by design")


@pytest.fixture
def run(tmp_path, quickly):
    def run(variants, *words, kernel="wide-field", status=0, **settings):
        out = tmp_path / f"out{len(list(tmp_path.glob('out*')))}"
        words += tuple(f"--set={name}={value}" for name, value in settings.items())
        fringebench(
            "run", kernel, "--variant", variants, *words, *quickly, "--out", out, status=status
        )
        return records_in(out)

    return run


@embeds_python
@pytest.mark.parametrize("sky", ["noise", "corner"])
@pytest.mark.parametrize("direction", ["invert", "predict"])
def test_every_variant_meets_epsilon_against_a_sum_in_numpy(run, direction, sky):
    shared = SMALL | {"direction": direction, "sky": sky}
    (numpy,) = run("numpy", "--plugin", NUMPY, epsilon=1e-11, **shared)
    assert (numpy["checked_fraction"], numpy["executed_flops"]) == (1, None)
    records = run("all", epsilon="1e-1,1e-3,1e-6,1e-11", precision="f64,f32", **shared)
    for record in records:
        epsilon, precision = record["params"]["epsilon"], record["params"]["precision"]
        if record["status"] == "ok":
            assert record["input_checksum"] == numpy["input_checksum"]
            assert record["error"] + numpy["error"] <= epsilon == record["tolerance"]
        elif record["variant"] == "cuda-idg" and not has_gpu():
            assert record["status"] == "skipped"
        elif record["variant"] == "w-projection":
            assert "needs a table of" in record["reason"]
        else:
            assert precision == "f32"
            assert epsilon < (2e-6 if record["variant"].endswith("idg") else 1e-6)


@embeds_python
@pytest.mark.parametrize("direction", ["invert", "predict"])
def test_a_fault_in_one_output_or_one_row_is_caught(run, direction):
    sizes = {"stations": 27, "times": 4, "channels": 4, "theta": 5e-5, "lambda": 1e7}
    faults = "none,pixel,corner,last-row,scale"
    words = ("faulty", "--plugin", NUMPY)
    records = run(*words, status=1, workload="track", direction=direction, fault=faults, **sizes)
    assert [record["status"] for record in records] == ["ok"] + ["wrong"] * 4
    assert records[0]["checked_fraction"] < 0.5


@embeds_python
def test_what_python_raises_is_the_reason(run):
    words = ("faulty,absent", "--plugin", NUMPY)
    raises, absent, declines = run(*words, status=1, fault="raises,declines", **SMALL)
    assert raises["status"] == "failed"
    assert "numpy_variants.py, line" in raises["reason"]
    assert "ValueError: a planted mistake" in raises["reason"]
    assert (declines["status"], declines["reason"]) == ("skipped", "not today")
    assert absent["status"] == "skipped"
    assert absent["reason"].endswith("-m pip install no-such-package")
    assert declines["libraries"]["numpy"] == np.__version__


@embeds_python
@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("def f(:", "SyntaxError"),
        ("", "registers no variant"),
        ("import sys\nsys.exit(3)", "line 2: SystemExit"),
        ("from fringebench.variants import psv\n@psv('a', '')\nclass A: pass", "method 'prepare'"),
    ],
)
def test_a_bad_python_file_is_refused(tmp_path, text, message):
    (tmp_path / "bad.py").write_text(text)
    assert message in refusal("list", "--plugin", tmp_path / "bad.py")


@embeds_python
def test_a_peer_gets_the_loosest_setting_that_meets_epsilon(run):
    found, given = run("tunable", "--plugin", NUMPY, epsilon=1e-5, own_epsilon="0,1e-7", **SMALL)
    assert 9e-5 / 1.5 <= found["counters"]["own_epsilon"]["value"] <= 9.001e-5
    assert given["error"] == pytest.approx(1e-8, rel=1e-3)


@embeds_python
def test_the_other_kernels_take_python_too(run):
    sizes = {"sources": 9, "rows": 7, "channels": 4}
    records = run("numpy", "--plugin", NUMPY, kernel="psv", **sizes)
    sizes = {"streams": 5, "spectra": 8, "channels": 3, "precision": "f64,f32,i8"}
    records += run("numpy", "--plugin", NUMPY, kernel="xengine", **sizes)
    assert [record["status"] for record in records] == ["ok"] * 4


@embeds_python
@pytest.mark.parametrize("peer", ["ducc", "finufft", "africanus"])
def test_a_peer_is_right_or_says_how_to_install_it(run, peer):
    is_missing = peer in [entry["name"] for entry in listing("--plugin", peer)["unavailable"]]
    if peer == "africanus":
        records = run(peer, "--plugin", peer, kernel="psv", rows=8, stokes="i,full")
    else:
        shared = SMALL | {"lambda": 480, "direction": "invert,predict", "theta": 0.1, "stations": 3}
        records = run(peer, "--plugin", peer, **shared | {"workload": "core"})
    for record in records:
        assert record["status"] == ("skipped" if is_missing else "ok")
        assert "pip install" in record["reason"] if is_missing else len(record["libraries"]) == 3


def test_only_idg_and_the_reference_apply_screens(run):
    shared = SMALL | {"direction": "invert,predict", "epsilon": 1e-8}
    records = run("reference,idg,w-towers", screens="true", **shared)
    assert [record["status"] for record in records] == ["ok", "ok", "skipped"] * 2
    assert "no Jones screens" in records[2]["reason"]


@needs("MPI")
def test_ranks_share_the_rows(run):
    records = run("default", ranks="2,3", direction="invert,predict", **SMALL)
    assert [(record["status"], record["items"]) for record in records] == [("ok", 180)] * 4


def test_data_with_several_bands_are_measured_and_need_a_size(run, observation, tmp_path, quickly):
    data = ("--data", observation.folder)
    (record,) = run("default", *data, theta=0.05, **{"lambda": 900})
    datasets = observations.read(observation.folder / "vis.h5")
    values = sum(v[..., 0].size for name, v in datasets.items() if name.endswith("/vis"))
    assert (record["status"], record["items"]) == ("ok", values)
    words = ("run", "wide-field", *quickly, "--out", tmp_path / "refused")
    assert "set theta and lambda" in refusal(*words, *data)
    assert "has 27 stations" in refusal(*words, "--set=workload=track", "--set=stations=28")
    assert "from 1 to 131072" in refusal(*words, "--set=theta=2")


@embeds_python
def test_the_report_plots_time_against_error_and_names_the_fastest(run, tmp_path):
    shared = SMALL | {"direction": "invert,predict", "epsilon": "1e-2,1e-7"}
    run("w-towers,idg,numpy", "--plugin", NUMPY, **shared)
    records = records_in(tmp_path / "out0")
    for record in records:
        is_quick = (record["variant"] == "idg") == (record["params"]["epsilon"] == 1e-2)
        time = 50 if record["variant"] == "numpy" else 1 if is_quick else 10
        time *= 1 if record["params"]["epsilon"] == 1e-2 else 20
        record |= {"seconds": [time] * 3, "prepare_seconds": 0, "error": record["tolerance"] / 2}
    lines = (json.dumps(record) + "\n" for record in records)
    (tmp_path / "out0" / "records.jsonl").write_text("".join(lines))
    fringebench("report", tmp_path / "out0", "--out", tmp_path / "report")
    text = " ".join((tmp_path / "report" / "study.md").read_text().split())
    assert text.count("| 1e-2 | idg in f64 | 1.00 s | 10.0 times | w-towers in f64 |") == 2
    assert text.count("| 1e-7 | w-towers in f64 | 20.0 s | 10.0 times | idg in f64 |") == 2
    assert len(list((tmp_path / "report" / "plots").glob("accuracy*"))) == 2
    assert "does not count its flops" in fringebench("explain", tmp_path / "out0").stdout


def test_a_sample_that_misses_the_bright_sources_does_not_fail_a_right_image(run):
    settings = {"workload": "wide-angle", "times": 2, "channels": 4, "theta": 0.262}
    [record] = run("w-towers", precision="f32", epsilon=1e-5, **settings)
    assert record["error"] <= 1e-5


def test_float_meets_epsilon_where_cells_sum_many_visibilities(run):
    records = run("w-stacking,w-towers", workload="core", channels=2, precision="f32", epsilon=1e-4)
    assert [record["error"] <= 1e-4 for record in records] == [True, True]
