"""The `report` command: index.html, study.md, the plots, and the data as CSV and JSON."""

import argparse
import os
import sys
from pathlib import Path

from analysis.explain.assumptions import parse_assumptions
from analysis.fields import InputError
from analysis.folder import Folder, read_folder
from analysis.study import notes
from analysis.study.catalogue import read_catalogue
from analysis.study.collection import hosts_of
from analysis.study.compose import Request, compose
from analysis.study.document import render
from analysis.study.exports import as_benchmark_json, as_csv
from analysis.study.gaps import not_run


def _write(path: Path, contents: bytes) -> None:
    """Make the file appear whole or not at all."""
    path.parent.mkdir(parents=True, exist_ok=True)
    unfinished = path.with_name(f".{path.name}.{os.getpid()}.part")
    try:
        unfinished.write_bytes(contents)
        unfinished.replace(path)
    finally:
        unfinished.unlink(missing_ok=True)


def _once(paths: list[Path]) -> list[Path]:
    return list({path.resolve(): path for path in paths}.values())


def _has_records(path: Path) -> bool:
    records = path / "records.jsonl"
    # A line may have been cut short.
    if records.is_file() and records.stat().st_size < 1 << 20:
        return b"\n" in records.read_bytes() or records.read_bytes().endswith(b"}}")
    return records.is_file()


def read_all(paths: list[Path], left_out: list[str]) -> list[Folder]:
    """Take a study, which is a folder of result folders, for all of those that have records."""
    places = []
    for path in _once(paths):
        is_study = not (path / "records.jsonl").exists()
        inner = sorted(p.parent for p in path.glob("*/sweep.toml")) if is_study else []
        places += [place for place in inner if _has_records(place)] or [path]
        left_out += [f"{place.name} has no records" for place in inner if not _has_records(place)]
    return [read_folder(place) for place in _once(places)]


def write_report(options: argparse.Namespace) -> None:
    out, paths = options.out, options.folders
    left_out = not_run(_once(paths))
    folders = read_all(paths, left_out)
    for folder in folders:
        for note in folder.notes:
            print(f"fringebench: warning: {folder.path / 'records.jsonl'}: {note}", file=sys.stderr)
    beside = [place / notes.FILE_NAME for place in (*paths, *(f.path for f in folders), out)]
    own = _once(options.notes + [path for path in beside if path.is_file()])
    hosts = hosts_of(folders, parse_assumptions(options.assume))
    request = Request(hosts, read_catalogue(options.plugin), own, left_out, options.brief)
    files = {"records.csv": as_csv(hosts), "benchmark.json": as_benchmark_json(hosts)}
    files |= render(compose(request))
    if clash := {path.resolve() for path in own} & {(out / name).resolve() for name in files}:
        raise InputError(f"{min(clash)}: holds notes, and the report would overwrite it; rename it")
    for name, contents in files.items():
        _write(out / name, contents)


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="fringebench report")
    parser.add_argument("out", type=Path)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--notes", type=Path, action="append", default=[])
    parser.add_argument("--plugin", action="append", default=[])
    parser.add_argument("--assume", action="append", default=[])
    parser.add_argument("--brief", action="store_true")
    options = parser.parse_args(arguments)
    try:
        write_report(options)
    except (InputError, OSError) as error:
        print(f"fringebench: {error}", file=sys.stderr)
        return 2
    print(f"The report is {options.out / 'index.html'}")
    return 0
