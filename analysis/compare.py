"""The `compare` command."""

import os
import sys
from pathlib import Path

from analysis.fields import InputError
from analysis.gate.counts import baseline_text, compare_counts, read_counts
from analysis.gate.outputs import as_junit, as_markdown, as_table, as_text
from analysis.gate.rules import Rules, read_rules
from analysis.gate.sides import read_side
from analysis.gate.verdicts import Comparison, compare

_STORED = ("records.jsonl", "machine.json", "sweep.toml")


def _check_outputs(outputs: list[Path], inputs: list[str]) -> None:
    taken = {Path(name).resolve() for name in inputs if name}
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


def _update(base: Path, new: Path, rules: Rules) -> Comparison:
    """Replace the baseline, and give the changes. A file that is no baseline is refused."""
    if base.suffix != ".json" or base.is_dir():
        raise InputError(f"{base}: --update writes a file of counts; give it a name in .json")
    text = baseline_text(new)
    before = read_counts(base if base.exists() else new)
    comparison = compare_counts(before, read_counts(new), rules)
    _write(base, text)
    return comparison


def _compare(base: Path, new: Path, rules: Rules, flags: list[str]) -> Comparison:
    if "update" in flags:
        return _update(base, new, rules)
    if "counts" in flags:
        return compare_counts(read_counts(base), read_counts(new), rules, "any" in flags)
    return compare(read_side(base), read_side(new), rules, "any" in flags)


def main(arguments: list[str]) -> int:
    base, new, thresholds, markdown, junit, *flags = arguments
    outputs = [(Path(p), form) for p, form in ((markdown, as_markdown), (junit, as_junit)) if p]
    try:
        _check_outputs([path for path, _ in outputs], [base, new, thresholds])
        rules = read_rules(Path(thresholds)) if thresholds else Rules()
        comparison = _compare(Path(base), Path(new), rules, flags)
        for path, form in outputs:
            _write(path, form(comparison))
    except (InputError, OSError) as error:
        print(f"fringebench: {error}", file=sys.stderr)
        return 2
    if "update" in flags:
        print(f"{as_table(comparison)}\n{base} now holds the counts of NEW")
        return 0
    print(as_text(comparison), end="")
    return comparison.status
