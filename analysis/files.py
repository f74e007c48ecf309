"""Reads text, JSON and TOML, within limits."""

import json
import re
import tomllib
from pathlib import Path
from typing import Any

import webencodings

from analysis.fields import InputError

SMALL_FILE_BYTES = 1 << 20
MAX_TOML_BYTES = 16 << 20
MAX_KEY_PARTS = 16  # tomllib's time and memory grow with their square.
MAX_DEPTH = 64
_TOO_DEEP = f"is nested deeper than the limit of {MAX_DEPTH} levels; flatten it"
# Strings and comments, whose contents do not count, and punctuation. A string may lack its end,
# so that the search never backtracks.
_TOML_TOKEN = re.compile(
    r'"""(?:[^"\\]+|\\[\s\S]|"(?!""))*"{0,5}|"(?:[^"\\\n]+|\\.)*"?'
    r"|'''(?:[^']+|'(?!''))*'{0,5}|'[^'\n]*'?"
    r"|#.*|[.,=\n\[\]{}]"
)


class LimitError(InputError):
    """A file that is too large or too deep to parse."""


def read_text(
    path: Path, wanted: str = "a folder that `run` or `sweep` wrote", most_bytes: int = 1 << 30
) -> str:
    if not path.is_file():
        raise InputError(f"{path}: is missing; name {wanted}")
    if path.stat().st_size > most_bytes:
        raise LimitError(f"{path}: is beyond the limit of {most_bytes} bytes")
    text, _ = webencodings.decode(path.read_bytes(), "utf-8")
    return re.sub(r"\r\n?", "\n", text)


def parse_json(text: str, place: object) -> Any:
    try:
        data = json.loads(text)
    except RecursionError as error:
        raise LimitError(f"{place}: {_TOO_DEEP}") from error
    except ValueError as error:
        raise InputError(f"{place}: not valid JSON: {error}") from error
    level = [data]
    for _ in range(MAX_DEPTH):
        inner = (v.values() if isinstance(v, dict) else v for v in level if type(v) in (dict, list))
        if not (level := [v for values in inner for v in values if type(v) in (dict, list)]):
            return data
    raise LimitError(f"{place}: {_TOO_DEEP}")


def _check_toml_limits(text: str, place: object) -> None:
    parts, depth = 1, 0
    for token in _TOML_TOKEN.finditer(text):
        first = text[token.start()]
        if first not in "\"'":
            parts = parts + 1 if first == "." else 1
        depth += (first in "[{") - (first in "]}")
        if parts > MAX_KEY_PARTS or depth > MAX_DEPTH:
            line = text.count("\n", 0, token.start()) + 1
            dotted = f"a key has more than the limit of {MAX_KEY_PARTS} parts; remove its dots"
            raise LimitError(f"{place}:{line}: {_TOO_DEEP if depth > MAX_DEPTH else dotted}")


def parse_toml(text: str, place: object) -> dict[str, Any]:
    _check_toml_limits(text, place)
    try:
        return tomllib.loads(text)
    except ValueError as error:
        raise InputError(f"{place}: not valid TOML: {error}") from error


def read_json(path: Path) -> Any:
    return parse_json(read_text(path), path)


def read_toml(path: Path) -> dict[str, Any]:
    return parse_toml(read_text(path, most_bytes=MAX_TOML_BYTES), path)
