"""The `explain` command."""

import json
import re
import signal
import sys
from dataclasses import asdict
from pathlib import Path

from analysis.explain.assumptions import Assumptions, number_within, parse_assumptions
from analysis.explain.explanation import Explanation, explain_folders
from analysis.explain.parametric import snapshot_model
from analysis.explain.tables import LEGEND, Table, table_of, tables_of
from analysis.fields import SCHEMA, InputError
from analysis.folder import Folder, read_folder, varied_names
from analysis.records import Record

_Explained = list[tuple[Folder, Record, Explanation | None]]


def _lines_of(table: Table) -> list[str]:
    rows = [table.header, *table.rows] if table.rows else []
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    body = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    return ["", f"  {table.title}", *(f"    {x}" for x in body + [f"* {n}" for n in table.notes])]


def _record_lines(title: str, record: Record, found: Explanation | None, brief: bool) -> list[str]:
    if found is None:
        return [f"{title}: {record.status}, so there is nothing to explain: {record.reason}"]
    lines = [f"{title}: {found.seconds.text()}", f"  {found.limiter.sentence}"]
    if not brief:
        lines += [f"    {text}" for text in found.limiter.evidence]
    lines += [f"    Caution: {text}" for text in found.limiter.doubts]
    return lines if brief else lines + [x for t in tables_of(found) for x in _lines_of(t)]


def _as_text(explained: _Explained, notes: list[str], assumed: Assumptions, brief: bool) -> str:
    names = varied_names([record for _, record, _ in explained])
    lines = [f"Caution: {note}" for note in notes]
    for folder, record, found in explained:
        place = "" if all(folder is other for other, _, _ in explained) else f"{folder.name}: "
        title = f"{place}{record.kernel} {record.variant} {record.settings(names)}".rstrip()
        lines += [*_record_lines(title, record, found, brief), ""]
    if not brief:
        model = {name: (value,) for name, value in snapshot_model(assumed).items()}
        stated = [f"{n}={v:.10g}" for n, v in asdict(assumed).items() if v is not None]
        lines += ["Assumptions, which --assume changes: " + ", ".join(stated)]
        lines += _lines_of(table_of("The SDP parametric model for one snapshot", ("count",), model))
        lines += ["", LEGEND]
    # A record's text must not steer the terminal.
    return "\n".join(re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", line) for line in lines).rstrip()


def _as_json(explained: _Explained, notes: list[str], assumed: Assumptions) -> str:
    document = {
        "schema": SCHEMA,
        "cautions": notes,
        "assumptions": asdict(assumed),
        "snapshot_model": {name: asdict(value) for name, value in snapshot_model(assumed).items()},
        "records": [
            {
                "folder": folder.name,
                "kernel": record.kernel,
                "variant": record.variant,
                "params": record.params,
                "status": record.status,
                "explanation": asdict(found) if found else None,
            }
            for folder, record, found in explained
        ],
    }
    return json.dumps(document, indent=1, allow_nan=False)


def _output(form: str, size: str, assignments: list[str], paths: list[str]) -> str:
    assumed = parse_assumptions(assignments)
    items = number_within(size, 1, 1e18, f"--items {size!r}") if size else None
    folders = [read_folder(Path(path)) for path in paths]
    notes = [f"{f.name}: {note}" for f in folders for note in (*f.notes, *f.machine.failed_checks)]
    try:
        explained = [
            (folder, record, found)
            for folder, all_found in zip(
                folders, explain_folders(folders, assumed, items), strict=True
            )
            for record, found in zip(folder.records, all_found, strict=True)
        ]
        if form == "json":
            return _as_json(explained, notes, assumed)
        return _as_text(explained, notes, assumed, form == "brief")
    except (ArithmeticError, ValueError) as error:
        raise InputError(f"{', '.join(paths)}: a number is out of range ({error})") from error


def main(arguments: list[str]) -> int:
    form, size, count, *rest = arguments
    try:
        text = _output(form, size, rest[: int(count)], rest[int(count) :])
    except (InputError, OSError) as error:
        print(f"fringebench: {error}", file=sys.stderr)
        return 2
    # The text is long, and often goes to `head`.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    sys.stdout.buffer.write(f"{text}\n".encode(errors="replace"))
    return 0
