"""The `gate` command."""

import math
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from analysis import compare as compare_command
from analysis.command import Options
from analysis.fields import InputError
from analysis.gate.contestants import Contestant, Recipe, commit_of, contestant_of
from analysis.gate.rounds import Rounds
from analysis.gate.rules import TIME, Rules, read_rules
from analysis.gate.sides import read_side
from analysis.gate.verdicts import LEAST_RUNS, Comparison, Finding, Verdict, compare

MOST_ROUNDS = 999
TIME_LIMIT_S = 600
FIRST_LOOK = 10
# Before this many rounds only a clear verdict counts, because each look is a chance to err.
USUAL_ROUNDS = 40
_CLEAR_PASS = 1.2  # In thresholds, the most that a time's interval may reach.
_CLEAR_REGRESSION = 0.8  # Likewise, the least.


def _is_clear(finding: Finding, rules: Rules) -> bool:
    if not (finding.log_ratio and finding.metric):
        return True
    low, high = finding.log_ratio.interval()
    threshold = rules.threshold(finding.record, finding.metric)
    if finding.verdict is Verdict.REGRESSED:
        return low > math.log1p(_CLEAR_REGRESSION * threshold)
    is_plain = finding.metric is not TIME or finding.verdict is Verdict.ACCEPTED
    return is_plain or high < math.log1p(_CLEAR_PASS * threshold)


def is_decided(comparison: Comparison, rounds: int, rules: Rules) -> bool:
    """More rounds mend only the doubts about a quantity."""
    findings = comparison.findings
    if comparison.status == 1:
        return rounds >= USUAL_ROUNDS or any(
            f.verdict.fails and _is_clear(f, rules) for f in findings
        )
    if any(finding.verdict is Verdict.UNDECIDED and finding.metric for finding in findings):
        return False
    return rounds >= USUAL_ROUNDS or all(_is_clear(finding, rules) for finding in findings)


def _time_in_rounds(rounds: Rounds, exactly: int, limit_s: float, rules: Rules) -> None:
    end_s, look = time.monotonic() + limit_s, exactly or FIRST_LOOK
    while True:
        rounds.take()
        is_late = rounds.count >= LEAST_RUNS and time.monotonic() > end_s
        is_last = is_late or rounds.count == (exactly or MOST_ROUNDS)
        if rounds.count < look and not is_last:
            continue
        sides = {name: read_side(rounds.out / name) for name in rounds.contestants}
        comparison = compare(sides["base"], sides["new"], rules)
        if is_last or is_decided(comparison, rounds.count, rules):
            return rounds.make_budgets(comparison, sides)
        look = look + 10 if look < USUAL_ROUNDS else math.ceil(1.5 * look)


def _sweeps(path: Path) -> list[Path]:
    if not (sweeps := sorted(path.glob("*.toml")) if path.is_dir() else [path]):
        raise InputError(f"{path}: holds no .toml file")
    if not sweeps[0].is_file():
        raise InputError(f"{path}: is missing; name a sweep file or a folder of them")
    return sweeps


def _check_usage(options: Options, baseline: Path | None) -> None:
    if options["--counts"] and (options["--rounds"] or options["--time-limit"]):
        raise InputError("--counts needs no rounds; leave --rounds and --time-limit out")
    if not LEAST_RUNS <= float(options["--rounds"] or LEAST_RUNS) <= MOST_ROUNDS:
        raise InputError(f"--rounds must be from {LEAST_RUNS} to {MOST_ROUNDS}")
    if not float(options["--time-limit"] or 1) > 0:
        raise InputError("--time-limit must be a positive number of seconds")
    if options["--update"] and not baseline:
        raise InputError("--update needs --counts, and a BASE in .json")
    if baseline and not (baseline.is_file() or options["--update"]):
        raise InputError(f"{baseline}: is missing; write it with --update")
    out = Path(options["--out"])
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise InputError(f"{out}: is not empty; name a new folder")


def _ceilings(given: str, contestant: Contestant, out: Path) -> Path:
    if given:
        return Path(given)
    out.mkdir(parents=True, exist_ok=True)
    words = [str(contestant.program), "machine", "--json", "--disk", str(out)]
    if (done := subprocess.run(words, stdout=subprocess.PIPE, check=False)).returncode != 0:
        raise InputError(f"{contestant.program} could not measure the ceilings")
    (out / "ceilings.json").write_bytes(done.stdout)
    return out / "ceilings.json"


def _measure(options: Options, sides: dict[str, str], clones: Path) -> None:
    sweeps, out = _sweeps(Path(options["--sweep"])), Path(options["--out"])
    rules = read_rules(Path(options["--thresholds"])) if options["--thresholds"] else Rules()
    repository = Path(options["--repository"] or ".")
    recipe = Recipe(repository, options["--build"], options["--artifact"], clones)
    for side in sides.values():
        commit_of(side, recipe)
    contestants = {name: contestant_of(side, recipe) for name, side in sides.items()}
    ceilings = _ceilings(options["--ceilings"], next(iter(contestants.values())), out)
    words = [f"--plugin={path}" for path in options.texts("--plugin")]
    rounds = Rounds(contestants, sweeps, out, ceilings, words + options.texts("options"))
    if options["--counts"]:
        return rounds.take("callgrind")
    exactly = int(float(options["--rounds"] or 0))
    limit_s = float(options["--time-limit"] or (math.inf if exactly else TIME_LIMIT_S))
    return _time_in_rounds(rounds, exactly, limit_s, rules)


def main(options: Options) -> int:
    base, out = options["base"], Path(options["--out"])
    baseline = Path(base) if options["--counts"] and base.endswith(".json") else None
    _check_usage(options, baseline)
    sides = {"new": options["new"]} if baseline else {"base": base, "new": options["new"]}
    try:
        with tempfile.TemporaryDirectory(prefix="fringebench-gate-") as scratch:
            _measure(options, sides, Path(options["--clones"] or scratch))
    except KeyboardInterrupt:
        print(f"fringebench: interrupted; `compare` can judge the rounds in {out}", file=sys.stderr)
        return 130
    print(f"The records are in {out}", file=sys.stderr)
    words = [f"base={baseline or out / 'base'}", f"new={out / 'new'}"]
    words += [f"--markdown={out / 'compare.md'}", f"--junit={out / 'junit.xml'}"]
    words += [f"{n}={options[n]}" for n in ("--thresholds", "--counts", "--update") if options[n]]
    return compare_command.main(Options(tuple(words)))
