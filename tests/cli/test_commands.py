"""Usage, `list` and `machine`."""

import json
import os

import pytest
from program import fringebench, kernel_listing, listing, refusal


@pytest.mark.parametrize(
    "name", ["list", "machine", "run", "sweep", "report", "generate", "image", "degrid", "predict"]
)
def test_every_command_has_help(name):
    assert name in fringebench("--help").stdout
    assert f"fringebench {name} [OPTIONS]" in fringebench(name, "--help").stdout


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("", "--help"),
        ("swep", "did you mean 'sweep'?"),
        ("worker", "not by hand"),
        ("list --jsn", "did you mean '--json'?"),
        ("run gridding", "--out is required"),
        ("run gridding --set support", "NAME=VALUE"),
        ("run gridding --set support=3 --set support=5", "given twice"),
        ("run gridding --set threads=0", "from 1 to"),
        ("run gridding --repetitions 0", "--repetitions"),
        ("run gridding --repetitions many", "--repetitions"),
        ("run gridding --timeout 0", "--timeout"),
        ("run gridding --max-memory lots", "is not a size"),
        ("sweep absent.toml", "absent.toml: cannot open"),
        ("machine --disk absent", "absent"),
        ("generate snapshots --out x", "did you mean 'snapshot'?"),
        ("generate snapshot --out x --stations 1", "from 2 to"),
        ("generate snapshot --out x --layout absent.csv", "absent.csv: cannot open"),
    ],
)
def test_bad_usage_gets_one_message_and_writes_nothing(tmp_path, line, message):
    assert message in refusal(*line.split(), cwd=tmp_path)
    assert list(tmp_path.iterdir()) == []


def test_an_empty_value_is_not_taken_for_an_absent_option():
    assert "empty" in refusal("run", "gridding", "--dry-run", "--data", "")


def test_list_shows_the_same_as_text_and_as_json():
    text = fringebench("list").stdout
    assert f"Variant {kernel_listing('gridding')['default']} (default)" in text
    parameters = list(listing()["common_parameters"])
    assert {"threads", "precision", "isa", "placement", "memory"} <= {p["name"] for p in parameters}
    for kernel in listing()["kernels"]:
        assert kernel["variants"][0]["name"] == "reference"
        parameters += kernel["parameters"]
        for variant in kernel["variants"]:
            assert variant["idea"] in text
            parameters += variant["parameters"]
    for parameter in parameters:
        assert f"{parameter['name']} = " in text
        assert parameter["help"] in text
    # No processor runs both AVX2 and NEON.
    assert listing()["unavailable"]
    for missing in listing()["unavailable"]:
        assert f"{missing['name']}: {missing['reason']}" in text


def test_machine_has_a_ceiling_for_each_precision_isa_and_cache(ceilings):
    machine = json.loads(ceilings.read_text())
    hardware, roofs = machine["hardware"], machine["ceilings"]
    threads = len(os.sched_getaffinity(0))
    assert hardware["hardware_threads"] == threads
    levels = {f"L{cache['level']}" for cache in hardware["caches"]} | {"memory"}
    for count in {1, threads}:
        fma = {(c["precision"], c["isa"]) for c in roofs["fma"] if c["threads"] == count}
        assert fma - {("i8", "amx")} == {
            (precision, isa) for precision in ("f64", "f32", "i8") for isa in listing()["isas"]
        }
        assert {c["level"] for c in roofs["bandwidth"] if c["threads"] == count} == levels
    assert min(c["flops_per_second"] for c in roofs["fma"]) > 0
    assert {c["theoretical"]["origin"] for c in roofs["fma"]} == {"modelled"}
    named = ["clock", "dgemm", "disk_read", "disk_write", "theoretical_memory_bandwidth"]
    for quantity in [roofs[name] for name in named] + [c["rate"] for c in roofs["bandwidth"]]:
        assert quantity["reason"] if quantity["value"] is None else quantity["value"] > 0
    assert {"f64 against the clock", "f64 against dgemm"} < {c["name"] for c in roofs["checks"]}
    assert {"compiler", "flags", "libraries", "commit", "diff"} < machine["build"].keys()
    assert list(ceilings.parent.iterdir()) == [ceilings]


def test_machine_prints_tables_for_the_jobs_cpuset(tmp_path):
    cpu = max(os.sched_getaffinity(0))
    text = fringebench("machine", cwd=tmp_path, under=["taskset", "-c", str(cpu)]).stdout
    assert f"hardware threads 1 (cpuset {cpu})" in text
    for word in ("theoretical", "Gflop/s", "memory", "disk", "against dgemm", "rapl"):
        assert word in text
