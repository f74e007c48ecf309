"""Who ran what, which variant to use for each kernel, and the opening of a kernel's chapter."""

import contextlib
from datetime import datetime

from analysis.folder import Folder
from analysis.study.collection import Chapter, Host, Point, software_of
from analysis.study.document import Block, Fold, Paragraph, Table
from analysis.study.reasons import limit_of
from analysis.units import MISSING, counted, listed, whole_percent, with_prefix
from analysis.versions import version_of


def _dates(folders: list[Folder]) -> str:
    days = set()
    for record in (record for folder in folders for record in folder.records):
        with contextlib.suppress(ValueError):  # The earliest records have none.
            days.add(datetime.fromisoformat(record.fields.optional_text("started")).date())
    if not days:
        return "at a date that the records do not give"
    first, last = (f"{day.day} {day:%B %Y}" for day in (min(days), max(days)))
    return f"on {first}" if first == last else f"from {first} to {last}"


def byline(hosts: list[Host], author: str) -> str:
    folders = [folder for host in hosts for folder in host.folders]
    records = [(record, folder) for folder in folders for record in folder.records]
    labels = (record.fields.table("provenance").table("labels") for record, _ in records)
    labelled = dict.fromkeys(filter(None, (each.optional_text("author") for each in labels)))
    who = author or listed(list(labelled)) or "an unnamed author"
    kernels = counted(len({record.kernel for record, _ in records}), "kernel")
    where = "; ".join(f"{h.name} ({h.description})" if h.name else h.description for h in hosts)
    versions = [version_of(record, folder) for record, folder in records]
    own = [version for version in versions if not version.plugin] or versions
    commits = listed(list(dict.fromkeys(version.name for version in own)), 3)
    statuses = [record.status for record, _ in records]
    ran = len(statuses) - statuses.count("skipped")
    return (
        f"{counted(len(folders), 'sweep')} of {kernels}, run by {who} {_dates(folders)}, on "
        f"{where}. The code is commit {commits}. Of {counted(ran, 'point')} that ran, "
        f"{statuses.count('ok'):,} gave the right answer."
    )


def introduction(chapter: Chapter) -> list[Block]:
    best, entry = chapter.best, chapter.entry
    took = f"takes {with_prefix(best.seconds, 's')} for {chapter.workload}, in {best.resources}"
    took += " with its preparation" * best.record.pays_preparation
    if disturbed := chapter.disturbed_contenders:
        names = listed(list(dict.fromkeys(point.variant for point in disturbed)), 4)
        text = f"Other jobs disturbed {names}, so these answers are in doubt. They are for "
        text += f"{best.variant}."
    elif best.is_approximate:
        text = f"No exact variant has a time, so {best.record.label} stands in. It {took}."
    else:
        text = f"{best.variant} {took}."
        if tied := [point.variant for point in chapter.tied_with_best]:
            text += f" It ties with {listed(tied, 4)}."
    software = software_of(*(sweep.folder for sweep in chapter.sweeps))
    facts = [
        entry.summary,
        f"Q1 to Q4 rest on the sweep {best.folder.name}",
        f"{best.variant}: {entry.ideas[best.variant]}" if best.variant in entry.ideas else "",
        f"{counted(len(chapter.points), 'point')} in {counted(len(chapter.sweeps), 'sweep')}",
        f"The observations hold for {software}",
    ]
    about = " ".join(f"{fact.rstrip('.')}." for fact in facts if fact)
    return [Paragraph(text), Fold("What was measured", [Paragraph(about)])]


def _limit(point: Point) -> str:
    """Give the limiter with its share of the kernel time."""
    explanation = point.explanation
    share = sum(p.share for p in explanation.budget if p.kind == explanation.limiter.kind)
    has_share = explanation.loops and explanation.limiter.kind != "none" and share > 0
    return f"{limit_of(point)}, {whole_percent(share)}" if has_share else limit_of(point)


def _row(chapter: Chapter) -> list[str]:
    best, reference = chapter.best, chapter.reference_for(chapter.best)
    ratio = best.over(reference) if reference else None
    if best.is_approximate:
        return [chapter.title, "no exact variant has a time", *[MISSING] * 4]
    if chapter.disturbed_contenders:
        return [chapter.title, "not known: disturbed", *[MISSING] * 4]
    share = None if best.record.has_doubtful_flops else best.timing.share_of_ceiling
    return [
        chapter.title,
        ", ".join(filter(None, (best.variant, best.resources, best.record.partial_check))),
        chapter.speed_text(best),
        _limit(best),
        MISSING if share is None else whole_percent(share),
        MISSING if ratio is None else ratio.brief if ratio.is_clear else "a tie",
    ]


def overview(all_chapters: list[Chapter]) -> list[Block]:
    chapters = [chapter for chapter in all_chapters if chapter.points]
    if not chapters:
        return [Paragraph("No point has a time.")]
    columns = ("Kernel", "Use", "Speed", "Limited by", "Of ceiling", "Over reference")
    key = (
        "Speeds include preparation where each batch needs it. Limiters and shares are of the "
        "kernel time. The default variant stands for a tie."
    )
    return [Table(columns, [*map(_row, chapters)], range(4, 6)), Paragraph(key, "aside")]
