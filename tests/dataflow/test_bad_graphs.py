"""Bad graphs are refused with the place and the cause."""

from pathlib import Path

import pytest
from graphs import Fifo, edge, needs_xml, node, param, pi, save, sdf3
from program import refusal

pytestmark = needs_xml

PAIR = sdf3([Fifo("a", 2, "b", 3)])
LINKED = [node("a", o=1), node("b", i=1), edge("a.o", "b.i")]
BIG = 2**40
BAD = {
    "graph.xml:3: malformed XML": "<sdf3>\n<a>\n</sdf3>",
    "malformed XML: No document": "",
    "a second root": PAIR + PAIR,
    "<html> starts no graph": "<html/>",
    "type is 'csdf'": PAIR.replace('type="sdf"', 'type="csdf"'),
    "graph.xml:2: rate is '2,1'": PAIR.replace('rate="2"', 'rate="2,1"'),
    "rate is '18446744073709551616'": sdf3([Fifo("a", 2**64, "b", 1)]),
    "initialTokens is '-1'": sdf3([Fifo("a", 1, "b", 1, -1)]),
    "graph.xml:4: there is no actor 'c'": PAIR.replace('dstActor="b"', 'dstActor="c"'),
    "two actors are named 'a'": PAIR.replace('name="b"', 'name="a"'),
    "FIFO 'f0' has the rates 0 and 1": sdf3([Fifo("a", 0, "b", 1)]),
    "inconsistent at FIFO 'f1': 'a' produces 1 and 'b' consumes 1, but they must fire in the "
    "ratio 3:2": sdf3([Fifo("a", 2, "b", 3), Fifo("a", 1, "b", 1)]),
    "inconsistent at FIFO 'f0'": sdf3([Fifo("a", 2, "a", 1, 5)]),
    "deadlocks: 'a' needs 2 on FIFO 'f1', which holds 1; 'b' needs 3 on FIFO 'f0', which holds 2": (
        sdf3([Fifo("a", 2, "b", 3), Fifo("b", 3, "a", 2, 3)])
    ),
    "deadlocks: 'a' needs 2 on FIFO 'f0'": sdf3([Fifo("a", 2, "a", 2, 1)]),
    "firings at FIFO 'f1' overflow": sdf3([Fifo("a", BIG, "b", 1), Fifo("b", BIG, "c", 1)]),
    "tokens of FIFO 'f0' overflow": sdf3([Fifo("a", BIG, "b", BIG + 1)]),
    f"'b' fires {BIG} times": sdf3([Fifo("a", BIG, "b", 1)]),
    "limit of 4096 actors": pi(*(node(f"a{i}") for i in range(4097))),
    "has no actors": pi(),
    "graph.xml:3: unknown node kind 'gizmo'": pi(node("a"), node("b", "gizmo")),
    "port kind 'cfg_output'": pi('<node id="a" kind="actor"><port kind="cfg_output"/></node>'),
    "delay 'd' has a setter": pi('<node id="d" kind="delay" expr="1" setter="a"/>'),
    "no delay node 'd'": pi(*LINKED[:2], edge("a.o", "b.i", delay="d")),
    "port 'o' of 'a' has no FIFO": pi(*LINKED[:2]),
    "port 'o' of 'a' has two FIFOs": pi(*LINKED, LINKED[2]),
    "'b' has no output port 'i'": pi(*LINKED[:2], edge("b.i", "a.o")),
    "cyclic: x -> y -> x": pi(param("x", "y"), param("y", "x + 1")),
    "did you mean 'size'": pi(param("size", 1), node("a", o="sise")),
    "divides by zero": pi(param("x", "1 / (1 / 0)")),
    "overflows the limit": pi(param("x", "2^53")),
    "root of a negative": pi(param("x", "min(1, sqrt(-1))")),
    "in 'min(1, 9^999)': it divides by zero, overflows": pi(param("x", "min(1, 9^999)")),
    "1e999 does not fit": pi(param("x", "1e999")),
    "in '(1': Missing parenthesis": pi(param("x", "(1")),
    'Unexpected value "2"': pi(param("x", "1 2")),
    "in '1 == 2': Unexpected": pi(param("x", "1 == 2")),
    "a condition": pi(param("x", "1 ? 2 : 3")),
    "a comma outside": pi(param("x", "1,5")),
    "Too many parameters": pi(param("x", "floor(1, 2)")),
    "unknown parameter '_e'": pi(param("x", "_e")),
    "at most 4096 bytes": pi(param("x", "1+" * 2048 + "1")),
    "unknown function 'log'": pi(param("x", "log(2)")),
    "nests deeper": pi(param("x", "(" * 1000)),
    "deeper than the limit": pi(*(param(f"p{i}", f"p{i + 1}") for i in range(1000))),
    "cannot be negative": pi(node("a", o="1 - 2")),
    "give --set n=VALUE": pi('<node id="n" kind="cfg_in_iface"/>'),
    "absent.pi: No such file": pi(node("a", file="absent.pi")),
}


@pytest.mark.parametrize("cause", BAD)
def test_a_bad_graph_is_refused_with_its_cause(tmp_path: Path, cause: str) -> None:
    message = refusal("plan", save(tmp_path, BAD[cause]))
    assert "graph.xml" in message
    assert cause in message


@pytest.mark.parametrize(
    ("cause", "inner"),
    [
        ("hierarchy is cyclic: top.pi", [node("up", file="top.pi")]),
        ("input port 'i' has no interface", [node("c")]),
        ("rate 1 here and 2 in", [node("i", "src", o=2), node("c", i=1), edge("i.o", "c.i")]),
        ("'n' gets no value from 'b'", ['<node id="n" kind="cfg_in_iface"/>']),
        (
            "inner.pi (as 'b'): the graph deadlocks: 'c'",
            [
                node("i", "src", o=1),
                node("c", i=1, j=1, o=1),
                edge("i.o", "c.i"),
                edge("c.o", "c.j"),
            ],
        ),
    ],
)
def test_a_bad_subgraph_is_refused(tmp_path: Path, cause: str, inner: list[str]) -> None:
    save(tmp_path, pi(*inner), "inner.pi")
    top = pi(node("a", o=1), node("b", file="inner.pi", i=1), edge("a.o", "b.i"))
    assert cause in refusal("plan", save(tmp_path, top, "top.pi"))


def test_a_hierarchy_that_doubles_at_each_level_is_stopped(tmp_path: Path) -> None:
    save(tmp_path, pi(node("leaf")), "0.pi")
    for level in range(1, 30):
        below = f"{level - 1}.pi"
        top = save(tmp_path, pi(node("a", file=below), node("b", file=below)), f"{level}.pi")
    assert "limit of 4096 actors" in refusal("plan", top)


@pytest.mark.parametrize(
    ("cause", "words"),
    [
        ("did you mean 'size'", ["--set=sise=1"]),
        ("whole number", ["--set=size=1.5"]),
        ("set twice", ["--set=size=1", "--set=size=2"]),
        ("--cores 0: give 1 to", ["--cores=0"]),
    ],
)
def test_bad_options_are_refused(tmp_path: Path, cause: str, words: list[str]) -> None:
    assert cause in refusal("plan", save(tmp_path, pi(param("size", 1), node("a"))), *words)
