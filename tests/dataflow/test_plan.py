"""Repetitions and clusters, against published graphs, worked cases and a token simulation."""

import json
import math
import random
import re
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pytest
from graphs import (
    DATA,
    HAS_XML,
    Fifo,
    completes,
    edge,
    needs_data,
    needs_xml,
    node,
    param,
    pi,
    plan,
    random_graph,
    save,
    sdf3,
)
from program import fringebench, refusal

CASES = json.loads((DATA / "expected.json").read_text())["cases"] if DATA.exists() else []


@pytest.mark.skipif(HAS_XML, reason="built with pugixml and muparser")
def test_a_build_without_readers_says_what_to_install(tmp_path: Path) -> None:
    assert "libpugixml-dev and libmuparser-dev" in refusal("plan", save(tmp_path, pi(node("a"))))


@needs_xml
@needs_data
@pytest.mark.parametrize("number", range(9))
def test_published_graphs_give_the_expected_answers(number: int) -> None:
    assert len(CASES) == 9
    case = dict(CASES[number])
    words = [DATA / case.pop("file"), *(f"--set={k}={v}" for k, v in case.pop("overrides").items())]
    for cores, firings in case.pop("clustered_firings", {}).items():
        assert plan(*words, "--cores", cores)["clustered_firings"] == firings
    answer = plan(*words)
    assert {key: answer[key] for key in case} == case


@needs_xml
@needs_data
def test_apgan_nests_the_rate_converter() -> None:
    assert "7(7(3(a b) 2c) 4d) 32(e 5f)\n" in fringebench("plan", DATA / "samplerate.xml").stdout


@needs_xml
@needs_data
def test_a_million_firings_shrink_to_as_few_tasks_as_two_thousand() -> None:
    answer = plan(DATA / "difx_cpu.pi", "--set=NUM_ANT=32", "--set=NUM_FFTS=4096", "--cores=8")
    assert answer["total_firings"] == 8 * 32 * 4096 + 4096 + 27
    assert answer["clustered_firings"] == 43


@needs_xml
def test_random_graphs_deadlock_as_simulated_and_clustering_adds_no_deadlock(
    tmp_path: Path,
) -> None:
    seen = set()
    for seed in range(60):
        q, fifos = random_graph(seed)
        path, cores = save(tmp_path, sdf3(fifos)), 1 + seed % 4
        if not completes(fifos, [([actor], times) for actor, times in q.items()]):
            assert "deadlocks" in refusal("plan", path), seed
            seen.add("deadlock")
            continue
        answer = plan(path, "--cores", cores)
        clusters = answer["clusters"]
        assert answer["repetition_vector"] == q, seed
        members = [(a, c["firings"] * c["loops"]) for c in clusters for a in c["actors"]]
        assert sorted(members) == sorted(q.items()), seed
        assert completes(fifos, [(c["actors"] * c["loops"], c["firings"]) for c in clusters]), seed
        for cluster in clusters:
            seen.add(cluster["pattern"])
            count = q[cluster["actors"][0]]
            least = next((k for k in range(cores, count) if count % k == 0), count)
            assert cluster["firings"] == (count if cluster["pattern"] == "undone" else least), seed
    assert seen == {"deadlock", "URC", "SRV", "none", "undone"}


@needs_xml
@pytest.mark.parametrize(
    ("more", "groups"),
    [
        ([], [["a", "b"], ["s"]]),
        ([Fifo("a", 1, "b", 1, delay=1)], [["a"], ["b"], ["s"]]),
        ([Fifo("a", 1, "c", 4), Fifo("c", 4, "b", 1)], [["a"], ["b"], ["c"], ["s"]]),
    ],
)
def test_a_delay_or_a_detour_keeps_actors_apart(
    tmp_path: Path, more: list[Fifo], groups: list[list[str]]
) -> None:
    path = save(tmp_path, sdf3([Fifo("s", 4, "a", 1), Fifo("a", 1, "b", 1), *more]))
    assert sorted(cluster["actors"] for cluster in plan(path)["clusters"]) == groups


@needs_xml
def test_apgan_schedules_of_random_acyclic_graphs_can_run(tmp_path: Path) -> None:
    for seed in range(15):
        q, drawn = random_graph(seed)
        fifos = [replace(fifo, delay=0) for fifo in drawn if fifo.source < fifo.target]
        text = plan(save(tmp_path, sdf3(fifos)))["sequential_schedule"]
        innermost = re.compile(r"(\d+)(?:(a\d)|\(((?:a\d ?)+)\))")
        while innermost.search(text):
            text = innermost.sub(lambda m: " ".join([m[2] or m[3]] * int(m[1])), text)
        assert Counter(text.split()) == q, seed
        assert completes(fifos, [(text.split(), 1)]), seed


@needs_xml
def test_components_are_solved_apart_and_zero_rates_silence_an_actor(tmp_path: Path) -> None:
    fifos = [Fifo("a", 2, "b", 3), Fifo("b", 0, "off", 0), Fifo("c", 10, "d", 2)]
    answer = plan(save(tmp_path, sdf3(fifos)))
    assert answer["repetition_vector"] == {"a": 3, "b": 2, "off": 0, "c": 1, "d": 5}
    assert answer["clustered_firings"] == 4


@needs_xml
def test_a_tight_cycle_that_repeats_a_billion_times_is_not_stepped_through(tmp_path: Path) -> None:
    fifos = [Fifo("s", 10**9, "a", 1), Fifo("a", 1, "b", 1), Fifo("b", 1, "a", 1, delay=1)]
    assert plan(save(tmp_path, sdf3(fifos)))["clustered_firings"] == 2 * 10**9 + 1


@needs_xml
def test_expressions_are_computed_in_double_and_rounded(tmp_path: Path) -> None:
    values = {
        "7/2*2": 7,
        "8/3": 3,
        "10-3-2": 5,
        "2^3^2": 512,
        "-2^2": -4,
        "2^-1*8 - -1": 5,
        "+floor (2.5)": 2,
        "max(1, 2, 3) + min + _pi": 33,
        "floor(7/2) + ceil(0.1) * 10": 13,
        "max(1, min(9, sqrt(16)))": 4,
        "128e6": 128_000_000,
        "(last + 1) * 2": 8,
    }
    later = [param("last", 2.6), param("min", "10 * last - 10"), param("_pi", 10), node("a")]
    text = pi(*(param(f"p{i}", e) for i, e in enumerate(values)), *later)
    found = plan(save(tmp_path, text))["parameters"]
    assert {e: found[f"p{i}"] for i, e in enumerate(values)} == values


def random_expression(draw: random.Random, depth: int) -> str:
    sign = draw.choice(["", "", "", "-", "+"])
    if depth == 0:
        return sign + draw.choice(["2.0", "3.", ".5", "1e1", "n"])
    a, b = (random_expression(draw, draw.randrange(depth)) for _ in range(2))
    operations = [f"{a}{operator}{b}" for operator in ("+", " - ", "*", "/", "^")]
    calls = [f"({a})", f"floor ({a})", f"ceil({a})", f"sqrt({a})", f"min({a},{b})", f"max({a},{b})"]
    return draw.choice([*operations, *operations, *(sign + call for call in calls)])


@needs_xml
def test_random_expressions_have_the_values_that_python_gives_them(tmp_path: Path) -> None:
    draw, values = random.Random(1), {}
    names = {"n": 7.0, "sqrt": math.sqrt}
    names |= {"floor": lambda x: float(math.floor(x)), "ceil": lambda x: float(math.ceil(x))}
    while len(values) < 500:
        text = f"floor(1000 * ({random_expression(draw, 5)}))"
        with suppress(ArithmeticError, TypeError, ValueError):
            if abs(value := eval(text.replace("^", "**"), names)) < 2**53:
                values[text] = value
    graph = pi(*(param(f"p{i}", e) for i, e in enumerate(values)), param("n", 7), node("a"))
    found = plan(save(tmp_path, graph))["parameters"]
    assert {e: found[f"p{i}"] for i, e in enumerate(values)} == values


@needs_xml
def test_interfaces_scale_a_subgraph_and_a_port_name_hides_a_parameter(tmp_path: Path) -> None:
    inner = [
        '<node id="n" kind="cfg_in_iface"/>',
        node("i", "src", o="n"),
        node("keep", "roundbuffer", i=3, o=1),
        node("o", "snk", i=1),
        edge("i.o", "keep.i"),
        edge("keep.o", "o.i"),
    ]
    top = [
        param("n", 1000),
        param("size", 10),
        node("a", o="2 * size"),
        node("sub", file="Algo/inner.pi", i="n", o=1),
        node("b", i=2),
        '<edge kind="dependency" source="size" target="sub" targetport="n"/>',
        edge("a.o", "sub.i"),
        edge("sub.o", "b.i"),
    ]
    save(tmp_path, pi(*inner), "Algo/inner.pi")
    answer = plan(save(tmp_path, pi(*top), "Algo/top.pi"))
    assert answer["repetition_vector"] == {"a": 1, "sub": 2, "sub/keep": 4, "b": 1}
    assert answer["leaf_firings"] == {"a": 1, "sub/keep": 8, "b": 1}
    assert (answer["compute_firings"], answer["clustered_firings"]) == (2, 3)


@needs_xml
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_saved_on_windows_read_like_clean_ones(tmp_path: Path, encoding: str) -> None:
    path = tmp_path / "graph.xml"
    path.write_text(sdf3([Fifo("é&amp;", 2, "b", 3)]), encoding, newline="\r\n")
    assert plan(path)["repetition_vector"] == {"é&": 3, "b": 2}
