"""The first page's table and plot, and the opening of a kernel's chapter."""

from statistics import mode

from analysis.records import REFERENCE
from analysis.study.collection import Chapter, software_of
from analysis.study.document import Block, Paragraph, Table
from analysis.study.figures import MAX_ROWS, Mark, row_chart
from analysis.study.reasons import limit_of
from analysis.study.sweep_plots import BARS
from analysis.units import MISSING, counted, listed, percent, with_prefix


def verdict(chapter: Chapter) -> str:
    """Name the fastest exact variant on the main inputs, those level with it, and its limit."""
    if disturbed := chapter.disturbed_contenders:
        names = listed(list(dict.fromkeys(point.variant for point in disturbed)), 4)
        return f"other jobs disturbed the timing of {names}; measure again on a quiet machine."
    best, panel = chapter.best, chapter.panels[0]
    pairs = len(panel) * (len(panel) - 1) // 2
    others = [point for point in panel if point is not best and not point.is_approximate]
    level = [point.variant for point in others if not best.over(point, pairs).is_clear]
    text = (
        f"{best.record.label} takes {with_prefix(best.timing.pass_s, 's')} for {chapter.workload}"
    )
    if level:
        text += f"; {listed(level, 4)} {'are' if len(level) > 1 else 'is'} within noise of it"
    return f"{text}. {best.explanation.limiter.sentence}"


def introduction(chapter: Chapter) -> list[Block]:
    best, entry = chapter.best, chapter.entry
    sweep = mode(point.folder.name for point in chapter.panels[0])
    idea = entry.ideas.get(best.variant, "").rstrip(".")
    software = listed(list(dict.fromkeys(software_of(sweep.folder) for sweep in chapter.sweeps)))
    choice = "The fastest exact variant there"
    if best.is_approximate:
        choice = "No exact variant has a time. The approximate one that stands in"
    if chapter.disturbed_contenders:
        choice = "Other jobs disturbed the times there, so these answers are in doubt. The variant"
    text = f"{entry.summary.rstrip('.')}. " if entry.summary else ""
    text += (
        f"Q1 to Q4 are answered on {chapter.workload}, as in the sweep {sweep}. "
        f"{choice}, in {best.resources}, is {best.variant}"
        f".{f' {idea}.' if idea else ''}"
    )
    size = f"{counted(len(chapter.points), 'point')} in {counted(len(chapter.sweeps), 'sweep')}"
    return [Paragraph(text), Paragraph(f"{size}. The observations hold for {software}.", "aside")]


def _row(chapter: Chapter) -> list[str]:
    best, reference = chapter.best, chapter.reference_for(chapter.best)
    ratio = best.over(reference) if reference else None
    if best.is_approximate:
        return [chapter.title, "none has a time", *[MISSING] * 4]
    if chapter.disturbed_contenders:
        return [chapter.title, "not known: disturbed", *[MISSING] * 4]
    return [
        chapter.title,
        ", ".join(filter(None, (best.variant, best.resources, best.record.partial_check))),
        chapter.speed_text(best),
        limit_of(best),
        MISSING if best.record.has_doubtful_flops else percent(best.timing.share_of_ceiling),
        MISSING if ratio is None else str(ratio) if ratio.is_clear else "within noise",
    ]


def overview(all_chapters: list[Chapter]) -> list[Block]:
    chapters = [chapter for chapter in all_chapters if chapter.points]
    if not chapters:
        return [Paragraph("No point has a time, so there are no findings.")]
    columns = (
        "Kernel",
        "Fastest exact variant",
        "Speed",
        "Limited by",
        "Of ceiling",
        "Over reference",
    )
    blocks: list[Block] = [Table(columns, [_row(chapter) for chapter in chapters], range(4, 6))]
    series: dict[str, list[Mark]] = {
        "fastest exact variant": [],
        f"{REFERENCE}, the plain loop": [],
    }
    for row, chapter in enumerate(chapters[:MAX_ROWS]):
        reference = next((p for p in chapter.panels[0] if p.variant == REFERENCE), None)
        for marks, point in zip(series.values(), (chapter.best, reference), strict=True):
            if not point or point.record.marks or point.record.has_doubtful_flops:
                continue
            if share := point.timing.share_of_ceiling:
                marks.append(point.mark(row, 100 * share))
    if len(chapters) > 1 and any(series.values()):
        rows = [chapter.title for chapter in chapters[:MAX_ROWS]]
        chart = row_chart(rows, series, "Share of the measured FMA ceiling (%)", is_percent=True)
        caption = f"How near each kernel comes to the ceiling for its precision and threads. {BARS}"
        blocks.append(chart.finish("overview", caption))
    return blocks
