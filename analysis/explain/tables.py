"""An explanation as tables of plain text, for a terminal or a report to lay out."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields

from analysis.explain.core_time import LoopTime
from analysis.explain.explanation import Explanation
from analysis.explain.hot_spots import HotSpots
from analysis.explain.levels import Level
from analysis.explain.quantity import Quantity
from analysis.explain.shares import Count, Share
from analysis.units import percent, with_prefix

_MARKS = {"measured": "", "simulated": " (s)", "modelled": " (m)"}
LEAST_LISTED_SHARE = 0.005
LEGEND = "(s) is simulated and (m) modelled. A dash is not known, and a note says why."


@dataclass(frozen=True)
class Table:
    title: str
    header: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]
    notes: Mapping[str, list[str]]  # Each distinct reason, with the names of its rows.
    question: int = 0  # Which of Q1 to Q4 it answers, if any.


def cell(quantity: Quantity) -> str:
    return quantity.text() + ("" if quantity.value is None else _MARKS[quantity.origin])


def table_of(
    title: str, header: tuple[str, ...], rows: Mapping[str, tuple[Quantity, ...]], question: int = 0
) -> Table:
    notes: dict[str, list[str]] = {}
    for name, quantities in rows.items():
        for reason in dict.fromkeys(quantity.reason for quantity in quantities if quantity.reason):
            notes.setdefault(reason, []).append(name)
    cells = tuple((name, *map(cell, quantities)) for name, quantities in rows.items())
    return Table(title, ("", *header), cells, notes, question)


def _one_row(title: str, columns: dict[str, Quantity], question: int = 0) -> Table:
    notes = table_of(title, (), {name: (quantity,) for name, quantity in columns.items()}).notes
    return Table(title, tuple(columns), (tuple(map(cell, columns.values())),), notes, question)


def _by_name(rows: Iterable[Share | Count | Level]) -> dict[str, tuple[Quantity, ...]]:
    """Each field after the name is a column."""
    return {row.name: tuple(getattr(row, each.name) for each in fields(row)[1:]) for row in rows}


def _hot_spots(hot: HotSpots) -> Table:
    rows = []
    for spot in hot.spots:
        rows.append((percent(spot.share), "", spot.place))
        for each in spot.instructions:
            after = f", after {each.previous}" if each.previous else ""
            rows.append(("", percent(each.share), f"{each.text}{after}"))
    notes = {hot.reason: ["sampled lines"]} if hot.reason else {}
    header = ("share", "of which", "place")
    return Table(f"Hottest code, by {hot.share_of}", header, tuple(rows), notes)


def _budget(explanation: Explanation) -> Table:
    rows = tuple(
        (part.part, percent(part.share) + _MARKS[part.origin], part.place)
        for part in explanation.budget
        if abs(part.share) >= LEAST_LISTED_SHARE or part is explanation.budget[-1]
    )
    notes = {explanation.why_no_loops: ["time budget"]} if explanation.why_no_loops else {}
    return Table("the time budget", ("", "share", "most in"), rows, notes, question=2)


def _loops(loops: tuple[LoopTime, ...]) -> Table:
    columns = ("sampled", "useful", "narrow", "padding", "other", "branches", "waiting")
    rows = tuple(
        (loop.place or "all others", *(percent(getattr(loop, name)) for name in columns))
        for loop in loops
        if loop.sampled >= 4 * LEAST_LISTED_SHARE
    )
    return Table("the hot loops", ("", *columns), rows, {}, question=2)


def tables_of(explanation: Explanation) -> list[Table]:
    sync, sizing = explanation.synchronisation, explanation.telescope
    prediction = explanation.prediction
    # Flops over next to no traffic would be thousands of times their maximum.
    is_cached = explanation.levels[-1].is_spared
    shares = tuple(s for s in explanation.shares if not (is_cached and s.name == "cache reuse"))
    return [
        _budget(explanation),
        *([_loops(explanation.loops)] if explanation.loops else []),
        _hot_spots(explanation.hot_spots),
        table_of(
            "shares of the maximum",
            ("achieved", "measured maximum", "share", "theoretical maximum", "share"),
            _by_name(shares),
            question=1,
        ),
        table_of(
            "against the SDP parametric model",
            ("model", "executed or compulsory", "counted", "of the model"),
            _by_name(explanation.counts),
            question=1,
        ),
        _one_row("energy of a pass", explanation.energy, question=1),
        _one_row(
            "synchronisation",
            {
                "total": sync.total,
                "waiting": sync.waiting,
                "reduction": sync.reduction,
                "atomics": sync.atomics,
                "load imbalance": sync.imbalance,
            },
            question=3,
        ),
        table_of(
            f"traffic, and the roofline under an FMA roof of {explanation.fma_roof.text()}",
            ("traffic", "of compulsory", "rate", "ceiling", "share", "intensity", "roof"),
            _by_name(explanation.levels),
            question=4,
        ),
        _one_row(
            "Predicted best kernel time",
            {with_prefix(prediction.items, "items"): prediction.seconds},
        ),
        _one_row(
            "This kernel alone, to keep up with the telescope",
            {
                "demand": sizing.demand,
                "one node": sizing.node_rate,
                "nodes": sizing.nodes,
                "power": sizing.power,
                "energy a day": sizing.energy_per_day,
            },
        ),
    ]
