"""The source likwid, with a stand-in that prints the tables of 5.2, and with the real tool."""

import os
import shutil
import sys

import pytest
from counting import value_of
from program import plugin

# In each pass a thread takes 0.5 s, does 2 Gflop and moves 1 GB to and from L2.
PERFCTR = """
import os, subprocess, sys
words, fault = sys.argv[1:], os.environ.get("FAULT")
if words == ["-a"]:
    print("Group name\\tDescription", 80 * "-", sep="\\n")
    for group in os.environ["GROUPS"].split():
        print(f"{group:>10}\\tWhat it counts")
    sys.exit()
if fault == "access":
    sys.exit("Cannot get access to MSRs.")
if "-m" not in words:
    sys.exit()
# Inside a cpuset it would take the system's numbers for its own.
cpus, group = sorted(os.sched_getaffinity(0)), words[words.index("-g") + 1]
assert words[words.index("-c") + 1] == f"E:N:{len(cpus)}"
if fault != "markers":
    os.environ["LIKWID_FILEPATH"] = sys.argv[0] + ".calls"
subprocess.run(words[words.index("-g") + 2 :], check=True)
if fault == "markers":
    sys.exit()
calls = [int(n) for n in open(sys.argv[0] + ".calls")]
on_one = [calls[0]] + [0] * (len(cpus) - 1)
name, values = {
    "FLOPS_DP": ("DP [MFLOP/s]", [4000] * len(cpus)),
    "L2": (f"{'L2D load' if fault == 'names' else 'L2'} data volume [GBytes]", calls),
    "L3": (f"{'L3 access' if fault == 'names' else 'L3'} data volume [GBytes]", calls),
    "MEMREAD": ("Memory read data volume [GBytes]", [n / 2 for n in on_one]),
    "MEMWRITE": ("Memory write data volume [GBytes]", [n / 4 for n in on_one]),
    "MEM": ("Memory data volume [GBytes]", [f"{n / 4:e}" for n in on_one]),
    "MEM1": ("Memory data volume (channels 0-3) [GBytes]", [n / 8 for n in on_one]),
    "MEM2": ("Memory data volume (channels 4-7) [GBytes]", [n / 2 for n in on_one]),
}[group]
values = {"nan": ["-"] * len(cpus), "zero": [0] * len(cpus), "short": []}.get(fault, values)
threads = [f"HWThread {cpu}" for cpu in cpus]
for row in [
    ["STRUCT", "Info", 3],
    ["CPU type:", f"AMD K19 ({'Zen4' if fault == 'zen4' else 'Zen3'}) architecture"],
    ["TABLE", "Region other", "Group 1 Metric", group, 1],
    [name, 77, 77],
    ["TABLE", "Region pass", "Group 1 Raw", group, 1],
    ["Region Info", *threads],
    ["RDTSC Runtime [s]", *(n / 2 for n in calls)],
    ["call count", *calls],
    ["Event", "Counter", *threads],
    ["TABLE", "Region pass", "Group 1 Metric", group, 2],
    ["Metric", *threads],
    ["AVX " + name, *[1] * len(cpus)],
    [name, *values],
    ["TABLE", "Region pass", "Group 1 Metric STAT", group, 1],
    [name + " STAT", 9, 9, 9, 9],
]:
    print(*row, *[""] * (6 - len(row)), sep=",")
"""
THREADS = min(2, len(os.sched_getaffinity(0)))


@pytest.fixture
def under_likwid(counted, tmp_path):
    for folder in ("bin", "lib"):
        (tmp_path / folder).mkdir()
    program = tmp_path / "bin/likwid-perfctr"
    program.write_text(f"#!{sys.executable} -S{PERFCTR}")
    program.chmod(0o755)
    (tmp_path / "lib/liblikwid.so").symlink_to(plugin("fake_likwid"))

    def record_of(groups, fault="", threads=THREADS):
        env = {"PATH": str(program.parent), "GROUPS": groups, "FAULT": fault}
        return counted("likwid", "--variant=default", f"--set=threads={threads}", env=env)

    return record_of


def test_threads_are_summed_and_passes_divided(under_likwid):
    record = under_likwid("FLOPS_DP L2 MEM")
    assert value_of(record, "counted_flops") == pytest.approx(THREADS * 2e9)
    assert value_of(record, "l2_traffic_bytes") == pytest.approx(THREADS * 1e9)
    assert value_of(record, "memory_traffic_bytes") == pytest.approx(0.25e9)
    assert "no group L3" in record["counters"]["llc_traffic_bytes"]["reason"]


def test_memory_channels_in_two_groups_are_added(under_likwid):
    assert value_of(under_likwid("MEM1 MEM2"), "memory_traffic_bytes") == pytest.approx(0.625e9)


def test_those_two_groups_are_not_trusted_on_zen_4(under_likwid):
    counter = under_likwid("MEM1 MEM2", "zen4")["counters"]["memory_traffic_bytes"]
    assert "miss channels" in counter["reason"]


def test_the_names_of_current_servers_on_part_of_a_node(under_likwid):
    record = under_likwid("L2 L3 MEMREAD MEMWRITE", "names", threads=1)
    names = ("l2_traffic_bytes", "llc_traffic_bytes", "memory_traffic_bytes")
    assert [value_of(record, name) for name in names] == pytest.approx([1e9, 1e9, 0.75e9])


@pytest.mark.parametrize(
    ("groups", "fault", "reason"),
    [
        ("", "", "no groups for this processor"),
        ("L2", "access", "Cannot get access to MSRs"),
        ("L2", "markers", "markers failed with status -14"),
        ("L2", "nan", "gave '-'"),
        ("L2", "zero", "did not advance"),
        ("L2", "short", "every thread"),
    ],
)
def test_what_likwid_did_not_count_is_null(under_likwid, groups, fault, reason):
    assert reason in under_likwid(groups, fault)["counters"]["l2_traffic_bytes"]["reason"]


@pytest.mark.skipif(not shutil.which("likwid-perfctr"), reason="likwid is not installed")
def test_the_real_tool_counts_or_says_why_not(counted):
    counter = counted("likwid", "--variant=reference")["counters"]["l2_traffic_bytes"]
    assert counter["reason"].startswith("likwid: ") if counter["reason"] else counter["value"] > 0
