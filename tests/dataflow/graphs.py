"""Writes dataflow graphs, and runs `plan` on them."""

import json
import math
import random
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pytest
from program import BUILD, ROOT, fringebench

DATA = ROOT / "../shared/data/dataflow"
# The folder's files may be compiled as one, which is named after it.
HAS_XML = bool(re.search("dataflow[/_]xml[/_]", (BUILD / "compile_commands.json").read_text()))
needs_xml = pytest.mark.skipif(not HAS_XML, reason="built without pugixml or muparser")
needs_data = pytest.mark.skipif(not DATA.exists(), reason="../shared/data/dataflow is absent")


@dataclass
class Fifo:
    source: str
    produced: int
    target: str
    consumed: int
    delay: int = 0


def plan(*words: object) -> Any:
    return json.loads(fringebench("plan", "--json", *words).stdout)


def sdf3(fifos: list[Fifo], times: dict[str, int] | None = None) -> str:
    """FIFO i is the channel `fi`, and its tokens have 8 bytes."""
    ports: dict[str, str] = {}
    channels = properties = ""
    for i, f in enumerate(fifos):
        for actor, way, rate in (f.source, "out", f.produced), (f.target, "in", f.consumed):
            port = f'<port name="{way}{i}" type="{way}" rate="{rate}"/>'
            ports[actor] = ports.get(actor, "") + port
        channels += (
            f'<channel name="f{i}" srcActor="{f.source}" srcPort="out{i}" dstActor="{f.target}"'
            f' dstPort="in{i}" initialTokens="{f.delay}"/>\n'
        )
        properties += f'<channelProperties channel="f{i}"><tokenSize sz="8"/></channelProperties>'
    for actor, time in (times or {}).items():
        properties += (
            f'<actorProperties actor="{actor}"><processor type="p" default="true">'
            f'<executionTime time="{time}"/></processor></actorProperties>'
        )
    actors = "".join(f'<actor name="{name}">{text}</actor>\n' for name, text in ports.items())
    return (
        f'<sdf3 type="sdf"><applicationGraph><sdf>\n{actors}{channels}</sdf>'
        f"<sdfProperties>{properties}</sdfProperties></applicationGraph></sdf3>"
    )


def pi(*elements: str) -> str:
    """Element i is on line i + 2."""
    return "\n".join(["<graphml><graph>", *elements, "</graph></graphml>"])


def param(name: str, expr: object) -> str:
    return f'<node id="{name}" kind="param" expr="{expr}"/>'


def node(name: str, kind: str = "actor", file: str = "", **rates: object) -> str:
    """Ports whose names start with `o` are outputs."""
    ports = "".join(
        f'<port name="{port}" kind="{"output" if port[0] == "o" else "input"}" expr="{rate}"/>'
        for port, rate in rates.items()
    )
    return f'<node id="{name}" kind="{kind}"><data key="graph_desc">{file}</data>{ports}</node>'


def edge(source: str, target: str, delay: str = "") -> str:
    """Both ends are written `actor.port`."""
    (a, out), (b, into) = source.split("."), target.split(".")
    data = f'<data key="delay">{delay}</data>' if delay else ""
    return (
        f'<edge kind="fifo" type="float" source="{a}" sourceport="{out}" target="{b}"'
        f' targetport="{into}">{data}</edge>'
    )


def save(folder: Path, text: str, name: str = "graph.xml") -> Path:
    (folder / name).parent.mkdir(exist_ok=True)
    (folder / name).write_text(text)
    return folder / name


def random_graph(seed: int) -> tuple[dict[str, int], list[Fifo]]:
    """A connected graph, made from its repetition vector. It may have cycles, and may deadlock."""
    draw = random.Random(seed)
    choices = draw.sample([1, 2, 3, 4, 6, 8, 12], 3)
    counts = [draw.choice(choices) for _ in range(draw.randint(3, 8))]
    q = {f"a{i}": count // math.gcd(*counts) for i, count in enumerate(counts)}
    pairs = [(draw.randrange(i), i) for i in range(1, len(q))]
    pairs += [(draw.randrange(len(q)), draw.randrange(len(q))) for _ in range(draw.randint(1, 4))]
    draw.shuffle(pairs)
    fifos = []
    for i, j in pairs:
        a, b = f"a{i}", f"a{j}"
        tokens = math.lcm(q[a], q[b]) * draw.randint(1, 3)
        delay = draw.randint(0, 2 * tokens) if i >= j or draw.random() < 0.15 else 0
        fifos.append(Fifo(a, tokens // q[a], b, tokens // q[b], delay))
    return q, fifos


def completes(fifos: list[Fifo], blocks: list[tuple[list[str], int]]) -> bool:
    """Whether each block, a sequence of firings that cannot wait midway, can run so many times."""
    tokens = [f.delay for f in fifos]
    left = [times for _, times in blocks]

    def after(sequence: list[str]) -> list[int] | None:
        held = tokens
        for actor in sequence:
            held = [n - f.consumed * (f.target == actor) for n, f in zip(held, fifos, strict=True)]
            if min(held) < 0:
                return None
            held = [n + f.produced * (f.source == actor) for n, f in zip(held, fifos, strict=True)]
        return held

    while any(left):
        for i, (sequence, _) in enumerate(blocks):
            if left[i] and (held := after(sequence)) is not None:
                tokens = held
                left[i] -= 1
                break
        else:
            return False
    return tokens == [f.delay for f in fifos]
