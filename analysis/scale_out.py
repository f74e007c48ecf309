"""The command `scale-out`."""

import json
import math
from dataclasses import asdict, replace
from pathlib import Path

from tabulate import tabulate

from analysis.cluster.costs import MODELS, PUBLISHED_MODELS, Node, best, predict
from analysis.cluster.findings import NODES, STREAMING, STREAMS, findings
from analysis.command import Options
from analysis.fields import InputError
from analysis.folder import read_folder
from analysis.records import Record
from analysis.units import MISSING, with_prefix

_F_STEPS = ("unpack", "coarse_delay", "fringe_rotation", "fft", "fractional_sample", "corner_turn")
_COLUMNS = ("streams", "budget", "best of paper", "nodes", "cycle", "rate", "by frequency")


def _chosen_record(path: Path) -> Record:
    """Find a record in which one rank only read, and the other did all the correlating."""
    usable = [
        record
        for record in read_folder(path).records
        if record.timing
        and record.params.get("ranks") == 2
        and record.counter("correlator_cycles")
        and record.counter("collect_bytes") == 0
    ]
    if not usable:
        raise InputError(
            f"{path}: has no right record in which one of 2 ranks did all the correlating; "
            "sweep params/correlator-models.toml"
        )
    return max(usable, key=lambda record: record.fields.table("params").number("stations"))


def node_of(record: Record, memory_bytes: float) -> Node:
    params, counters = record.fields.table("params"), record.fields.table("counters")

    def positive(name: str) -> float:
        value = counters.table(name).number("value")
        if value <= 0:
            raise InputError(f"{counters.place}: '{name}' must be positive")
        return value

    fft, streams, blocks, bits = (
        max(int(params.number(name)), least)
        for name, least in (("fft", 2), ("stations", 1), ("blocks", 1), ("bits", 1))
    )
    visibilities = streams * (streams + 1) // 2 * (fft // 2)
    f_s = sum(record.counter(f"{step}_seconds") or 0 for step in _F_STEPS)
    return Node(
        fft=fft,
        bits=bits,
        value_bytes=8 if record.precision == "f32" else 16,
        sample_s=f_s / (streams * fft * blocks),
        flop_s=positive("cross_multiply_seconds") / (8 * visibilities * blocks),
        visibility_s=positive("accumulate_seconds") / visibilities / positive("correlator_cycles"),
        latency_s=positive("link_latency_seconds"),
        link_bytes_per_second=positive("link_bytes_per_second"),
        memory_bytes=memory_bytes,
    )


def _row(node: Node, streams: int, nodes: int) -> list[object]:
    split = predict(node, "frequency", streams, nodes, STREAMING)
    by_frequency = with_prefix(split.flops_per_second if split else None, "flop/s")
    if not (found := best(node, PUBLISHED_MODELS, streams, nodes, STREAMING)):
        return [streams, nodes, "none fits", MISSING, MISSING, MISSING, by_frequency]
    used = f"{found.correlation_nodes} + {found.streaming_nodes}"
    cycle, rate = with_prefix(found.cycle_s, "s"), with_prefix(found.flops_per_second, "flop/s")
    return [streams, nodes, found.model, used, cycle, rate, by_frequency]


def _as_text(node: Node, link_origin: str) -> str:
    lines = [
        f"Measured on one rank: {with_prefix(node.sample_s, 's')} a sample up to the corner turn, "
        f"then {with_prefix(1 / node.flop_s, 'flop/s')}; FFT {node.fft}, {node.bits} bits.",
        f"Link: {with_prefix(node.link_bytes_per_second, 'B/s')} ({link_origin}), latency "
        f"{with_prefix(node.latency_s, 's')}. Memory: {with_prefix(node.memory_bytes, 'B')}.",
        "All that follows is modelled. Nodes are correlation nodes + streaming nodes.",
        "",
    ]
    rows = [_row(node, streams, nodes) for streams in STREAMS for nodes in NODES]
    lines.append(tabulate(rows, _COLUMNS, "plain", stralign="right"))
    lines += ["", "Against Wang and Harris (2013):"]
    for number, finding in enumerate(findings(node), start=1):
        lines.append(f"{number}. {finding.published}")
        lines.append(f"   {'Agrees' if finding.agrees else 'Differs'}. {finding.modelled}")
    return "\n".join(lines)


def _as_json(node: Node, link_origin: str) -> str:
    predictions = [
        asdict(found)
        for streams in STREAMS
        for nodes in NODES
        for model in MODELS
        if (found := predict(node, model, streams, nodes, STREAMING))
        and found.correlation_nodes == nodes
    ]
    found_here = [asdict(finding) for finding in findings(node)]
    inputs = asdict(node) | {"link_origin": link_origin}
    return json.dumps(
        {"origin": "modelled", "node": inputs, "predictions": predictions, "findings": found_here},
        indent=1,
    )


def main(options: Options) -> int:
    link, latency = options["--link"], options["--latency"]
    for flag, text in (("--link", link), ("--latency", latency)):
        if text and not 1e-12 <= float(text) < math.inf:
            raise InputError(f"{flag} is {text}; give a positive number")
    node = node_of(_chosen_record(Path(options["folder"])), float(options["--memory"]))
    node = replace(
        node,
        link_bytes_per_second=float(link or node.link_bytes_per_second),
        latency_s=float(latency or node.latency_s),
    )
    link_origin = "stated" if link else "measured inside one node"
    print((_as_json if options["--json"] else _as_text)(node, link_origin))
    return 0
