"""The correlator's cost equations, against sums done by hand."""

import json
import shutil
from dataclasses import replace

import pytest
from made_up import store
from program import ROOT, fringebench, records_in, refusal

from analysis.cluster.costs import MODELS, Node, predict
from analysis.cluster.findings import findings

NODE = Node(
    fft=256,
    bits=8,
    value_bytes=8,
    sample_s=1e-9,
    flop_s=1e-11,
    visibility_s=2e-9,
    latency_s=1e-6,
    link_bytes_per_second=4e9,
    memory_bytes=6e9,
)


def test_space_division_follows_the_published_equations():
    # 21 of 24 nodes hold 6 groups of 100 streams.
    transfer = 1e-6 + 1024 * 100 * 256 / 4e9
    execution = 1024 * 200 * 256e-9 + 100 * 100 * 128 * (8 * 1024e-11 + 2e-9)
    cycles = {
        "broadcast": 6 * transfer + execution,
        "broadcast-double": execution,
        "passing": 4 * transfer + execution,
        "passing-double": execution,
    }
    for model, cycle in cycles.items():
        found = predict(NODE, model, 600, 24, 8)
        assert (found.correlation_nodes, found.streaming_nodes) == (21, 6 * ("broad" in model))
        assert found.cycle_s == pytest.approx(cycle)
        assert found.flops_per_second == pytest.approx(8 * 180_300 * 128 * 1024 / cycle)


def test_a_slow_link_bounds_time_division():
    found = predict(replace(NODE, link_bytes_per_second=1e6, latency_s=0), "time", 64, 90, 4)
    assert found.samples_per_second == pytest.approx(4e6)


def test_output_crowds_out_input():
    output, block = 24 * 128 * 64 * 65 // 2, 64 * (128 * 8 + 256)
    assert predict(replace(NODE, memory_bytes=output + 7.5 * block), "time", 64, 6, 8).blocks == 7
    assert predict(replace(NODE, memory_bytes=output), "time", 64, 6, 8) is None


@pytest.mark.parametrize("model", MODELS)
def test_no_node_beats_its_own_xengine(model):
    for streams, nodes in [(64, 6), (100, 90), (1000, 45)]:
        assert 0 < predict(NODE, model, streams, nodes, 8).per_node < 1e11


def test_the_finding_on_memory_follows_the_limit():
    assert findings(NODE)[1].agrees
    assert not findings(replace(NODE, memory_bytes=1e12))[1].agrees
    assert not any(finding.agrees for finding in findings(replace(NODE, memory_bytes=1))[2:])


def test_scale_out_takes_a_record_by_its_counters_and_not_by_its_name(tmp_path):
    folder = shutil.copytree(ROOT / "results/correlator-models", tmp_path / "results")
    on_two = {r["variant"]: r for r in records_in(folder) if r["params"].get("ranks") == 2}
    whole, halved = on_two["mpi-time"], on_two["mpi-frequency"]
    store(folder, [halved, whole | {"kernel": "theirs", "variant": "theirs"}])
    node = json.loads(fringebench("scale-out", folder, "--json").stdout)["node"]
    assert node["latency_s"] == whole["counters"]["link_latency_seconds"]["value"]
    store(folder, [halved])
    assert "did all the correlating" in refusal("scale-out", folder)
