"""Puts the report together: a page of answers, then each kernel's six questions, then the rest."""

from dataclasses import dataclass, replace
from pathlib import Path

from analysis.fields import Fields
from analysis.folder import Folder, constant_settings
from analysis.history.pages import commits_section
from analysis.size.answer import Answer
from analysis.study import (
    accuracy,
    dependence,
    document,
    findings,
    gaps,
    limits,
    machines,
    ranking,
    sizing,
)
from analysis.study.catalogue import Entry
from analysis.study.collection import Chapter, Host
from analysis.study.document import (
    Block,
    Bullets,
    Fold,
    Heading,
    Item,
    Paragraph,
    Plot,
    Table,
    slug,
    within,
)
from analysis.study.notes import ELSEWHERE, Notes
from analysis.study.pictures import pictures
from analysis.study.published import published, read_published
from analysis.study.summary import byline, introduction, overview
from analysis.units import counted

QUESTIONS = (
    "Share of the maximum",
    "What limits it",
    "Synchronisation",
    "Caches",
    "Problem and threads",
    "Order, model and representation",
)
MAX_SWEEP_PLOTS = 80  # Drawing takes most of a report's time.
MAX_FIRST_PROBLEMS = 4
_OWN_ANCHORS = (
    *("use", "take", "findings", "observations", "machines", "commits", sizing.ANCHOR, "data"),
    *("not-explored", "method"),
)
_METHOD = (
    "Every timed pass was checked, and a wrong one has no rate. Speed is items over the median "
    "time of a pass, with a GPU's transfers, and with the preparation where each batch needs one. "
    "Shares of a measured ceiling take the kernel time and the executed flops. Marks are medians, "
    "and bars span the repetitions. Brackets hold a 95 % interval, which allows for the noise "
    "between runs and for the number of comparisons. Differences within it are ties. A roofline's "
    "slope is a level's highest measured rate, or in Q4 its rate for the point's reads and writes."
)
_FILES = (
    "records.csv and benchmark.json hold the data. Each result folder holds what fringebench "
    "reproduce needs to run it again."
)


@dataclass(frozen=True)
class Contents:
    hosts: list[Host]
    chapters: list[Chapter]
    catalogue: dict[str, Entry]
    answers: list[Answer]
    notes: list[Path]  # The user's own.
    left_out: list[str]  # Sentences on the sweeps without records.
    author: str

    @property
    def folders(self) -> list[Folder]:
        return [folder for host in self.hosts for folder in host.folders]


class _Writer:
    def __init__(self, contents: Contents) -> None:
        places = {*_OWN_ANCHORS, *(slug(folder.name) for folder in contents.folders)}
        for name in {name for c in contents.chapters for name in (c.kernel, c.title)}:
            places |= {slug(name), *(slug(f"{name} Q{number}") for number in range(1, 7))}
        self.notes = Notes(contents.notes, places - {"use", "take", sizing.ANCHOR})
        self.anchors = document.Names()
        for anchor in _OWN_ANCHORS:
            self.anchors.new(anchor)
        self.plots_left = MAX_SWEEP_PLOTS
        self.figures: list[Fields] = read_published()
        self.is_only_chapter = len(contents.chapters) == 1
        self.findings: list[findings.Finding] = []

    def _notes_on(self, chapter: Chapter, suffix: str = "") -> list[Block]:
        names = (chapter.title, chapter.kernel)
        return [block for name in names for block in self.notes.take(f"{name} {suffix}")]

    def _dependence(self, chapter: Chapter, parts: list[dependence.Part]) -> list[Block]:
        blocks = dependence.answer(chapter, parts, self.plots_left)
        self.plots_left -= sum(isinstance(block, Plot) for block in within(blocks))
        return blocks + [b for part in parts for b in self.notes.take(part.sweep.folder.name)]

    def chapter(self, chapter: Chapter) -> list[Block]:
        blocks: list[Block] = [Heading(2, chapter.title, self.anchors.new(chapter.title))]
        if not chapter.points:
            return [*blocks, Paragraph("No point has a time."), *self._notes_on(chapter)]
        blocks += [*introduction(chapter), *self._notes_on(chapter), *accuracy.choices(chapter)]
        parts = dependence.parts_of(chapter)
        answers = limits.answers(chapter, self.is_only_chapter)
        answers += [self._dependence(chapter, own) for own in parts]
        anchors = [self.anchors.new(f"{chapter.title} Q{number}") for number in range(1, 7)]
        for index, (question, answer) in enumerate(zip(QUESTIONS, answers, strict=True)):
            blocks += [Heading(3, f"Q{index + 1}. {question}", anchors[index]), *answer]
            blocks += self._notes_on(chapter, f"Q{index + 1}")
        self.findings += findings.candidates(chapter, dict(zip(anchors[4:], parts, strict=True)))
        if table := published(chapter, self.figures):
            blocks.append(Fold("Against published figures", table))
        return blocks


def _rankings(folders: list[Folder]) -> Fold:
    blocks: list[Block] = [Paragraph(ranking.KEY)]
    for folder in folders:
        throughout = " ".join(constant_settings(folder.records))
        size = counted(len(folder.records), "point")
        own: list[Block] = [
            Paragraph(f"{size} of {folder.records[0].kernel}. Throughout: {throughout}", "aside"),
            Bullets([Item(problem) for problem in ranking.problems(folder)], "problems"),
        ]
        if rows := ranking.rows(folder):
            own.append(Table(ranking.COLUMNS, rows, range(1, len(ranking.COLUMNS))).trimmed())
        blocks.append(Fold(f"{folder.name}: {folder.question}".removesuffix(": "), own))
    return Fold("The ranking of every sweep", blocks)


def _method(contents: Contents, notes: Notes, is_brief: bool) -> list[Block]:
    configuration = [block for host in contents.hosts for block in machines.configuration(host)]
    return [
        Heading(2, "Method and machine", "method"),
        Paragraph(_METHOD),
        Paragraph(_FILES),
        *notes.take("method"),
        Fold("Hardware, ceilings and build", configuration),
        Fold("The data", pictures(contents.folders)),
        *notes.take("data"),
        *([] if is_brief else [_rankings(contents.folders)]),
    ]


def _first_page(
    contents: Contents, problems: list[Item], found: list[Item], own: list[Block]
) -> list[Block]:
    shown = problems[:MAX_FIRST_PROBLEMS]
    if rest := len(problems) - len(shown):
        shown.append(Item(f"{rest} more are listed.", "Other doubts:", "not-explored"))
    imagers = [item for chapter in contents.chapters for item in accuracy.recommendation(chapter)]
    none = "No effect is large and certain enough, with a cause in its time budget."
    return [
        Heading(1, "Kernel performance study"),
        Paragraph(byline(contents.hosts, contents.author)),
        Bullets(shown, "problems"),
        Heading(2, "What to use", "use"),
        Bullets(imagers, "plain"),
        *overview(contents.chapters),
        Heading(2, "What it would take", "take"),
        *sizing.first_page(contents.answers),
        Heading(2, "Findings", "findings"),
        Bullets(found) if found else Paragraph(none),
        *own,
    ]


def _unfolded(blocks: list[Block]) -> list[Block]:
    """Leave out the folds, and the links to what is not there."""
    anchors = {block.anchor for block in blocks if isinstance(block, Heading)}

    def linked(item: Item) -> Item:
        return item if item.anchor in anchors else replace(item, anchor="")

    return [
        replace(block, items=[*map(linked, block.items)]) if isinstance(block, Bullets) else block
        for block in blocks
        if not isinstance(block, Fold)
    ]


def compose(contents: Contents, is_brief: bool, is_summary: bool) -> list[Block]:
    """A summary has, of the chapters, only the first and the choices of accuracy."""
    hosts, chapters = contents.hosts, contents.chapters
    writer = _Writer(contents)
    notes = writer.notes
    differences, body = machines.comparison(hosts, chapters) if len(hosts) > 1 else ([], [])
    body += notes.take("machines")
    changes, commits = commits_section(contents.folders)
    body += commits + sizing.section(contents.answers)
    for chapter in chapters:
        whole = writer.chapter(chapter)
        if chapter is chapters[0] or not is_summary:
            body += whole
        elif choices := accuracy.choices(chapter):
            body += [whole[0], *choices]
    problems = changes + gaps.problems(hosts, chapters)
    rest = problems[MAX_FIRST_PROBLEMS:]
    body += gaps.gaps(hosts, chapters, contents.catalogue, contents.left_out, rest)
    body += notes.take("not explored") + _method(contents, notes, is_brief)
    found = differences[:2] + findings.strongest(writer.findings)
    first = _first_page(contents, problems, found, notes.take("findings"))
    if own := notes.take(ELSEWHERE) + notes.take_rest():
        body = [Heading(2, "Observations", "observations"), *own, *body]
    if is_summary:
        return _unfolded(first + body)
    titles = [Item("", b.text, b.anchor) for b in body if isinstance(b, Heading) and b.level == 2]
    return [*first, Heading(2, "Contents", "contents"), Bullets(titles, "contents"), *body]
