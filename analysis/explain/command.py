"""The `explain` command."""

import json
import signal
import sys
from dataclasses import asdict

from tabulate import tabulate

from analysis.command import Options
from analysis.explain.assumptions import Assumptions, number_within, parse_assumptions
from analysis.explain.explanation import Explained, Explanation, explain_folders
from analysis.explain.parametric import snapshot_model
from analysis.explain.tables import LEGEND, Table, table_of, tables_of
from analysis.fields import SCHEMA, InputError
from analysis.folder import read_folder, varied_names
from analysis.records import Record
from analysis.text import printable


def _lines_of(table: Table) -> list[str]:
    cells = [map(printable, row) for row in table.rows]
    body = (
        tabulate(cells, table.header, "plain", disable_numparse=True).split("\n") if cells else []
    )
    body += [f"* {', '.join(names)}: {reason}" for reason, names in table.notes.items()]
    title = f"Q{table.question}: {table.title}" if table.question else table.title
    return ["", f"  {title}", *(f"    {line}" for line in body)]


def _record_lines(title: str, record: Record, found: Explanation | None, brief: bool) -> list[str]:
    if found is None:
        return [f"{title}: {record.status}, so there is nothing to explain: {record.reason}"]
    lines = [f"{title}: {found.seconds.text()}", f"  {found.limiter.sentence}"]
    if not brief:
        lines += [f"    {text}" for text in found.limiter.evidence]
    lines += [f"    Caution: {text}" for text in found.limiter.doubts]
    return lines if brief else lines + [x for t in tables_of(found) for x in _lines_of(t)]


def _as_text(explained: Explained, notes: list[str], assumed: Assumptions, brief: bool) -> str:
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
    return "\n".join(map(printable, lines)).rstrip()


def _as_json(explained: Explained, notes: list[str], assumed: Assumptions) -> str:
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


def main(options: Options) -> int:
    if options["--json"] and options["--brief"]:
        raise InputError("--json and --brief exclude each other; give one")
    assumed, size = parse_assumptions(options.texts("--assume")), options["--items"]
    items = number_within(size, 1, 1e18, f"--items {size!r}") if size else None
    folders = [read_folder(path) for path in options.paths("results")]
    notes = [f"{f.name}: {note}" for f in folders for note in (*f.notes, *f.machine.failed_checks)]
    try:
        explained = explain_folders(folders, assumed, items)
        if options["--json"]:
            text = _as_json(explained, notes, assumed)
        else:
            text = _as_text(explained, notes, assumed, bool(options["--brief"]))
    except (ArithmeticError, ValueError) as error:
        places = ", ".join(options.texts("results"))
        raise InputError(f"{places}: a number is out of range ({error})") from error
    # The text is long, and often goes to `head`.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    sys.stdout.buffer.write(f"{text}\n".encode(errors="replace"))
    return 0
