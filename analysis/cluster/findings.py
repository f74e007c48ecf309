"""Holds the model against the five findings of Wang and Harris (2013)."""

import math
from dataclasses import dataclass, replace

from analysis.cluster.costs import PUBLISHED_MODELS, SPACE_MODELS, Node, best, predict

STREAMS = (64, 128, 256, 512, 1024, 2048, 3072)
NODES = (6, 10, 21, 45, 78, 90)
SPACE_NODES = 78  # The most below 90 that space division can use.
STREAMING = 8


@dataclass(frozen=True)
class Finding:
    published: str
    modelled: str
    agrees: bool


def _rate(node: Node, models: tuple[str, ...], streams: int, nodes: int) -> float:
    found = best(node, models, streams, nodes, STREAMING)
    return found.flops_per_second if found else 0


def _time_wins(node: Node) -> list[int]:
    return [
        streams
        for streams in STREAMS
        if _rate(node, ("time",), streams, SPACE_NODES)
        > _rate(node, SPACE_MODELS, streams, SPACE_NODES)
    ]


def _ratio(first: float, second: float) -> float:
    return first / second if second else math.nan


def _kept(node: Node, model: str, streams: int) -> float:
    """Give a node's rate among many over its rate among six."""
    many, few = (_rate(node, (model,), streams, nodes) / nodes for nodes in (SPACE_NODES, 6))
    return _ratio(many, few)


def _listed(streams: list[int]) -> str:
    return ", ".join(map(str, streams)) + " streams" if streams else "no size"


def _shown(value: float, form: str) -> str:
    return "(does not fit)" if math.isnan(value) else format(value, form)


def _crossing(node: Node) -> Finding:
    wins = _time_wins(node)
    return Finding(
        "Time division wins below 1024 streams, and space division overtakes by 2048.",
        f"On {SPACE_NODES} nodes, time division wins at {_listed(wins)}.",
        wins == [streams for streams in STREAMS if streams <= 1024],
    )


def _memory(node: Node) -> Finding:
    unlimited = _time_wins(replace(node, memory_bytes=math.inf))
    too_large = [n for n in STREAMS if not predict(node, "time", n, SPACE_NODES, STREAMING)]
    return Finding(
        "The cause is memory, not the network. Time division cannot run 3072 streams.",
        f"Time division lacks memory at {_listed(too_large)}. "
        f"With unlimited memory it wins at {_listed(unlimited)}.",
        3072 in too_large and {2048, 3072} <= set(unlimited),
    )


def _linearity(node: Node) -> Finding:
    kept = {model: _kept(node, model, 512) for model in PUBLISHED_MODELS}
    eight, four = (predict(node, "time", 512, 90, streaming) for streaming in (8, 4))
    gain = eight.flops_per_second / four.flops_per_second if eight and four else math.nan
    shares = ", ".join(f"{model} {_shown(share, '.0%')}" for model, share in kept.items())
    return Finding(
        "Time division scales most linearly, and better with 8 streaming nodes than with 4.",
        f"From 6 to {SPACE_NODES} nodes at 512 streams, a node keeps this much of its rate: "
        f"{shares}. On 90 nodes, 8 streaming nodes give {_shown(gain, '.2f')} times the rate of 4.",
        all(abs(kept["time"] - 1) <= abs(share - 1) for share in kept.values()) and gain > 1.02,
    )


def _broadcast(node: Node) -> Finding:
    gain = _ratio(
        _rate(node, ("broadcast",), 3072, SPACE_NODES),
        _rate(node, ("passing", "passing-double"), 3072, SPACE_NODES),
    )
    kept = _kept(node, "passing", 3072)
    return Finding(
        "With many streams, broadcast beats passing, and passing scales nearly linearly.",
        f"At 3072 streams on {SPACE_NODES} nodes, broadcast has {_shown(gain, '.2f')} times the "
        f"rate of passing. A passing node has {_shown(kept, '.0%')} of its rate among six.",
        gain > 1 and kept > 0.8,
    )


def _loss(node: Node) -> Finding:
    alone = predict(node, "frequency", 1024, 1, STREAMING)
    among_many = best(node, PUBLISHED_MODELS, 1024, 90, STREAMING)
    loss = 1 - among_many.per_node / alone.per_node if alone and among_many else math.nan
    gflops = alone.per_node / 1e9 if alone else math.nan
    return Finding(
        "One GPU reaches 105 Gflop/s. On 90 nodes the best model loses about 30% on each.",
        f"At 1024 streams, one node reaches {_shown(gflops, '.3g')} "
        f"Gflop/s. On 90 nodes the best model loses {_shown(loss, '.0%')} on each.",
        0.15 <= loss <= 0.45,
    )


def findings(node: Node) -> list[Finding]:
    return [find(node) for find in (_crossing, _memory, _linearity, _broadcast, _loss)]
