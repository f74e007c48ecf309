"""How the files that the commands write are told from a user's own."""

import re
import struct
from collections.abc import Callable
from pathlib import Path

import webencodings

from analysis.fields import InputError
from analysis.files import read_json
from analysis.writing import Kind

_HEAD_BYTES = 1 << 16


def _head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(_HEAD_BYTES)


def _text(path: Path) -> str:
    return re.sub(r"\r\n?", "\n", webencodings.decode(_head(path), "utf-8")[0])


def _begins(pattern: str) -> Callable[[Path], bool]:
    return lambda path: re.match(pattern, _text(path)) is not None


def _has_fields(*names: str) -> Callable[[Path], bool]:
    def recognises(path: Path) -> bool:
        try:
            data = read_json(path)
        except InputError:
            return False
        return isinstance(data, dict) and data.keys() >= {"schema", *names}

    return recognises


def _is_picture(path: Path) -> bool:
    """analysis/study/pictures.py draws at one size, and names no software."""
    head = _head(path)
    return head[12:24] == b"IHDR" + struct.pack(">II", 858, 546) and head[37:41] == b"pHYs"


def _lists_sweeps(path: Path) -> bool:
    return all(re.search(" stopped: | was left out", line) for line in _text(path).splitlines())


SUMMARY = Kind(
    "a summary from `compare`",
    _begins(r"### (No regression|The check failed|Cannot decide|Not judged): \d"),
    may_stream=True,
)
JUNIT = Kind(
    "JUnit XML from `compare`",
    _begins(r'<\?xml[^>]*>\s*<testsuites>\s*<testsuite name="fringebench compare"'),
    may_stream=True,
)
BASELINE = Kind("a baseline of counts", _has_fields("toolchain", "points"))
MACHINE = Kind("a description of a machine", _has_fields("hardware"))
NOT_RUN_LIST = Kind("a list of sweeps from `study`", _lists_sweeps)
HISTORY_PAGE = Kind(
    "a history's page", _begins(r"(?s)<!DOCTYPE html>.*<h1>History of kernel times<")
)
HISTORY_DATA = Kind("a history's data", _has_fields("history"))
REPORT_FILES = {
    "index.html": Kind(
        "a report's page",
        _begins(r"(?s)<!DOCTYPE html>.*<h1>Kernel performance study</h1>\n<p>[\d,]+ sweeps? of "),
    ),
    "study.md": Kind(
        "a report's text", _begins(r"# Kernel performance study\n\n[\d,]+ sweeps? of [\d,]+ kernel")
    ),
    "records.csv": Kind("a report's table", _begins("folder,machine,commit,kernel,variant,")),
    "summary.csv": Kind("a report's short table", _begins("kernel,variant,precision,threads,")),
    "benchmark.json": Kind(
        "a report's data", _begins(r'\{\s*"context":\s*\{\s*"executable":\s*"fringebench",')
    ),
}
PLOTS = {
    # Without the document type and the metadata that matplotlib would write.
    ".svg": Kind("a report's plot", _begins(r"<\?xml[^>]*>\n\n<svg [^>]*><defs><style ")),
    ".png": Kind("a report's picture", _is_picture),
}
