"""The command `scale-out`."""

import json
import math
import sys
from dataclasses import asdict, replace
from pathlib import Path

from analysis.cluster.costs import MODELS, PUBLISHED_MODELS, Node, best, predict
from analysis.cluster.findings import NODES, STREAMING, STREAMS, findings
from analysis.fields import InputError
from analysis.folder import read_folder
from analysis.records import Record
from analysis.units import with_prefix

_F_STEPS = ("unpack", "coarse_delay", "fringe_rotation", "fft", "fractional_sample", "corner_turn")


def _chosen_record(path: Path) -> Record:
    usable = [
        record
        for record in read_folder(path).records
        if (record.kernel, record.variant, record.status) == ("correlator", "mpi-time", "ok")
        and record.params.get("ranks") == 2
    ]
    if not usable:
        raise InputError(
            f"{path}: has no right record of the correlator's mpi-time on 2 ranks; "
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
    f_s = sum(counters.table(f"{step}_seconds").optional_number("value") or 0 for step in _F_STEPS)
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


def _as_text(node: Node, link_origin: str) -> str:
    lines = [
        f"Measured on one rank: {with_prefix(node.sample_s, 's')} a sample up to the corner turn, "
        f"then {with_prefix(1 / node.flop_s, 'flop/s')}; FFT {node.fft}, {node.bits} bits.",
        f"Link: {with_prefix(node.link_bytes_per_second, 'B/s')} ({link_origin}), latency "
        f"{with_prefix(node.latency_s, 's')}. Memory: {with_prefix(node.memory_bytes, 'B')}.",
        "All that follows is modelled. Nodes are correlation nodes + streaming nodes.",
        "",
    ]
    form = "{:>7} {:>6}  {:<14} {:>7} {:>9} {:>13}  {:>13}"
    lines.append(
        form.format("streams", "budget", "best of paper", "nodes", "cycle", "rate", "by frequency")
    )
    for streams in STREAMS:
        for nodes in NODES:
            found = best(node, PUBLISHED_MODELS, streams, nodes, STREAMING)
            split = predict(node, "frequency", streams, nodes, STREAMING)
            lines.append(
                form.format(
                    streams,
                    nodes,
                    found.model if found else "none fits",
                    f"{found.correlation_nodes} + {found.streaming_nodes}" if found else "-",
                    with_prefix(found.cycle_s if found else None, "s"),
                    with_prefix(found.flops_per_second if found else None, "flop/s"),
                    with_prefix(split.flops_per_second if split else None, "flop/s"),
                )
            )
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


def main(arguments: list[str]) -> int:
    folder, memory, link, latency, form = arguments
    try:
        for flag, text in (("--link", link), ("--latency", latency)):
            if text and not 1e-12 <= float(text) < math.inf:
                raise InputError(f"{flag} is {text}; give a positive number")
        node = node_of(_chosen_record(Path(folder)), float(memory))
    except (InputError, OSError) as error:
        print(f"fringebench: {error}", file=sys.stderr)
        return 2
    node = replace(
        node,
        link_bytes_per_second=float(link or node.link_bytes_per_second),
        latency_s=float(latency or node.latency_s),
    )
    link_origin = "stated" if link else "measured inside one node"
    print((_as_json if form == "json" else _as_text)(node, link_origin))
    return 0
