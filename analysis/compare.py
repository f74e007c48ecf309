"""The `compare` command."""

import os
import sys
from pathlib import Path

from analysis.fields import InputError
from analysis.gate.outputs import as_junit, as_markdown, as_text
from analysis.gate.rules import Rules, read_rules
from analysis.gate.sides import read_side
from analysis.gate.verdicts import compare

_STORED = ("records.jsonl", "machine.json", "sweep.toml")


def _check_outputs(outputs: list[Path], thresholds: str) -> None:
    taken = {Path(thresholds).resolve()} if thresholds else set()
    for path in outputs:
        if path.resolve() in taken or path.resolve().name in _STORED or path.is_dir():
            raise InputError(f"{path}: is a folder, an input or the other output; name a new file")
        taken.add(path.resolve())


def _write(path: Path, text: str) -> None:
    """Make the file appear whole or not at all. A link or a pipe is written through."""
    if path.is_symlink() or (path.exists() and not path.is_file()):
        path.write_text(text, "utf-8")
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    unfinished = path.with_name(f".{path.name}.{os.getpid()}.part")
    try:
        unfinished.write_text(text, "utf-8")
        unfinished.replace(path)
    finally:
        unfinished.unlink(missing_ok=True)


def main(arguments: list[str]) -> int:
    base, new, thresholds, markdown, junit, machines = arguments
    outputs = [(Path(p), form) for p, form in ((markdown, as_markdown), (junit, as_junit)) if p]
    try:
        _check_outputs([path for path, _ in outputs], thresholds)
        rules = read_rules(Path(thresholds)) if thresholds else Rules()
        comparison = compare(read_side(Path(base)), read_side(Path(new)), rules, machines == "any")
        for path, form in outputs:
            _write(path, form(comparison))
    except (InputError, OSError) as error:
        print(f"fringebench: {error}", file=sys.stderr)
        return 2
    print(as_text(comparison), end="")
    return comparison.status
