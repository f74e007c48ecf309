"""The `compare` command."""

from pathlib import Path

from analysis.command import Options
from analysis.fields import InputError
from analysis.folder import stored_files
from analysis.gate.counts import baseline_text, compare_counts, read_counts
from analysis.gate.outputs import as_junit, as_markdown, as_table, as_text
from analysis.gate.rules import Rules, read_rules
from analysis.gate.sides import MARK, read_side
from analysis.gate.verdicts import Comparison, compare
from analysis.output_kinds import BASELINE, JUNIT, SUMMARY
from analysis.writing import Output, check_outputs, write_outputs

_FORMS = {"--markdown": (SUMMARY, as_markdown), "--junit": (JUNIT, as_junit)}


def _changes(base: Path, new: Path, rules: Rules, force: bool) -> Comparison:
    """Compare with the baseline that is about to be replaced, if there is one."""
    after = read_counts(new)
    try:
        before = read_counts(base) if base.exists() and base.stat().st_size else after
    except InputError:
        if not force:
            raise
        before = after
    return compare_counts(before, after, rules)


def main(options: Options) -> int:
    base, new, thresholds = Path(options["base"]), Path(options["new"]), options["--thresholds"]
    updates, force = bool(options["--update"]), bool(options["--force"])
    if updates and not options["--counts"]:
        raise InputError("--update needs --counts")
    if updates and (base.suffix != ".json" or base.is_dir()):
        raise InputError(f"{base}: --update writes a file of counts; give it a name in .json")
    inputs = options.paths("--thresholds") + options.paths("--plugin")
    for side in [new] if updates else [base, new]:
        inputs += [side, side / MARK, *stored_files(side)]
    rules = read_rules(Path(thresholds)) if thresholds else Rules()
    any_machine = bool(options["--any-machine"])
    outputs = []
    if updates:
        outputs.append(Output(base, BASELINE, baseline_text(new).encode()))
        check_outputs(outputs, inputs, force)
        comparison = _changes(base, new, rules, force)
    elif options["--counts"]:
        comparison = compare_counts(read_counts(base), read_counts(new), rules, any_machine)
    else:
        comparison = compare(read_side(base), read_side(new), rules, any_machine)
    for name, (kind, form) in _FORMS.items():
        outputs += [Output(path, kind, form(comparison).encode()) for path in options.paths(name)]
    write_outputs(outputs, inputs, force)
    if updates:
        print(f"{as_table(comparison)}\n{base} now holds the counts of NEW")
        return 0
    print(as_text(comparison), end="")
    return comparison.status
