"""Q1 to Q4, on a kernel's main inputs. analysis.explain does the reasoning."""

from analysis.explain import tables
from analysis.explain.levels import Level
from analysis.explain.quantity import Quantity
from analysis.records import REFERENCE, grouped
from analysis.study.budgets import budget_plot
from analysis.study.collection import Chapter, Point, standing
from analysis.study.document import Block, Bullets, Fold, Item, Paragraph, Table
from analysis.study.figures import MAX_ROWS, Mark, row_chart, stacked_chart
from analysis.study.observations import efficiency_text
from analysis.study.reasons import NO_LIMIT, limit_of
from analysis.study.roofline import hierarchical_roofline, roofline
from analysis.units import MISSING, digits, listed, percent, whole_percent, with_prefix

MAX_PANELS = 8
MAX_DETAILED = 8  # Variants in a plot that has several marks for each.
NOTABLE_SHARE = 0.05


def _tables(point: Point, question: int) -> list[Block]:
    """Lay out explain's tables for a question, without the rows and columns that are empty."""
    blocks: list[Block] = []
    unknown: list[str] = []
    for table in tables.tables_of(point.explanation):
        if table.question != question:
            continue
        title = table.title
        rows = [row for row in table.rows if row[1] != MISSING]
        if table.header[0]:
            unknown += [title for row in table.rows if row not in rows]
        elif rows:  # Without their table, the rows' names would mislead.
            unknown += [row[0] for row in table.rows if row not in rows]
        if rows:
            header = tuple(name or title[0].upper() + title[1:] for name in table.header)
            blocks.append(Table(header, [*map(list, rows)], range(1, len(header))).trimmed())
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
    return (
        bound
        + whole_percent(quantity.value)
        + f" ({quantity.origin})" * (quantity.origin != "measured")
    )


def _share_text(best: Point) -> str:
    flops, *others = best.explanation.shares
    if flops.achieved.value is None:
        return "It does not count its flops."
    shares = {"measured ceiling": flops.of_measured, "theoretical peak": flops.of_theoretical}
    reached = [f"{whole_percent(q.value)} of the {name}" for name, q in shares.items() if q.value]
    text = f"It executes {flops.achieved.text()}{': ' * bool(reached)}{listed(reached)}."
    notable = [share for share in others if (share.of_measured.value or 0) >= NOTABLE_SHARE]
    text += "".join(f" {s.name.capitalize()} reaches {_stated(s.of_measured)}." for s in notable)
    model = {count.name: count.of_model.value for count in best.explanation.counts}
    if of_model := model.get("flops"):
        text += f" It needs {digits(of_model)} times the SDP model's flops."
    return text


def _shares(chapter: Chapter, is_only_chapter: bool) -> list[Block]:
    panels = [panel for panel in chapter.panels[:MAX_PANELS] if panel is not chapter.best_panel]
    drawn = panels[: 3 if is_only_chapter else int(chapter.panels[0] is not chapter.best_panel)]
    rows = [
        [
            point.resources,
            point.record.label,
            chapter.speed_text(point),
            *(with_prefix(s, "s") for s in (point.timing.pass_s, point.timing.prepare_s)),
            with_prefix(point.timing.flops_per_second, "flop/s"),
            percent(point.timing.share_of_ceiling),
        ]
        for point in (standing(panel, chapter.entry) for panel in [chapter.best_panel, *panels])
    ]
    columns = ("Run in", "Use", "Speed", "Time", "Preparation", "Rate", "Of ceiling")
    more: list[Block] = [Table(columns, rows, range(2, 7))]
    more += [plot for panel in drawn for plot in roofline(panel, chapter.title)]
    return [
        Paragraph(_share_text(chapter.best)),
        *roofline(chapter.best_panel, chapter.title),
        Fold("Other precisions, teams and maxima", [*more, *_tables(chapter.best, 1)]),
    ]


def _hottest(point: Point) -> list[Block]:
    hot = point.explanation.hot_spots
    rows = [
        [spot.place[:100], percent(spot.share), *(each.text for each in spot.instructions[:1])]
        for spot in hot.spots[:5]
    ]
    columns = ("Hottest code", f"Of the {hot.share_of}", "Instruction")
    return [Table(columns, [[*row, MISSING][:3] for row in rows], range(1, 2))] if rows else []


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


def _ceilings_plot(panel: list[Point], chapter: Chapter) -> list[Block]:
    points = _spread_over(panel, chapter.best)
    if not (series := _ceiling_shares(points)):
        return []
    rows = [point.record.label for point in points]
    chart = row_chart(rows, series, "Share of each ceiling (%)", is_percent=True)
    caption = f"The share of each ceiling, in {panel[0].resources}."
    caption += f" It shows {len(rows)} of {len(panel)} variants." * (len(rows) < len(panel))
    return [chart.finish(f"{chapter.title} ceilings", caption)]


def _limiter(chapter: Chapter) -> list[Block]:
    best, panel = chapter.best, chapter.best_panel
    limiter, advice = best.explanation.limiter, best.explanation.advice
    text = limiter.sentence
    if advice and best.explanation.loops and limiter.kind != "none":
        text = f"It is limited by {limit_of(best)}. The largest single loss: {advice[0]}"
    items = [Item(" ".join([limiter.sentence, *limiter.evidence]), f"{best.variant}:")]
    items += [Item(sentence, "Advice:") for sentence in advice if sentence not in text]
    items += [Item(" ".join(limiter.doubts), "Doubts:")] if limiter.doubts else []
    others = grouped((point for point in panel[:MAX_ROWS] if point is not best), limit_of)
    for kind, same in others.items():
        lead = "No limiter is known" if kind == NO_LIMIT else f"Limited by {kind}"
        items.append(Item(f"{lead}: {listed([p.variant for p in same], 40)}."))
    plot = budget_plot(panel, chapter.title) or _ceilings_plot(panel, chapter)
    return [Paragraph(text), *plot, Fold("Evidence and advice", [Bullets(items), *_hottest(best)])]


def _sync_text(point: Point) -> str:
    sync = point.explanation.synchronisation
    parts = {f"waiting {sync.longest_wait}".strip(): sync.waiting}
    parts |= {"reduction": sync.reduction, "atomics": sync.atomics}
    largest = max(parts, key=lambda name: parts[name].value or 0)
    if (sync.total.value or 0) < 0.01:
        return f"{point.variant} loses under 1 % of its threads' time."
    share = whole_percent(sync.total.value)
    return f"{point.variant} loses {share} of its threads' time, mostly to {largest}."


def _is_threaded(point: Point) -> bool:
    return point.record.threads_used > 1 and not (point.record.device or point.is_oversubscribed)


def _efficiency(chapter: Chapter, point: Point) -> str:
    """Give what the time on one thread says of the loss to parallelism, whatever its cause."""
    for serial in (p for panel in chapter.panels for p in panel if p.variant == point.variant):
        if (serial.record.threads, serial.record.precision) == (1, point.record.precision):
            text = efficiency_text(point.over(serial).times(1 / point.record.threads))
            return f" Its parallel efficiency is {text}." * bool(text)
    return ""


def _synchronisation(chapter: Chapter) -> list[Block]:
    teams = ([point for point in panel if _is_threaded(point)] for panel in chapter.panels)
    if not (points := next(filter(None, teams), [])[:MAX_ROWS]):
        return [Paragraph("Not explored: nothing ran on several threads with these inputs.")]
    best = standing(points, chapter.entry)
    syncs = {point: point.explanation.synchronisation for point in points}
    known = [point for point in points if syncs[point].total.value is not None]
    text = _sync_text(best) if best in known else f"It is not known: {syncs[best].total.reason}."
    text += _efficiency(chapter, best)
    if not known:
        return [Paragraph(text)]
    worst = max(known, key=lambda point: syncs[point].total.value or 0)
    is_notable = (syncs[worst].total.value or 0) >= NOTABLE_SHARE
    text += f" {_sync_text(worst)}" * (worst is not best and is_notable)
    if (lost := max(syncs[point].preempted.value or 0 for point in known)) > 0.1:
        text += f" Other jobs held the cores for up to {whole_percent(lost)} of the time."
    parts = {
        name: [100 * (getattr(syncs[point], name).value or 0.0) for point in known]
        for name in ("waiting", "reduction", "atomics")
    }
    chart = stacked_chart([p.variant for p in known], parts, "Share of the threads' time (%)")
    plot = chart.finish(f"{chapter.title} synchronisation", f"Synchronisation in {best.resources}.")
    return [Paragraph(text), plot if is_notable else Fold("Its plot", [plot])]


def _counted(point: Point) -> list[Level]:
    return [level for level in point.explanation.levels if level.is_counted]


def _cache_text(point: Point) -> str:
    levels, items = _counted(point), point.timing.items or 1
    if not levels:
        bytes_each = with_prefix((point.timing.compulsory_bytes or 0) / items or None, "B")
        return f"An item needs at least {bytes_each} of traffic." * (bytes_each != MISSING)
    last = levels[-1]
    is_cached = last.name == "memory" and last.is_spared
    named = levels[:-1] if is_cached and len(levels) > 1 else levels
    moved = [f"{with_prefix((v.traffic.value or 0) / items, 'B')} with {v.name}" for v in named]
    text = f"For an item it exchanges {listed(moved)} ({last.traffic.origin})."
    if is_cached:
        text += " Most data stay in the caches between passes, and do not come from memory."
    elif last.name == "memory" and (excess := last.over_compulsory.value) is not None:
        text += f" The last is {digits(excess)} times the compulsory traffic."
    busiest = max(levels, key=lambda level: level.share.value or 0)
    if busiest.share.value:
        text += f" The busiest level is {busiest.name}, at {busiest.share.text()} of its ceiling."
    return text


def _waiting_text(point: Point) -> str:
    """The budget has this even where no traffic is counted."""
    if not point.explanation.loops:
        return ""
    waits = grouped((p for p in point.explanation.budget if "bytes" in p.facts), lambda p: p.kind)
    shares = {level: sum(part.share for part in parts) for level, parts in waits.items()}
    named = [f"{whole_percent(s)} for {level}" for level, s in shares.items() if s >= 0.01]
    return (
        f"Of its time it waits {listed(named)} (modelled)."
        if named
        else "It hardly waits for data."
    )


def _caches(chapter: Chapter) -> list[Block]:
    best = chapter.best
    text = f"{_waiting_text(best)} {_cache_text(best)}".strip() or "No traffic is known."
    plot = hierarchical_roofline(best, chapter.title)
    if not _counted(best):
        return [Paragraph(text), *([Fold("Its roofs", [*plot])] if plot else [])]
    plain = [
        p for p in chapter.best_panel if p.variant == REFERENCE != best.variant and _counted(p)
    ]
    more = [Bullets([Item(_cache_text(p), f"{p.variant}:") for p in plain]), *_tables(best, 4)]
    return [Paragraph(text), *plot, Fold("Traffic by level", more)]


def answers(chapter: Chapter, is_only_chapter: bool) -> list[list[Block]]:
    """A report on one kernel has room for a roofline of each precision and team."""
    shares = _shares(chapter, is_only_chapter)
    return [shares, _limiter(chapter), _synchronisation(chapter), _caches(chapter)]
