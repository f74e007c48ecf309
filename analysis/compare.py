"""The `compare` command."""

from pathlib import Path

from analysis.command import Options
from analysis.fields import InputError
from analysis.files import write_whole
from analysis.gate.counts import baseline_text, compare_counts, read_counts
from analysis.gate.outputs import as_junit, as_markdown, as_table, as_text
from analysis.gate.rules import Rules, read_rules
from analysis.gate.sides import read_side
from analysis.gate.verdicts import Comparison, compare

_STORED = ("records.jsonl", "machine.json", "sweep.toml")


def _check_outputs(outputs: list[Path], inputs: list[Path]) -> None:
    taken = {path.resolve() for path in inputs}
    for path in outputs:
        if path.resolve() in taken or path.resolve().name in _STORED or path.is_dir():
            raise InputError(f"{path}: is a folder, an input or the other output; name a new file")
        taken.add(path.resolve())


def _write(path: Path, text: str) -> None:
    """A link or a pipe is written through."""
    if path.is_symlink() or (path.exists() and not path.is_file()):
        path.write_text(text, "utf-8")
    else:
        write_whole(path, text.encode())


def _update(base: Path, new: Path, rules: Rules) -> Comparison:
    """Replace the baseline, and give the changes. A file that is no baseline is refused."""
    if base.suffix != ".json" or base.is_dir():
        raise InputError(f"{base}: --update writes a file of counts; give it a name in .json")
    text = baseline_text(new)
    before = read_counts(base if base.exists() else new)
    comparison = compare_counts(before, read_counts(new), rules)
    _write(base, text)
    return comparison


def main(options: Options) -> int:
    if options["--update"] and not options["--counts"]:
        raise InputError("--update needs --counts")
    base, new, thresholds = Path(options["base"]), Path(options["new"]), options["--thresholds"]
    forms = {"--markdown": as_markdown, "--junit": as_junit}
    outputs = [(path, form) for name, form in forms.items() for path in options.paths(name)]
    _check_outputs([path for path, _ in outputs], [base, new, *options.paths("--thresholds")])
    rules = read_rules(Path(thresholds)) if thresholds else Rules()
    any_machine = bool(options["--any-machine"])
    if options["--update"]:
        comparison = _update(base, new, rules)
    elif options["--counts"]:
        comparison = compare_counts(read_counts(base), read_counts(new), rules, any_machine)
    else:
        comparison = compare(read_side(base), read_side(new), rules, any_machine)
    for path, form in outputs:
        _write(path, form(comparison))
    if options["--update"]:
        print(f"{as_table(comparison)}\n{base} now holds the counts of NEW")
        return 0
    print(as_text(comparison), end="")
    return comparison.status
