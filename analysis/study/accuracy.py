"""For a kernel whose accuracy is asked for: time against error, and which variant to use where."""

from analysis.records import grouped
from analysis.study.collection import Chapter, Point, typical
from analysis.study.document import Block, Heading, Item, Paragraph, Plot, Table
from analysis.study.figures import Chart, colour, log_ticks, marker
from analysis.study.noise import ratio_of
from analysis.units import MISSING, counted, digits, listed, with_prefix

MAX_PLOTS = 16
LEAST_ERROR = 1e-16  # Where an error of zero is drawn.


def _workload(chapter: Chapter, points: list[Point], all_points: list[Point]) -> str:
    """Name the inputs by their size and the settings that tell them from the chapter's others."""
    record = points[0].record
    names = [
        name
        for name in chapter.entry.defaults
        if name != record.traits.optional_text("tolerance_parameter")
        and len({point.record.params.get(name) for point in all_points}) > 1
        and record.params.get(name)
    ]
    size = f"{points[0].timing.items:,.0f} {chapter.entry.items}"
    parts = (record.settings(names), size, counted(record.threads, "thread"))
    return ", ".join(filter(None, parts))


def _name(point: Point) -> str:
    return f"{point.variant} in {point.record.precision}"


def _error(point: Point) -> float:
    return max(point.record.error or 0, LEAST_ERROR)


def _plot(points: list[Point], title: str, variants: list[str]) -> Plot:
    series = grouped(sorted(points, key=_name), _name)
    chart = Chart(2.6, list(series))
    for own in series.values():
        own.sort(key=_error)
        index, is_float = variants.index(own[0].variant), own[0].record.precision == "f32"
        chart.handles += chart.axes.plot(
            [_error(point) for point in own],
            [point.timing.total_s for point in own],
            color=colour(index),
            marker=marker(index),
            markersize=4.5,
            markerfacecolor="white" if is_float else colour(index),
            linestyle="--" if is_float else "-",
        )
    times = [point.timing.total_s for point in points]
    limits = min(times) / 1.5, max(times) * 1.5
    chart.axes.set(xscale="log", yscale="log", ylim=limits)
    chart.axes.set(xlabel="Measured error", ylabel="Seconds, with preparation")
    log_ticks(chart.axes.xaxis, min(map(_error, points)) / 3, max(map(_error, points)) * 3)
    chart.axes.xaxis.set_major_formatter(lambda value, _: f"{value:.0e}")
    log_ticks(chart.axes.yaxis, *limits)
    chart.axes.grid(color="0.88")
    return chart.finish(f"accuracy {title}", f"Time against error for {title}. Lower is faster.")


def _choice(points: list[Point], accuracy: float) -> tuple[Point, Point | None, bool]:
    """Give the fastest point that is this accurate, the fastest of any other variant, and whether
    they are clearly apart. Preparation is taken to be as noisy as a pass."""
    good = sorted((p for p in points if _error(p) <= accuracy), key=lambda p: p.timing.total_s)
    best, other = good[0], next((p for p in good if p.variant != good[0].variant), None)
    if other is None:
        return best, None, True
    passes = ratio_of(best.log_speed, other.log_speed, 1)
    whole = passes.times(other.timing.total_s / best.timing.total_s / passes.value)
    return best, other, whole.is_clear


def choices(chapter: Chapter) -> tuple[list[Block], list[Item]]:
    """Give a section of the chapter, and its finding."""
    points = [p for p in typical(chapter.points) if p.record.asked_accuracy and not p.record.marks]
    if not points:
        return [], []
    variants = sorted({point.variant for point in points})
    plots: list[Block] = []
    rows: list[list[str]] = []
    wins: list[str] = []
    for own in grouped(points, lambda p: (p.record.input_checksum, p.record.threads)).values():
        title = _workload(chapter, own, points)
        if len(own) > 1 and len(plots) < MAX_PLOTS:
            plots.append(_plot(own, title, variants))
        rows.append([title])
        for accuracy in sorted({point.record.asked_accuracy or 0 for point in own}, reverse=True):
            best, other, is_clear = _choice(own, max(accuracy, min(map(_error, own))))
            row = [f"{accuracy:.2g}", _name(best), with_prefix(best.timing.total_s, "s")]
            if other is None:
                rows.append([*row, MISSING, "no other met it"])
                continue
            ratio = f"{digits(other.timing.total_s / best.timing.total_s)} times"
            rows.append([*row, ratio if is_clear else "within noise", _name(other)])
            wins += [best.variant] if is_clear else [""]
    columns = ("For an error of", "Use", "Time", "The next takes", "The next")
    text = (
        "Times include preparation, which each new set of visibilities needs. A point counts for "
        "every error above the one that was measured. Skipped and disturbed points are left out."
    )
    counts = [f"{name} in {wins.count(name)}" for name in variants if name in wins]
    finding = f"of {counted(len(wins), 'contested case')}, the fastest is {listed(counts)}."
    blocks: list[Block] = [Heading(3, "Which variant for which accuracy?"), Paragraph(text)]
    found = [Item(finding, "for a given error:")] if counts else []
    return [*blocks, Table(columns, rows, range(2, 4)), *plots], found
