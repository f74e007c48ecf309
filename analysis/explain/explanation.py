"""Everything that can be said of a record."""

from dataclasses import dataclass

from analysis.explain.assumptions import Assumptions
from analysis.explain.hot_spots import HotSpots, hot_spots_of
from analysis.explain.levels import Level, levels_of
from analysis.explain.limiter import Limiter, limiter_of
from analysis.explain.quantity import Quantity
from analysis.explain.run import Run
from analysis.explain.scaling import Prediction, prediction_for, series_of
from analysis.explain.shares import Count, Share, counts_of, shares_of
from analysis.explain.synchronisation import Synchronisation, synchronisation_of
from analysis.explain.telescope import Sizing, sizing_of
from analysis.folder import Folder


@dataclass(frozen=True)
class Explanation:
    seconds: Quantity  # The median kernel time, which every rate and share is based on.
    limiter: Limiter
    hot_spots: HotSpots
    shares: tuple[Share, ...]
    counts: tuple[Count, ...]
    energy: dict[str, Quantity]
    fma_roof: Quantity  # For the threads and the instruction set that ran.
    levels: tuple[Level, ...]
    synchronisation: Synchronisation
    prediction: Prediction
    telescope: Sizing


def _energy(run: Run) -> dict[str, Quantity]:
    energy = run.counter("gpu_energy" if run.is_on_gpu else "energy", "J")
    known = {
        "energy": energy,
        "for each item": energy.over(Quantity(run.timing.items, ""), "J"),
        "efficiency": run.executed_flops.over(energy, "flop/J"),
    }
    return known if run.is_on_gpu else known | {"idle power": run.counter("idle_power", "W")}


def _explain(run: Run, series: list[Run], assumed: Assumptions, items: float | None) -> Explanation:
    levels, sync = levels_of(run), synchronisation_of(run)
    shares = shares_of(run, levels[-1], assumed)
    return Explanation(
        seconds=run.seconds,
        limiter=limiter_of(run, levels, shares, sync, assumed),
        hot_spots=hot_spots_of(run),
        shares=shares,
        counts=counts_of(run, levels[-1], assumed),
        energy=_energy(run),
        fma_roof=run.own_fma_roof(),
        levels=levels,
        synchronisation=sync,
        prediction=prediction_for(run, series, assumed, items),
        telescope=sizing_of(run, assumed),
    )


def explain_folders(
    folders: list[Folder], assumed: Assumptions | None = None, items: float | None = None
) -> list[list[Explanation | None]]:
    """Explain each record of each folder, in their order. One without a time gets None.

    A prediction is for `items`, and draws on all the folders. Raises InputError on a damaged field.
    """
    runs = [
        [Run(r, r.timing, folder.machine) if r.timing else None for r in folder.records]
        for folder in folders
    ]
    series: dict[tuple[object, ...], list[Run]] = {}
    for run in (run for of_folder in runs for run in of_folder if run):
        series.setdefault(series_of(run), []).append(run)
    return [
        [
            _explain(run, series[series_of(run)], assumed or Assumptions(), items) if run else None
            for run in of_folder
        ]
        for of_folder in runs
    ]
