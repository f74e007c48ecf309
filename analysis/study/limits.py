"""Q1 to Q4, on a kernel's main inputs. analysis.explain does the reasoning."""

import math

from analysis.explain import tables
from analysis.explain.levels import Level
from analysis.explain.quantity import Quantity
from analysis.records import REFERENCE, grouped
from analysis.study.budgets import budget_plot
from analysis.study.collection import Chapter, Point, fastest_exact
from analysis.study.document import Block, Bullets, Item, Paragraph, Table
from analysis.study.figures import MAX_ROWS, Mark, row_chart, stacked_chart
from analysis.study.reasons import limit_of
from analysis.study.roofline import hierarchical_roofline, roofline
from analysis.study.sweep_plots import BARS
from analysis.units import MISSING, digits, listed, percent, with_prefix

MAX_PANELS = 8
MAX_DETAILED = 8  # Variants in a plot that has several marks for each.


def _tables(point: Point, question: int) -> list[Block]:
    """Lay out explain's tables for a question, without the rows and columns that are empty."""
    blocks: list[Block] = []
    unknown: list[str] = []
    for table in tables.tables_of(point.explanation):
        if table.question != question:
            continue
        title = table.title
        rows = [row for row in table.rows if row[1] != MISSING]
        unknown += [title if table.header[0] else row[0] for row in table.rows if row not in rows]
        kept = [i for i in range(len(table.header)) if any(row[i] != MISSING for row in rows)]
        if rows:
            header = [table.header[i] or title[0].upper() + title[1:] for i in kept]
            blocks.append(Table(tuple(header), [[r[i] for i in kept] for r in rows], range(1, 9)))
    key = f"For {point.variant} in {point.resources}. (s) is simulated and (m) modelled."
    key += f" Not known: {listed(unknown)}." if unknown else ""
    return [*blocks, Paragraph(f"{key} “Could not be measured” has the reasons for gaps.", "aside")]


def reasons_for_gaps(chapters: list[Chapter]) -> list[Item]:
    """Give each note of the tables once."""
    subjects: dict[str, dict[str, None]] = {}
    for chapter in (chapter for chapter in chapters if chapter.points):
        for table in tables.tables_of(chapter.best.explanation):
            for reason, names in table.notes.items() if table.question in (1, 4) else ():
                subjects.setdefault(reason, {}).update(dict.fromkeys(names))
    return [Item(reason, f"{listed(list(names))}:") for reason, names in subjects.items()]


def _stated(quantity: Quantity) -> str:
    bound = "at least " * quantity.reason.startswith("at least:")
    return bound + quantity.text() + f" ({quantity.origin})" * (quantity.origin != "measured")


def _share_items(chapter: Chapter) -> list[Item]:
    best = chapter.best
    flops, *others = best.explanation.shares
    text = f"{best.variant} executes {flops.achieved.text()}"
    if share := flops.of_measured.value:
        mark = best.mark(0, share)
        text += (
            f", which is {percent(share)} of the measured ceiling; the repetitions range from "
            f"{percent(mark.low)} to {percent(mark.high)}"
        )
    if flops.of_theoretical.value:
        text += f". That is {flops.of_theoretical.text()} of the theoretical peak"
    items = [Item(f"{text}.")]
    if known := [f"{s.name} {_stated(s.of_measured)}" for s in others if s.of_measured.value]:
        items.append(Item(f"Its shares of the other measured maxima: {listed(known)}."))
    if model := [
        f"{digits(c.of_model.value)} times the {c.name}"
        + f" ({c.counted.origin})" * (c.counted.origin == "simulated")
        for c in best.explanation.counts
        if c.of_model.value
    ]:
        items.append(Item(f"Against the SDP parametric model it takes {listed(model)}."))
    return items


def _shares(chapter: Chapter, is_only_chapter: bool) -> list[Block]:
    panels = chapter.panels[:MAX_PANELS]
    by_device = [same[0] for same in grouped(panels, lambda panel: panel[0].is_on_gpu).values()]
    drawn = panels[:4] if is_only_chapter else by_device
    rows = [
        [
            point.resources,
            point.record.label,
            chapter.speed_text(point),
            *(with_prefix(s, "s") for s in (point.timing.pass_s, point.timing.prepare_s)),
            with_prefix(point.timing.flops_per_second, "flop/s"),
            percent(point.timing.share_of_ceiling),
        ]
        for point in map(fastest_exact, panels)
    ]
    columns = ("Run in", "Fastest exact", "Speed", "Time", "Preparation", "Rate", "Of ceiling")
    return [
        Bullets(_share_items(chapter)),
        *(plot for panel in drawn for plot in roofline(panel, chapter.title)),
        Table(columns, sorted(rows), range(2, 7)),
        *_tables(chapter.best, 1),
    ]


def _hottest(point: Point) -> list[Item]:
    hot = point.explanation.hot_spots
    places = []
    for spot in hot.spots[:3]:
        text = f"{spot.place[:100]}, {100 * spot.share:.0f} %"
        if spot.instructions:
            top = spot.instructions[0]
            text += f" (most on {top.text}{f', after {top.previous}' if top.previous else ''})"
        places.append(text)
    if not places:
        return [Item(f"The hottest code is not known: {hot.reason}.")]
    return [Item(f"Its hottest code, by {hot.share_of}: {'; '.join(places)}.")]


def _spread_over(panel: list[Point], best: Point) -> list[Point]:
    """Choose a few variants from the fastest to the slowest."""
    step = max(1, (len(panel) - 1) / (MAX_DETAILED - 1))
    chosen = {panel[min(round(i * step), len(panel) - 1)] for i in range(MAX_DETAILED)}
    return [point for point in panel if point in chosen or point is best]


def _ceiling_shares(points: list[Point]) -> dict[str, list[Mark]]:
    series: dict[str, list[Mark]] = {}
    for row, point in enumerate(points):
        ceiling = point.explanation.fma_roof.value
        rate = point.timing.flops_per_second
        shares = {"arithmetic": rate / ceiling if ceiling and rate is not None else None}
        for level in point.explanation.levels:
            bound = "at least, " * level.is_lower_bound
            shares[f"{level.name} ({bound}{level.traffic.origin})"] = level.share.value
        for name, share in shares.items():
            if share:
                series.setdefault(name, []).append(point.mark(row, 100 * share))
    return series


def _limiter(chapter: Chapter) -> list[Block]:
    best, panel = chapter.best, chapter.panels[0]
    limiter = best.explanation.limiter
    items = [Item(" ".join([limiter.sentence, *limiter.evidence]), f"{best.variant}:")]
    items += [Item(text, "Advice:") for text in best.explanation.advice[:2]]
    items += [] if best.explanation.loops else _hottest(best)
    items += [Item(" ".join(limiter.doubts), "Doubts:")] if limiter.doubts else []
    others = [point for point in panel[:MAX_ROWS] if point is not best]
    for kind, same in grouped(others, limit_of).items():
        if len(others) <= 3:
            items += [Item(p.explanation.limiter.sentence, f"{p.variant}:") for p in same]
        else:
            items.append(Item(f"Limited by {kind}: {listed([p.variant for p in same], 40)}."))
    if budgets := budget_plot(panel, chapter.title):
        return [Bullets(items), *budgets]
    points = _spread_over(panel, best)
    if not (series := _ceiling_shares(points)):
        return [Bullets(items)]
    rows = [point.record.label for point in points]
    chart = row_chart(rows, series, "Share of each ceiling (%)", is_percent=True)
    caption = (
        f"The share of each ceiling that a variant reaches, in {best.resources}. A ceiling is for "
        f"the threads and instructions that the variant uses. {BARS}"
    )
    caption += f" It shows {len(rows)} of {len(panel)} variants." * (len(rows) < len(panel))
    return [Bullets(items), chart.finish(f"{chapter.title} ceilings", caption)]


def _sync_text(point: Point) -> str:
    sync = point.explanation.synchronisation
    total = sync.total.value or 0
    text = f"{percent(total)} of the threads' time"
    if samples := point.record.counter("samples"):
        # Agresti and Coull's interval, which holds near zero too.
        centre = (total * samples + 2) / (samples + 4)
        half = 2 * math.sqrt(centre * (1 - centre) / (samples + 4))
        text += f" (±{100 * half:.1f} from {samples:,.0f} samples)"
    parts = {f"waiting {sync.longest_wait}".strip(): sync.waiting}
    parts |= {"reduction": sync.reduction, "atomics": sync.atomics}
    if named := [f"{q.text()} {name}" for name, q in parts.items() if (q.value or 0) >= 0.0005]:
        text += f": {listed(named)}"
    if sync.imbalance.value:
        text += f". The average thread works {sync.imbalance.text()} less than the busiest"
    return f"{text}."


def _is_threaded(point: Point) -> bool:
    return point.record.threads_used > 1 and not point.is_on_gpu


def _efficiencies(chapter: Chapter, points: list[Point]) -> tuple[list[Item], list[Block]]:
    """Give what the time on one thread says of the loss to parallelism, whatever its cause."""
    serial = {
        p.variant: p
        for panel in chapter.panels
        for p in panel
        if (p.record.threads, p.record.precision) == (1, points[0].record.precision)
    }
    ratios = {
        p.variant: p.over(serial[p.variant]).times(100 / p.record.threads)
        for p in points
        if p.variant in serial
    }
    if not ratios:
        return [], []
    name, ratio = next(iter(ratios.items()))
    text = (
        f"Against its own time on one thread, {name} has a parallel efficiency of "
        f"{ratio.value:.0f} % ({ratio.low:.0f} to {ratio.high:.0f}). "
    )
    text += (
        "The loss includes shared caches and memory."
        if ratio.high < 100
        else "No loss shows beyond noise."
    )
    marks = [Mark(row, r.value, r.low, r.high) for row, r in enumerate(ratios.values())]
    chart = row_chart(list(ratios), {"": marks}, "Parallel efficiency (%)", is_percent=True)
    caption = f"Parallel efficiency in {points[0].resources}, with its 95 % interval."
    return [Item(text)], [chart.finish(f"{chapter.title} efficiency", caption)]


def _synchronisation(chapter: Chapter) -> list[Block]:
    teams = ([point for point in panel if _is_threaded(point)] for panel in chapter.panels)
    if not (points := next(filter(None, teams), [])[:MAX_ROWS]):
        return [Paragraph("Not explored: no variant ran on several CPU threads on these inputs.")]
    best = fastest_exact(points)
    syncs = {point: point.explanation.synchronisation for point in points}
    known = [point for point in points if syncs[point].total.value is not None]
    items, plots = _efficiencies(chapter, [best, *(p for p in points if p is not best)])
    if best not in known:
        items.insert(
            0, Item(f"The share of {best.variant} is not known: {syncs[best].total.reason}.")
        )
    if not known:
        return [Bullets(items), *plots]
    worst = max(known, key=lambda point: syncs[point].total.value or 0)
    shown = [point for point in dict.fromkeys([best, worst]) if point in known]
    items[:0] = [
        Item(_sync_text(p), f"{p.variant}{', the most' * (p is not best)}:") for p in shown
    ]
    if (lost := max(syncs[point].preempted.value or 0 for point in known)) > 0.1:
        text = (
            f"Other jobs held the cores for up to {percent(lost)} of the time, so threads waited."
        )
        items.append(Item(text, "Doubts:"))
    parts = {
        name: [100 * (getattr(syncs[point], name).value or 0.0) for point in known]
        for name in ("waiting", "reduction", "atomics")
    }
    chart = stacked_chart([p.variant for p in known], parts, "Share of the threads' time (%)")
    caption = f"Synchronisation in {best.resources}, measured in passes apart from the timed ones."
    return [Bullets(items), chart.finish(f"{chapter.title} synchronisation", caption)]


def _counted(point: Point) -> list[Level]:
    return [level for level in point.explanation.levels if level.is_counted]


def _cache_text(point: Point) -> str:
    levels, items = _counted(point), point.timing.items or 1
    if not levels:
        reason = point.explanation.levels[0].traffic.reason
        bytes_each = with_prefix((point.timing.compulsory_bytes or 0) / items or None, "B")
        return f"It must move {bytes_each} for an item (modelled). Its real traffic is {reason}."
    moved = [f"{with_prefix((v.traffic.value or 0) / items, 'B')} with {v.name}" for v in levels]
    text = f"For an item it exchanges {listed(moved)} ({levels[-1].traffic.origin})."
    if levels[-1].name == "memory" and (excess := levels[-1].over_compulsory.value) is not None:
        text += f" The last is {digits(excess)} times the compulsory traffic"
        text += ", since data stay in the caches between passes." if excess < 0.5 else "."
    busiest = max(levels, key=lambda level: level.share.value or 0)
    if busiest.share.value:
        text += f" The busiest level is {busiest.name}, at {busiest.share.text()} of its ceiling."
    return text


def _caches(chapter: Chapter) -> list[Block]:
    best = chapter.best
    plain = [p for p in chapter.panels[0] if p.variant == REFERENCE != best.variant and _counted(p)]
    return [
        Bullets([Item(_cache_text(point), f"{point.variant}:") for point in (best, *plain)]),
        *hierarchical_roofline(best, chapter.title),
        *(_tables(best, 4) if _counted(best) else []),
    ]


def answers(chapter: Chapter, is_only_chapter: bool) -> list[list[Block]]:
    """A report on one kernel has room for a roofline of each precision and team."""
    shares = _shares(chapter, is_only_chapter)
    return [shares, _limiter(chapter), _synchronisation(chapter), _caches(chapter)]
