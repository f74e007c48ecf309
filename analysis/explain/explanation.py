"""Everything that can be said of a record."""

from dataclasses import dataclass

from analysis.explain.advice import advice_of
from analysis.explain.assumptions import Assumptions
from analysis.explain.budget import Part, budget_of
from analysis.explain.core_time import LoopTime
from analysis.explain.hot_spots import HotSpots, hot_spots_of
from analysis.explain.levels import Level, levels_of
from analysis.explain.limiter import Limiter, limiter_of
from analysis.explain.point import TimedPoint
from analysis.explain.quantity import Quantity
from analysis.explain.scaling import Prediction, prediction_for, series_of
from analysis.explain.shares import Count, Share, counts_of, shares_of
from analysis.explain.synchronisation import Synchronisation, synchronisation_of
from analysis.explain.telescope import Sizing, sizing_of
from analysis.folder import Folder
from analysis.records import Record, grouped


@dataclass(frozen=True)
class Explanation:
    seconds: Quantity  # The median kernel time, which every rate and share is based on.
    limiter: Limiter
    budget: tuple[Part, ...]  # The largest first, and the unexplained last.
    loops: tuple[LoopTime, ...]
    why_no_loops: str
    advice: tuple[str, ...]
    hot_spots: HotSpots
    shares: tuple[Share, ...]
    counts: tuple[Count, ...]
    energy: dict[str, Quantity]
    fma_roof: Quantity  # For the threads and the instruction set that ran.
    levels: tuple[Level, ...]
    synchronisation: Synchronisation
    prediction: Prediction
    telescope: Sizing


Explained = list[tuple[Folder, Record, Explanation | None]]  # None for a record without a time.


def _energy(point: TimedPoint) -> dict[str, Quantity]:
    energy = point.counter("gpu_energy" if point.record.device else "energy", "J")
    known = {
        "energy": energy,
        "for each item": energy.over(Quantity(point.timing.items, ""), "J"),
        "efficiency": point.executed_flops.over(energy, "flop/J"),
    }
    return (
        known if point.record.device else known | {"idle power": point.counter("idle_power", "W")}
    )


def explain(
    point: TimedPoint, series: list[TimedPoint], assumed: Assumptions, items: float | None
) -> Explanation:
    """The prediction is for `items`, and rests on the `series`."""
    levels, sync = levels_of(point), synchronisation_of(point)
    shares = shares_of(point, levels[-1], assumed)
    budget = budget_of(point, sync)
    return Explanation(
        seconds=point.seconds,
        limiter=limiter_of(point, budget, levels, shares, sync, assumed),
        budget=budget.parts,
        loops=budget.loops,
        why_no_loops=budget.reason,
        advice=advice_of(point, budget),
        hot_spots=hot_spots_of(point),
        shares=shares,
        counts=counts_of(point, levels[-1], assumed),
        energy=_energy(point),
        fma_roof=point.own_fma_ceiling(),
        levels=levels,
        synchronisation=sync,
        prediction=prediction_for(point, series, assumed, items),
        telescope=sizing_of(point, assumed),
    )


def explain_folders(folders: list[Folder], assumed: Assumptions, items: float | None) -> Explained:
    """A prediction draws on all the folders. Raises InputError on a damaged field."""
    points = [
        (folder, r, TimedPoint(r, r.timing, folder.machine) if r.timing else None)
        for folder in folders
        for r in folder.records
    ]
    series = grouped((point for _, _, point in points if point), series_of)
    return [
        (folder, record, explain(p, series[series_of(p)], assumed, items) if p else None)
        for folder, record, p in points
    ]
