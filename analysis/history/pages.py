"""A history as blocks of a document."""

import math
from datetime import datetime

from analysis.folder import Folder
from analysis.gate.rules import Rules
from analysis.history.series import Series, series_in
from analysis.study.document import Block, Bullets, Heading, Item, Plot
from analysis.study.figures import Chart, Mark, label, scale_values
from analysis.units import listed
from analysis.versions import in_order

MOST_NAMES = 24
MOST_IN_A_REPORT = 4


def _marks(series: Series, places: list[float]) -> list[Mark]:
    marks = []
    for place, entry in zip(places, series.entries, strict=True):
        seconds = sorted(entry.seconds)
        value, middle = 1e3 * math.exp(entry.level), seconds[len(seconds) // 2]
        low, high = seconds[len(seconds) // 4], seconds[-1 - len(seconds) // 4]
        marks.append(Mark(place, value, value * low / middle, value * high / middle))
    return marks


def _chart(series: Series, places: list[float], height: float) -> Chart:
    chart, marks = Chart(height, []), _marks(series, places)
    chart.marks(marks, 0)
    scale_values(chart.axes, marks)
    chart.axes.set_ylabel("Time of a pass (ms)")
    return chart


def over_commits(series: Series) -> Plot:
    count = len(series.entries)
    chart = _chart(series, list(range(count)), 1.9)
    for segment in series.segments:
        level = 1e3 * math.exp(series.level_of(segment))
        chart.axes.hlines(level, segment[0] - 0.5, segment[-1] + 0.5, "0.5", linewidth=1)
    for step in series.steps:
        chart.axes.axvline(step.index - 0.5, color="#D55E00", linestyle="--", linewidth=1)
    shown = range(count - 1, -1, -math.ceil(count / MOST_NAMES))
    names = [label(series.entries[index].version.name, 15) for index in shown]
    chart.axes.set_xticks(shown, names, rotation=35, ha="right", fontsize=7)
    caption = f"{series.name} over commits, on {series.machine}. A dashed line is a step."
    return chart.finish(
        f"history {series.name}", f"{caption} Bars span the middle half of the runs."
    )


def over_dates(series: Series) -> list[Block]:
    try:
        dates = [datetime.fromisoformat(entry.version.started) for entry in series.entries]
    except ValueError:  # The earliest records have none.
        return []
    chart = _chart(series, [date.timestamp() for date in dates], 1.3)
    first, last = min(dates), max(dates)
    ticks = [first + (last - first) * n / 4 for n in range(5 if last > first else 1)]
    form = "%Y-%m-%d" if (last - first).days >= 4 else "%b %d %H:%M:%S"
    chart.axes.set_xticks([t.timestamp() for t in ticks], [t.strftime(form) for t in ticks])
    caption = f"{series.name} by when each commit was first measured, in UTC."
    return [chart.finish(f"dates {series.name}", caption)]


def findings(all_series: list[Series]) -> Bullets:
    items = [Item(text, f"{series.name}:") for series in all_series for text in series.sentences()]
    return Bullets(items or [Item("No point's time has a step beyond its noise.")])


def commits_section(folders: list[Folder]) -> tuple[list[Item], list[Block]]:
    """For a report: what its first page must say of several commits, and the section on them."""
    varying = [series for series in series_in(folders, Rules()) if len(series.entries) > 1]
    if not varying:
        return [], []
    versions = in_order(entry.version for series in varying for entry in series.entries)
    text = (
        f"The same points were measured at {len(versions)} commits: "
        f"{listed([version.name for version in versions], 12)}. Rankings and limiters are for each "
        "variant's newest, and no sweep mixes two."
    )
    found = findings(varying)
    plotted = sorted(varying, key=lambda series: not series.steps)[:MOST_IN_A_REPORT]
    section: list[Block] = [Heading(2, "Commits compared", "commits"), found]
    notice = [Item(text, "Several commits:", "commits"), *found.items[:MOST_IN_A_REPORT]]
    return notice, [*section, *map(over_commits, plotted)]
