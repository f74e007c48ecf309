"""The report as a list of blocks, and its two renderings. All text in a block is plain."""

import base64
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import jinja2

from analysis.text import markdown_text
from analysis.units import MISSING, number_in


@dataclass(frozen=True)
class Heading:
    level: int
    text: str
    anchor: str = ""


@dataclass(frozen=True)
class Paragraph:
    text: str
    style: str = ""  # Or "aside", for small print.


@dataclass(frozen=True)
class Item:
    text: str
    lead: str = ""  # In bold, before the text.
    anchor: str = ""  # Where the lead links to.


@dataclass(frozen=True)
class Bullets:
    items: list[Item]
    style: str = ""  # Or "problems", "contents" or "plain".


@dataclass(frozen=True)
class Table:
    columns: tuple[str, ...]
    rows: list[list[str]]  # A row of one cell is a title for those that follow.
    numeric: range = range(0)  # The columns that are set flush right.

    def trimmed(self) -> "Table":
        """Leave out the columns without a value. REQUIRES: all but the first are set alike."""
        full = [row for row in self.rows if len(row) > 1]
        kept = [i for i in range(len(self.columns)) if any(row[i] != MISSING for row in full)]
        rows = [[row[i] for i in kept] if len(row) > 1 else row for row in self.rows]
        return Table(tuple(self.columns[i] for i in kept), rows, self.numeric)


@dataclass(frozen=True)
class Tip:
    """What the page shows when a place in a plot is pointed at."""

    left: float  # In per cent of the plot.
    top: float
    text: str


@dataclass(frozen=True)
class Plot:
    name: str
    caption: str
    image: bytes
    suffix: str = "svg"
    tips: tuple[Tip, ...] = ()


@dataclass(frozen=True)
class UserText:
    markdown: str
    html: str


@dataclass(frozen=True)
class Fold:
    """Blocks that a click on the title shows. They are printed only then."""

    title: str
    blocks: list["Block"]


Block = Heading | Paragraph | Bullets | Table | Plot | UserText | Fold


def within(blocks: list[Block]) -> Iterator[Block]:
    """Go through the blocks, and through those in their folds."""
    for block in blocks:
        yield block
        yield from within(block.blocks if isinstance(block, Fold) else [])


def slug(text: str) -> str:
    return re.sub(r"[^a-z0-9_]+", "-", text.lower()).strip("-")[:100] or "unnamed"


class Names:
    """Hands out names for files or anchors, each once."""

    def __init__(self) -> None:
        self._taken: set[str] = set()

    def new(self, text: str) -> str:
        name, number = slug(text), 1
        while name in self._taken:
            number += 1
            name = f"{slug(text)}-{number}"
        self._taken.add(name)
        return name


class _Markdown(str):
    """Text that is Markdown already."""


def _as_markdown(value: object) -> str:
    return value if isinstance(value, _Markdown) else markdown_text(str(value))


def _unbroken(value: object) -> object:
    """Keep a number and its percent sign on one line."""
    return value.replace(" %", "\N{NO-BREAK SPACE}%") if type(value) is str else value


def _data_url(plot: Plot) -> str:
    kind = "svg+xml" if plot.suffix == "svg" else plot.suffix
    return f"data:image/{kind};base64,{base64.b64encode(plot.image).decode()}"


def render(blocks: list[Block]) -> dict[str, bytes]:
    """Give the contents of the plots, study.md and index.html, by their paths."""
    names = Names()
    drawn = dict.fromkeys(block for block in within(blocks) if isinstance(block, Plot))
    plots = {plot: f"plots/{names.new(plot.name)}.{plot.suffix}" for plot in drawn}
    shown = [block for block in blocks if isinstance(block, Plot)]
    files = {path: plot.image for plot, path in plots.items()}
    for name in ("study.md", "index.html"):
        is_html = name.endswith(".html")
        environment = jinja2.Environment(
            loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
            autoescape=is_html,
            finalize=_unbroken if is_html else _as_markdown,
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            keep_trailing_newline=True,
        )
        text = environment.get_template(name).render(
            blocks=blocks,
            kind_of=lambda block: type(block).__name__,
            number_in=number_in,
            paths=plots,
            numbers={plot: number for number, plot in enumerate(shown, start=1)},
            data_url=_data_url,
            verbatim=_Markdown,
        )
        files[name] = text.encode(errors="replace")
    return files
