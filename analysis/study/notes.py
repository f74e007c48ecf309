"""Users' own observations: Markdown files whose headings say where each part belongs."""

from pathlib import Path

from markdown_it import MarkdownIt

from analysis.files import SMALL_FILE_BYTES, read_text
from analysis.study.document import Block, UserText, slug

FILE_NAME = "observations.md"
ELSEWHERE = ""
# HTML stays text, and a picture becomes a link, so that the page loads nothing.
_PARSER = MarkdownIt("commonmark", {"html": False}).enable("table").disable("image")


class Notes:
    def __init__(self, paths: list[Path], places: set[str]) -> None:
        """`places` are the slugs that a heading may name."""
        self._parts: dict[str, list[Block]] = {}
        for path in paths:
            self._add(read_text(path, "a Markdown file", SMALL_FILE_BYTES), places)

    def _add(self, text: str, places: set[str]) -> None:
        lines = text.split("\n")
        references: dict[str, object] = {}
        tokens = _PARSER.parse(text, references)
        parts: dict[str, list[str]] = {}
        open_places = [(0, ELSEWHERE)]  # With the levels of their headings.
        start = 0
        for index, token in enumerate(tokens):
            if token.type != "heading_open" or token.level != 0 or token.map is None:
                continue
            parts.setdefault(open_places[-1][1], []).extend(lines[start : token.map[0]])
            start, level, title = token.map[1], int(token.tag[1]), tokens[index + 1].content
            open_places = [pair for pair in open_places if pair[0] < level]
            names = (slug(f"{open_places[-1][1]} {title}"), slug(title))
            if place := next((name for name in names if name in places), None):
                open_places.append((level, place))
            else:
                heading = f"##### {' '.join(title.split())}"
                parts.setdefault(open_places[-1][1], []).extend(["", heading, ""])
        parts.setdefault(open_places[-1][1], []).extend(lines[start:])
        for place, own in parts.items():
            if markdown := "\n".join(own).strip("\n").rstrip():
                part = UserText(markdown, _PARSER.render(markdown, references))
                self._parts.setdefault(place, []).append(part)

    def take(self, place: str) -> list[Block]:
        """Give the parts for a place, the first time that it is asked for."""
        return self._parts.pop(slug(place) if place else ELSEWHERE, [])

    def take_rest(self) -> list[Block]:
        return [part for place in list(self._parts) for part in self._parts.pop(place)]
