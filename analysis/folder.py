"""Reads a result folder."""

import json
import re
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from analysis.fields import InputError
from analysis.machine import Machine, parse_machine
from analysis.records import Record, parse_record

MAX_FILE_BYTES = 1 << 30


@dataclass(frozen=True, eq=False)
class Folder:
    path: Path
    name: str
    question: str
    sweep: dict[str, Any]  # All of sweep.toml.
    machine: Machine
    records: list[Record]
    notes: list[str]

    def varied(self) -> list[str]:
        """Name the parameters that have more than one value."""
        return varied_names(self.records)

    def constant(self) -> list[str]:
        return sorted({name for r in self.records for name in r.params} - set(self.varied()))


def varied_names(records: list[Record]) -> list[str]:
    names = sorted({name for record in records for name in record.params})
    return [n for n in names if len({r.params[n] for r in records if n in r.params}) > 1]


def read_text(path: Path) -> str:
    if not path.is_file():
        raise InputError(f"{path}: is missing; name a folder that `run` or `sweep` wrote")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"{path}: is beyond the limit of {MAX_FILE_BYTES} bytes")
    data = path.read_bytes()
    is_utf16 = data.startswith((b"\xff\xfe", b"\xfe\xff"))
    text = data.decode("utf-16" if is_utf16 else "utf-8-sig", errors="replace")
    return re.sub(r"\r\n?", "\n", text)


def _parse_json(text: str, place: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{place}: not valid JSON: {error}") from error


def read_json(path: Path) -> Any:
    return _parse_json(read_text(path), str(path))


def _read_records(path: Path, notes: list[str]) -> list[Record]:
    records = []
    lines = read_text(path).split("\n")
    for number, line in enumerate(lines, start=1):
        if not line.strip():
            continue
        try:
            data = _parse_json(line, f"{path}:{number}")
        except InputError:
            if number < len(lines):
                raise
            notes.append("The last record was cut short and is left out. Run the sweep again.")
        else:
            records.append(parse_record(data, f"{path}:{number}"))
    if not records:
        raise InputError(f"{path}: holds no records; run the sweep again")
    return records


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path}: not valid TOML: {error}") from error


def read_folder(path: Path) -> Folder:
    notes: list[str] = []
    records = _read_records(path / "records.jsonl", notes)
    machine = parse_machine(read_json(path / "machine.json"), str(path / "machine.json"))
    sweep = read_toml(path / "sweep.toml")
    question = str(sweep.get("question", ""))
    return Folder(path, path.resolve().name, question, sweep, machine, records, notes)
