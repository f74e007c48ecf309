"""Costs, targets and schedules, against worked cases and a replay token by token."""

import math
import random
from itertools import pairwise
from pathlib import Path
from typing import Any

import pytest
from graphs import (
    DATA,
    Fifo,
    completes,
    edge,
    needs_data,
    needs_xml,
    node,
    pi,
    plan,
    random_graph,
    save,
    sdf3,
)
from program import ROOT, fringebench, refusal

pytestmark = needs_xml

SPREAD = [Fifo("s", 8, "w", 1), Fifo("w", 1, "t", 8)]
# A token of 8 bytes takes 8 ns on the host link, and 2 ns between GPUs.
HOST = "[host_link]\nlatency_ns = 10\nbytes_per_second = 1e9\n"
LINKS = HOST + "[gpu_link]\nlatency_ns = 3\nbytes_per_second = 4e9\n"


def machine(folder: Path, text: str) -> str:
    return f"--machine={save(folder, text, 'machine.toml')}"


def table(name: str, values: dict[str, int]) -> str:
    return f"[{name}]\n" + "".join(f'"{key}" = {value}\n' for key, value in values.items())


@pytest.mark.parametrize(("cores", "time"), [(1, 812), (2, 412), (3, 412), (8, 112), (9, 112)])
def test_parallel_firings_share_the_cores(tmp_path: Path, cores: int, time: int) -> None:
    path = save(tmp_path, sdf3(SPREAD, {"s": 5, "w": 100, "t": 7}))
    schedule = plan(path, "--cores", cores)["schedule"]
    assert (schedule["predicted_time"], schedule["unit"]) == (time, "graph")
    assert f"(modelled): {time} units" in fringebench("plan", path, "--cores", cores).stdout


def test_state_serialises_an_actor(tmp_path: Path) -> None:
    path = save(tmp_path, sdf3([*SPREAD, Fifo("w", 1, "w", 1, 1)], {"s": 5, "w": 100, "t": 7}))
    schedule = plan(path, "--cores=4")["schedule"]
    assert schedule["predicted_time"] == schedule["critical_path"] == 812


def test_the_longest_path_goes_first(tmp_path: Path) -> None:
    # In the order of the file, both short tasks would delay the long one, and it would take 31.
    fifos = [Fifo("s", 1, name, 1) for name in "abc"]
    path = save(tmp_path, sdf3(fifos, {"s": 1, "a": 10, "b": 10, "c": 20}))
    assert plan(path, "--cores=2")["schedule"]["predicted_time"] == 21


@needs_data
def test_the_first_default_processor_gives_the_time(tmp_path: Path) -> None:
    units = 26018 + 594 * (559 + 486) + 10958
    assert plan(DATA / "h263decoder.xml")["schedule"]["predicted_time"] == units
    option = machine(tmp_path, "graph_unit_ns = 2\n[cpu_ns]\nmc = 1\n")
    schedule = plan(DATA / "h263decoder.xml", option)["schedule"]
    assert (schedule["predicted_time"], schedule["unit"]) == (2 * (units - 10958) + 1, "ns")


@needs_data
@pytest.mark.parametrize(
    ("file", "firings"),
    [
        ("difx_cpu.pi", 2107),
        ("stabilization/Algo/top.pi", 83),
        ("squeezenet/Algo/top_squeezenet_downto_fire5.pi", 1141),
    ],
)
def test_one_core_does_every_firing_once(tmp_path: Path, file: str, firings: int) -> None:
    option = machine(tmp_path, table("cpu_ns", {"*": 3}))
    assert plan(DATA / file, option)["schedule"]["predicted_time"] == 3 * firings


def test_without_times_there_is_a_reason_and_no_prediction(tmp_path: Path) -> None:
    answer = plan(save(tmp_path, sdf3(SPREAD, {"s": 1, "t": 1})))
    assert answer["schedule"] is None
    assert "no time for 'w';" in answer["schedule_reason"]


@pytest.mark.parametrize(
    ("gpus", "cpu_ns", "target", "time"),
    [
        # One GPU takes 8 * 2 + 2 * (10 + 64) = 164, and two cores take 4 * cpu_ns.
        (1, 41, "cpu", 164),
        (1, 42, "gpu", 164),
        # Each of two takes 4 * 2 + 2 * (10 + 32) = 92.
        (2, 23, "cpu", 92),
        (2, 24, "gpu", 92),
    ],
)
def test_a_cluster_goes_to_the_gpu_only_if_that_is_faster_with_its_copies(
    tmp_path: Path, gpus: int, cpu_ns: int, target: str, time: int
) -> None:
    costs = table("cpu_ns", {"*": 0, "w": cpu_ns}) + table("gpu_ns", {"w": 2})
    option = machine(tmp_path, "cores = 2\n" + costs + LINKS)
    answer = plan(save(tmp_path, sdf3(SPREAD)), option, "--gpus", gpus)
    assert [cluster["target"] for cluster in answer["clusters"]] == ["cpu", target, "cpu"]
    assert answer["schedule"]["predicted_time"] == time


def test_the_manuals_machine_file_works(tmp_path: Path) -> None:
    text = (ROOT / "docs/dataflow.md").read_text().split("```toml\n")[1].split("```")[0]
    actors = [node("read", o=64_000), node("fft", i=1000, o=500), node("sum", i=32_000)]
    path = save(tmp_path, pi(*actors, edge("read.o", "fft.i"), edge("fft.o", "sum.i")))
    copy = 10_000 + 256_000 // 25
    time = plan(path, machine(tmp_path, text))["schedule"]["predicted_time"]
    assert time == 20_000 + copy + 64 * 150 + copy + 500
    assert "gpu0" in fringebench("plan", path, machine(tmp_path, text)).stdout
    misspelt = machine(tmp_path, text.replace("sum.i", "sum.in"))
    assert "'fft.o -> sum.in' in [token_bytes]" in fringebench("plan", path, misspelt).stderr


def check_schedule(answer: Any, fifos: list[Fifo], times: dict[str, dict[str, int]]) -> None:
    schedule, clusters = answer["schedule"], answer["clusters"]
    task_of = {}
    for element, tasks in schedule["mapping"].items():
        assert all(a["finish"] <= b["start"] for a, b in pairwise(tasks))
        for task in tasks:
            cluster = clusters[task["cluster"]]
            actors, loops = cluster["actors"], cluster["loops"]
            assert element[:3] == cluster["target"]
            time = loops * sum(times[element[:3]][actor] for actor in actors)
            if cluster["target"] == "gpu" and answer["gpus"] > 1:
                inner = [f for f in fifos if len({f.source, f.target} & set(actors)) == 2]
                time += sum(3 + 2 * f.produced * loops for f in inner)
            assert task["finish"] - task["start"] == time
            for actor in actors:
                for firing in range(task["firing"] * loops, (task["firing"] + 1) * loops):
                    assert task_of.setdefault((actor, firing), (element, task))[1] is task
    q = answer["repetition_vector"]
    assert set(task_of) == {(actor, firing) for actor in q for firing in range(q[actor])}
    for f in fifos:
        passed: dict[tuple[int, int], int] = {}
        for token in range(f.delay, q[f.target] * f.consumed):
            here, writer = task_of[f.source, (token - f.delay) // f.produced]
            there, reader = task_of[f.target, token // f.consumed]
            if writer is reader:
                continue
            pair = id(writer), id(reader)
            passed[pair] = passed.get(pair, 0) + 1
            copy = 0
            if here[:3] != there[:3]:
                copy = 10 + 8 * passed[pair]
            elif here != there and here.startswith("gpu"):
                copy = 3 + 2 * passed[pair]
            assert reader["start"] >= writer["finish"] + copy
    last = max(task["finish"] for _, task in task_of.values())
    assert schedule["critical_path"] <= schedule["predicted_time"] == last


def test_plans_of_random_graphs_respect_every_token(tmp_path: Path) -> None:
    used = set()
    for seed in range(100, 150):
        q, fifos = random_graph(seed)
        if not completes(fifos, [([actor], count) for actor, count in q.items()]):
            continue
        draw = random.Random(seed)
        cpu = {actor: draw.choice([0, 50, 300, 2000]) for actor in q}
        gpu = {actor: draw.randint(0, 50) for actor in q if actor != "a1"}
        option = machine(tmp_path, table("cpu_ns", cpu) + table("gpu_ns", gpu) + LINKS)
        sizes = ["--cores", draw.randint(1, 3), "--gpus", draw.randint(0, 2)]
        answer = plan(save(tmp_path, sdf3(fifos)), option, *sizes)
        check_schedule(answer, fifos, {"cpu": cpu, "gpu": gpu})
        used |= {name for name, tasks in answer["schedule"]["mapping"].items() if tasks}
    assert used == {"cpu0", "cpu1", "cpu2", "gpu0", "gpu1"}


TIMES = table("cpu_ns", {"*": 1000}) + table("gpu_ns", {"b": 1})
SIZE = table("token_bytes", {"float": 4})
BAD = {
    "machine.toml:1: not valid TOML": "cores =",
    "machine.toml:1: unknown key 'core'": "core = 2",
    "'cores' must be a whole number from 1 to 4096": "cores = 0",
    "machine.toml:2: 'a' must be a whole number": "[cpu_ns]\na = 1.5",
    "'b' must be a whole number": "[cpu_ns]\nb = '1'",
    "'cpu_ns' must be a table": "cpu_ns = 1",
    "unknown actor 'c'": "[cpu_ns]\nc = 1",
    "no time for 'b';": "[cpu_ns]\na = 1",
    "must have latency_ns and bytes_per_second": "[host_link]\nlatency_ns = 1",
    "'bytes_per_second' must be a number above 0": HOST.replace("1e9", str(math.nan)),
    "no actor has a time on a GPU": "gpus = 1\n" + table("cpu_ns", {"*": 1}),
    "FIFO 'a.o -> b.i' has no cost; add [host_link]": "gpus = 1\n" + TIMES + SIZE,
    'add "float" to [token_bytes]': "gpus = 1\n" + TIMES + HOST,
    "'a.o -> b.i' overflow": "gpus = 1\n" + TIMES + SIZE + HOST.replace("1e9", "1e-300"),
    "times of 'b' overflow": table("cpu_ns", {"*": 2**52}),
    "has 1000004 tasks": "cores = 2\n" + TIMES,
}


@pytest.mark.parametrize("cause", BAD)
def test_a_bad_or_missing_cost_is_named(tmp_path: Path, cause: str) -> None:
    # A prime number of firings cannot be shared out in loops.
    path = save(tmp_path, pi(node("a", o=1_000_003), node("b", i=1), edge("a.o", "b.i")))
    assert cause in refusal("plan", path, machine(tmp_path, BAD[cause]))


def test_gpus_need_a_machine_file(tmp_path: Path) -> None:
    assert "give --machine" in refusal("plan", save(tmp_path, sdf3(SPREAD)), "--gpus=1")
