"""Puts the report together: findings first, then each kernel's six questions, then the rest."""

from pathlib import Path

from analysis.fields import Fields
from analysis.folder import Folder, constant_settings
from analysis.history.pages import commits_section
from analysis.study import accuracy, dependence, document, gaps, limits, machines, ranking
from analysis.study.catalogue import Entry
from analysis.study.collection import Chapter, Host, chapters_of
from analysis.study.document import Block, Bullets, Heading, Item, Paragraph, Plot, Table, slug
from analysis.study.notes import ELSEWHERE, Notes
from analysis.study.observations import Observation
from analysis.study.pictures import pictures
from analysis.study.published import published, read_published
from analysis.study.summary import introduction, overview, verdict
from analysis.units import counted

QUESTIONS = (
    "What share of the machine's maximum does it reach?",
    "What limits it?",
    "How much of the time goes to synchronisation?",
    "How well are the caches used?",
    "How does the speed depend on the problem and the threads?",
    "How does it depend on ordering, programming model and representation?",
)
MAX_SWEEP_PLOTS = 80  # Drawing takes most of a report's time.
_OWN_ANCHORS = (
    "findings",
    "observations",
    "machines",
    "commits",
    "data",
    "not-explored",
    "method",
    "sweeps",
)
_METHOD = (
    "Every timed pass was checked against the right answer, and a point that failed has no rate. "
    "Speed, which ranks the variants, is items over the time of a pass: the repetitions' median, "
    "or on a GPU one whole pass with its transfers. It leaves out preparation. Shares of a ceiling "
    "take the kernel time alone, and the flops that a variant executes, without padding. "
    "The ceilings are measured. A figure that is simulated or modelled says so.",
    "The brackets after a ratio hold its 95 % interval. It allows for the scatter of both "
    "points' repetitions and for the noise between runs, which is given below. It is widened for "
    "the number of pairs that the sentence was chosen from. A difference is a finding only if its "
    "interval leaves out 1.",
    "Speed is the flop rate over the flops for an item, so each explanation first splits a "
    "difference into those two. The counters that follow changed with it; they suggest its cause "
    "but do not prove it.",
)


def _strongest(found: list[tuple[Observation, str]]) -> list[Item]:
    """Take the two largest effects beyond noise that have different subjects."""
    ranked = sorted((pair for pair in found if pair[0].size > 0), key=lambda pair: pair[0].size)
    by_subject = {observation.subject: (observation, anchor) for observation, anchor in ranked}
    chosen = sorted(by_subject.values(), key=lambda pair: -pair[0].size)[:2]
    return [Item(o.claim, f"{o.subject}:", anchor) for o, anchor in chosen]


class _Writer:
    def __init__(self, notes: list[Path], chapters: list[Chapter], folders: list[Folder]) -> None:
        places = {*_OWN_ANCHORS, *(slug(folder.name) for folder in folders)}
        for name in {name for chapter in chapters for name in (chapter.kernel, chapter.title)}:
            places |= {slug(name), *(slug(f"{name} Q{number}") for number in range(1, 7))}
        self.notes = Notes(notes, places)
        self.anchors = document.Names()
        for anchor in _OWN_ANCHORS:
            self.anchors.new(anchor)
        self.plots_left = MAX_SWEEP_PLOTS
        self.figures: list[Fields] = read_published()
        self.is_only_chapter = len(chapters) == 1
        self.findings: list[Block] = []

    def _notes_on(self, chapter: Chapter, suffix: str = "") -> list[Block]:
        names = (chapter.title, chapter.kernel)
        return [block for name in names for block in self.notes.take(f"{name} {suffix}")]

    def _dependence(
        self, chapter: Chapter, parts: list[dependence.Part]
    ) -> tuple[list[Block], list[Item]]:
        blocks: list[Block] = []
        found = []
        for part in parts:
            anchor = self.anchors.new(f"sweep {part.sweep.folder.name}")
            own = dependence.blocks_of(chapter, part, anchor, self.plots_left > 0)
            self.plots_left -= sum(isinstance(block, Plot) for block in own)
            blocks += own + self.notes.take(part.sweep.folder.name)
            found += [(observation, anchor) for observation in part.observations]
        return blocks or [Paragraph("Not explored: no sweep varied any of these.")], _strongest(
            found
        )

    def chapter(self, chapter: Chapter) -> list[Block]:
        anchor = self.anchors.new(chapter.title)
        blocks: list[Block] = [Heading(2, chapter.title, anchor)]
        if not chapter.points:
            return [*blocks, Paragraph("No point has a time."), *self._notes_on(chapter)]
        blocks += [*introduction(chapter), *self._notes_on(chapter)]
        lead = "no exact variant:" if chapter.best.is_approximate else "fastest:"
        lead = "no verdict:" if chapter.disturbed_contenders else lead
        found = [Item(verdict(chapter), lead, anchor)]
        choices, advice = accuracy.choices(chapter)
        blocks += choices
        found += advice
        strongest: list[Item] = []
        answers = limits.answers(chapter, self.is_only_chapter)
        for parts in dependence.parts_of(chapter):
            answer, items = self._dependence(chapter, parts)
            answers.append(answer)
            strongest += items
        found += {item.lead: item for item in strongest}.values()
        for number, (question, answer) in enumerate(zip(QUESTIONS, answers, strict=True), start=1):
            heading = Heading(3, f"Q{number}. {question}", self.anchors.new(f"{anchor} q{number}"))
            blocks += [heading, *answer, *self._notes_on(chapter, f"Q{number}")]
        if beside := published(chapter, self.figures):
            blocks += [Heading(3, "Beside published figures"), *beside]
        self.findings += [Heading(4, chapter.title), Bullets(found)]
        return blocks


def _appendix(folders: list[Folder]) -> list[Block]:
    blocks: list[Block] = [Heading(2, "Every sweep", "sweeps"), Paragraph(ranking.KEY)]
    for folder in folders:
        throughout = " ".join(constant_settings(folder.records))
        size = counted(len(folder.records), "point")
        blocks += [
            Heading(4, f"{folder.name}: {folder.question}".removesuffix(": ")),
            Paragraph(f"{size} of {folder.records[0].kernel}. Throughout: {throughout}", "aside"),
            Bullets([Item(problem) for problem in ranking.problems(folder)], "problems"),
        ]
        if rows := ranking.rows(folder):
            fold = "Ranking" if len(folders) > 3 or len(rows) > 200 else ""
            blocks.append(Table(ranking.COLUMNS, rows, range(1, len(ranking.COLUMNS)), fold))
    return blocks


def _opening(hosts: list[Host], folders: list[Folder]) -> str:
    records = [record for folder in folders for record in folder.records]
    right = sum(record.timing is not None for record in records)
    kernels = counted(len({record.kernel for record in records}), "kernel")
    where = "; ".join(f"{h.name} ({h.description})" if h.name else h.description for h in hosts)
    return (
        f"{counted(len(folders), 'sweep')} of {kernels}, on {where}. "
        f"{right:,} of {counted(len(records), 'point')} ran and gave the right answer. "
        "A ratio's 95 % interval follows it in brackets. A difference within noise is no finding."
    )


def compose(
    hosts: list[Host],
    catalogue: dict[str, Entry],
    files: list[Path],
    left_out: list[str],
    is_brief: bool,
) -> list[Block]:
    """`files` hold the user's notes, and `left_out` sentences on the sweeps without records."""
    folders = [folder for host in hosts for folder in host.folders]
    chapters = chapters_of(hosts, catalogue)
    writer = _Writer(files, chapters, folders)
    notes = writer.notes
    body: list[Block] = []
    if len(hosts) > 1:
        differences, body = machines.comparison(hosts, chapters)
        body += notes.take("machines")
        writer.findings += [Heading(4, "Machines"), Bullets(differences)] if differences else []
    changes, section = commits_section(folders)
    body += section
    body += [block for chapter in chapters for block in writer.chapter(chapter)]
    body += [Heading(2, "The data", "data"), *pictures(folders), *notes.take("data")]
    body += gaps.gaps(hosts, chapters, catalogue, left_out)
    body += [*notes.take("not explored"), Heading(2, "Method and machine", "method")]
    body += [*map(Paragraph, _METHOD), *notes.take("method")]
    body += [block for host in hosts for block in machines.configuration(host)]
    body.append(
        Paragraph(
            "The report's records.csv and benchmark.json hold the data. Each sweep's result folder "
            "holds its records.jsonl, and the machine.json and sweep.toml from which "
            "fringebench reproduce runs it again."
        )
    )
    body += [] if is_brief else _appendix(folders)
    first = notes.take("findings")
    if own := notes.take(ELSEWHERE) + notes.take_rest():
        body = [Heading(2, "Observations", "observations"), *own, *body]
    contents = [Item("", b.text, b.anchor) for b in body if isinstance(b, Heading) and b.level == 2]
    return [
        Heading(1, "Kernel performance study"),
        Paragraph(_opening(hosts, folders)),
        Heading(2, "Findings", "findings"),
        Bullets(changes + gaps.problems(hosts, chapters), "problems"),
        *first,
        *overview(chapters),
        *writer.findings,
        Heading(3, "Contents"),
        Bullets(contents, "contents"),
        *body,
    ]
