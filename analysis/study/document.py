"""The report as a list of blocks, and its two renderings. All text in a block is plain."""

import base64
import re
from dataclasses import dataclass
from pathlib import Path

import jinja2

from analysis.text import markdown_text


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
    style: str = ""  # Or "problems", or "contents".


@dataclass(frozen=True)
class Table:
    columns: tuple[str, ...]
    rows: list[list[str]]  # A row of one cell is a title for those that follow.
    numeric: range = range(0)  # The columns that are set flush right.
    folded_under: str = ""  # On screen, a click on this text shows the table.


@dataclass(frozen=True)
class Plot:
    name: str
    caption: str
    image: bytes
    suffix: str = "svg"


@dataclass(frozen=True)
class UserText:
    markdown: str
    html: str


Block = Heading | Paragraph | Bullets | Table | Plot | UserText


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
    plots = {b: f"plots/{names.new(b.name)}.{b.suffix}" for b in blocks if isinstance(b, Plot)}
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
            blocks=[(type(block).__name__, block) for block in blocks],
            paths=plots,
            numbers={plot: number for number, plot in enumerate(plots, start=1)},
            data_url=_data_url,
            verbatim=_Markdown,
        )
        files[name] = text.encode(errors="replace")
    return files
