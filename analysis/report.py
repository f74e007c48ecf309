"""The `report` command: index.html, study.md and the plots."""

import base64
import os
import re
import sys
from dataclasses import dataclass
from pathlib import Path

import jinja2

from analysis.fields import InputError
from analysis.figures import Plot
from analysis.folder import Folder, read_folder
from analysis.parameter_plots import parameter_plots
from analysis.ranking import COLUMNS, Ranking, problems, rankings
from analysis.roofline import rooflines


@dataclass(frozen=True)
class Section:
    """Everything that the templates show of one result folder."""

    number: int
    folder: Folder
    title: str
    settings: str
    problems: list[str]
    rankings: list[Ranking]
    rooflines: list[Plot]
    parameter_plots: list[Plot]

    def file_of(self, plot: Plot) -> str:
        slug = re.sub(r"[^a-z0-9_]+", "-", plot.name.lower()).strip("-")
        return f"plots/{self.number}-{slug}.svg"


def _section(number: int, folder: Folder) -> Section:
    constant = folder.constant()
    settings = {text for record in folder.records for text in record.settings(constant).split()}
    return Section(
        number=number,
        folder=folder,
        title=folder.question or f"{folder.records[0].kernel}: {folder.name}",
        settings=" ".join(sorted(settings)),
        problems=problems(folder),
        rankings=rankings(folder),
        rooflines=rooflines(folder),
        parameter_plots=parameter_plots(folder),
    )


def _as_markdown(value: object) -> str:
    """Keep text from becoming markup or leaving its line."""
    text = re.sub(r"([\\`*\[\]|#$~]|(?<!\w)_)", r"\\\1", " ".join(str(value).split()))
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def _data_url(plot: Plot) -> str:
    return "data:image/svg+xml;base64," + base64.b64encode(plot.svg).decode()


def _render(name: str, sections: list[Section]) -> bytes:
    is_html = name.endswith(".html")
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
        autoescape=is_html,
        finalize=None if is_html else _as_markdown,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    template = environment.get_template(name)
    text = template.render(sections=sections, columns=COLUMNS, data_url=_data_url)
    return text.encode(errors="replace")


def _write(path: Path, contents: bytes) -> None:
    """Make the file appear whole or not at all."""
    path.parent.mkdir(parents=True, exist_ok=True)
    unfinished = path.with_name(f".{path.name}.{os.getpid()}.part")
    try:
        unfinished.write_bytes(contents)
        unfinished.replace(path)
    finally:
        unfinished.unlink(missing_ok=True)


def write_report(out: Path, paths: list[Path]) -> None:
    folders = [read_folder(path) for path in paths]
    sections = [_section(number, folder) for number, folder in enumerate(folders, start=1)]
    for section in sections:
        for plot in section.rooflines + section.parameter_plots:
            _write(out / section.file_of(plot), plot.svg)
    for name in ("study.md", "index.html"):
        _write(out / name, _render(name, sections))


def main(arguments: list[str]) -> int:
    out, *folders = arguments
    try:
        write_report(Path(out), [Path(folder) for folder in folders])
    except (InputError, OSError) as error:
        print(f"fringebench: {error}", file=sys.stderr)
        return 2
    print(f"The report is {Path(out) / 'index.html'}")
    return 0
