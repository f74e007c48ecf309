"""The plots of one sweep: speed along an axis, or a row for each variant."""

import math
import re

from analysis.records import text_of
from analysis.study.axes import Axis
from analysis.study.collection import Point
from analysis.study.document import Plot
from analysis.study.figures import (
    MAX_LABEL,
    MAX_ROWS,
    MAX_SERIES,
    Chart,
    label,
    row_chart,
    scale_values,
)
from analysis.units import in_words, listed

MAX_PARTS = 5  # With MAX_SERIES lines in each, enough for 35 variants.
MAX_TICKS = 13
MIN_TICK_GAP = 0.05  # Of the axis.


def speed_unit(points: list[Point], items: str) -> tuple[float, str]:
    """Give a divisor for speeds, and the title of their axis."""
    unit, word = in_words(max(point.speed for point in points))
    return unit, f"{word}{items} a second".capitalize()


def _spaced(chart: Chart, places: list[float]) -> set[float]:
    """Keep the places whose labels have room on the chart's scale. REQUIRES: they ascend."""
    drawn = chart.axes.xaxis.get_transform().transform(places).ravel()
    kept = [0]
    for index in range(1, len(places)):
        if drawn[index] - drawn[kept[-1]] >= MIN_TICK_GAP * (drawn[-1] - drawn[0]):
            kept.append(index)
    return {places[index] for index in kept}


def _set_places(chart: Chart, axis: Axis) -> None:
    ticks = sorted((place, key[0]) for key, place in axis.places.items())
    ticks = ticks[:: 1 + (len(ticks) - 1) // MAX_TICKS]
    places = [place for place, _ in ticks]
    positive = [place for place in places if place > 0]
    is_log = axis.is_numeric and len(positive) > 1 and positive[-1] >= 8 * positive[0]
    if is_log and len(positive) == len(places):
        chart.axes.set_xscale("log")
    elif is_log:
        chart.axes.set_xscale("symlog", linthresh=positive[0], linscale=0.4)
        chart.axes.set_xlim(places[0] - 0.2 * positive[0], max(axis.places.values()) * 1.2)
    chart.axes.minorticks_off()
    most = 80 // len(ticks) + 4
    spaced = _spaced(chart, places)
    texts = [label(text_of(v), most) if v is not None and p in spaced else "" for p, v in ticks]
    chart.axes.set_xticks(places, texts)
    followers = f" (with {', '.join(axis.names[1:])})" if axis.names[1:] else ""
    chart.axes.set_xlabel(label(axis.names[0] + followers + ", logarithmic" * is_log, 90))


def line_plots(axis: Axis, name: str, items: str) -> list[Plot]:
    """Split many lines over plots with one scale, fastest first."""
    lines = sorted(axis.lines.items(), key=lambda pair: -max(point.speed for point in pair[1]))
    shown = lines[: MAX_PARTS * MAX_SERIES]
    unit, quantity = speed_unit(shown[0][1], items)
    marks = {text: [p.speed_mark(axis.place(p), unit) for p in line] for text, line in shown}
    size = math.ceil(len(shown) / math.ceil(len(shown) / MAX_SERIES))
    plots = []
    for start in range(0, len(shown), size):
        part = [text for text, _ in shown[start : start + size]]
        chart = Chart(2.3, part)
        for index, text in enumerate(part):
            chart.marks(marks[text], index, "-" if axis.is_numeric else ":")
        is_log = scale_values(chart.axes, [mark for line in marks.values() for mark in line])
        chart.axes.set_ylabel(label(quantity) + "\n(logarithmic)" * is_log)
        chart.axes.grid(color="0.92")
        _set_places(chart, axis)
        which = f", lines {start + 1} to {start + len(part)} of {len(lines)} from the fastest"
        caption = f"Speed against {axis.name}{which if len(lines) > len(part) else ''}."
        plots.append(chart.finish(f"{name} {axis.name}", caption))
    return plots


def _shortened(row: str) -> str:
    """Count the flags that are off, where the whole would be cut."""
    if len(row) <= MAX_LABEL:
        return row
    off = re.findall(r" (\w+)=false\b", row)
    rest = re.sub(r" \w+=false\b|=true\b", "", row)
    return f"{rest} without {listed(off, 2)}" if off else rest


def contest_plot(contests: dict[str, dict[str, Point]], name: str, items: str) -> Plot:
    """Give each variant a row and each setting a series, unless the settings are too many."""
    table = {
        (member, setting): point
        for setting, members in contests.items()
        for member, point in members.items()
    }
    members = list(dict.fromkeys(member for member, _ in table))
    is_turned = len(contests) > MAX_SERIES >= len(members) or len(members) == 1
    if is_turned:
        table = {(setting, member): point for (member, setting), point in table.items()}
    else:
        table = dict(
            sorted(table.items(), key=lambda pair: (pair[1].is_approximate, -pair[1].speed))
        )
    rows = list(dict.fromkeys(row for row, _ in table))[:MAX_ROWS]
    names = (members if is_turned else list(contests))[:MAX_SERIES]
    unit, quantity = speed_unit(list(table.values()), items)
    series = {
        text: [p.speed_mark(i, unit) for i, row in enumerate(rows) if (p := table.get((row, text)))]
        for text in names
    }
    shown = sum(map(len, series.values()))
    approximate = {key[is_turned] for key, point in table.items() if point.is_approximate}
    labels = [_shortened(row) + " *" * (row in approximate) for row in rows]
    series = {text + " *" * (text in approximate): marks for text, marks in series.items()}
    caption = f"Speed of each {'setting' if is_turned else 'variant'}."
    caption += " A star marks an approximate variant." * bool(approximate)
    caption += f" It shows {shown} of {len(table):,} points." * (shown < len(table))
    return row_chart(labels, series, quantity).finish(f"{name} variants", caption)
