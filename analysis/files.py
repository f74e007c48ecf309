"""Reads text, JSON and TOML, and writes files."""

import json
import os
import re
import tomllib
from pathlib import Path
from typing import Any

import webencodings

from analysis.fields import InputError

SMALL_FILE_BYTES = 1 << 20


def read_text(
    path: Path, wanted: str = "a folder that `run` or `sweep` wrote", most_bytes: int = 1 << 30
) -> str:
    if not path.is_file():
        raise InputError(f"{path}: is missing; name {wanted}")
    if path.stat().st_size > most_bytes:
        raise InputError(f"{path}: is beyond the limit of {most_bytes} bytes")
    text, _ = webencodings.decode(path.read_bytes(), "utf-8")
    return re.sub(r"\r\n?", "\n", text)


def parse_json(text: str, place: object) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{place}: not valid JSON: {error}") from error


def parse_toml(text: str, place: object) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{place}: not valid TOML: {error}") from error


def read_json(path: Path) -> Any:
    return parse_json(read_text(path), path)


def read_toml(path: Path) -> dict[str, Any]:
    return parse_toml(read_text(path), path)


def write_whole(path: Path, contents: bytes) -> None:
    """Make the file appear whole or not at all."""
    path.parent.mkdir(parents=True, exist_ok=True)
    unfinished = path.with_name(f".{path.name}.{os.getpid()}.part")
    try:
        unfinished.write_bytes(contents)
        unfinished.replace(path)
    finally:
        unfinished.unlink(missing_ok=True)
