"""An explanation as tables of plain text, for a terminal or a report to lay out."""

from collections.abc import Mapping
from dataclasses import dataclass

from analysis.explain.explanation import Explanation
from analysis.explain.hot_spots import HotSpots
from analysis.explain.quantity import Quantity
from analysis.units import percent, with_prefix

_MARKS = {"measured": "", "simulated": " (s)", "modelled": " (m)"}
LEGEND = "(s) is simulated and (m) modelled. A dash is not known, and a note says why."


@dataclass(frozen=True)
class Table:
    title: str
    header: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]
    notes: tuple[str, ...]


def cell(quantity: Quantity) -> str:
    return quantity.text() + ("" if quantity.value is None else _MARKS[quantity.origin])


def table_of(
    title: str, header: tuple[str, ...], rows: Mapping[str, tuple[Quantity, ...]]
) -> Table:
    """Each distinct reason becomes one note, which names its rows."""
    reasons: dict[str, dict[str, None]] = {}
    for name, quantities in rows.items():
        for quantity in quantities:
            if quantity.reason:
                reasons.setdefault(quantity.reason, {})[name] = None
    return Table(
        title,
        ("", *header),
        tuple((name, *map(cell, quantities)) for name, quantities in rows.items()),
        tuple(f"{', '.join(names)}: {reason}" for reason, names in reasons.items()),
    )


def _one_row(title: str, columns: dict[str, Quantity]) -> Table:
    table = table_of(title, (), {name: (quantity,) for name, quantity in columns.items()})
    return Table(title, tuple(columns), (tuple(row[1] for row in table.rows),), table.notes)


def _hot_spots(hot: HotSpots) -> Table:
    rows = []
    for spot in hot.spots:
        rows.append((percent(spot.share), spot.place))
        for each in spot.instructions:
            after = f", after {each.previous}" if each.previous else ""
            rows.append(("", f"  {percent(each.share)}: {each.text}{after}"))
    notes = (f"sampled lines: {hot.reason}",) if hot.reason else ()
    return Table(f"Hottest code, by {hot.share_of}", ("share", "place"), tuple(rows), notes)


def tables_of(explanation: Explanation) -> list[Table]:
    sync, sizing, prediction = (
        explanation.synchronisation,
        explanation.telescope,
        explanation.prediction,
    )
    return [
        _hot_spots(explanation.hot_spots),
        table_of(
            "Q1: shares of the maximum",
            ("achieved", "measured maximum", "share", "theoretical maximum", "share"),
            {
                s.name: (
                    s.achieved,
                    s.measured_maximum,
                    s.of_measured,
                    s.theoretical_maximum,
                    s.of_theoretical,
                )
                for s in explanation.shares
            },
        ),
        table_of(
            "Q1: against the SDP parametric model",
            ("model", "executed or compulsory", "counted", "of the model"),
            {c.name: (c.modelled, c.declared, c.counted, c.of_model) for c in explanation.counts},
        ),
        _one_row("Q1: energy of a pass", explanation.energy),
        _one_row(
            "Q3: synchronisation",
            {
                "total": sync.total,
                "waiting": sync.waiting,
                "reduction": sync.reduction,
                "atomics": sync.atomics,
                "load imbalance": sync.imbalance,
            },
        ),
        table_of(
            f"Q4: traffic, and the roofline under an FMA roof of {explanation.fma_roof.text()}",
            ("traffic", "of compulsory", "rate", "ceiling", "share", "intensity", "roof"),
            {
                v.name: (
                    v.traffic,
                    v.over_compulsory,
                    v.rate,
                    v.ceiling,
                    v.share,
                    v.intensity,
                    v.roof,
                )
                for v in explanation.levels
            },
        ),
        _one_row(
            "Predicted best kernel time",
            {with_prefix(prediction.items, "items"): prediction.seconds},
        ),
        _one_row(
            "To keep up with the telescope",
            {
                "demand": sizing.demand,
                "one node": sizing.node_rate,
                "nodes": sizing.nodes,
                "power": sizing.power,
                "energy a day": sizing.energy_per_day,
            },
        ),
    ]
