"""Turns two sides into a verdict for each point and quantity. Ratios are handled as logarithms."""

import math
import statistics
from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import StrEnum
from itertools import chain, repeat

from analysis.folder import varied_names
from analysis.gate.causes import cause_of_regression
from analysis.gate.checks import unknown_accuracy, weakening
from analysis.gate.coverage import missing_runs, slow_runs, too_few_points
from analysis.gate.estimates import Estimate, holm, trimmed_mean, with_assumed_noise
from analysis.gate.rules import MEMORY, METRICS, TIME, Metric, Rules
from analysis.gate.sides import BUILD_FACTS, MACHINE_FACTS, Match, Side, differences, match
from analysis.records import Record, Timing, grouped

SIGNIFICANCE = 0.05  # On both sides, over all comparisons together.
RESOLUTION = 3  # A point has passed if a change of this many thresholds is ruled out.
LEAST_RUNS = 3
LEAST_REPETITIONS = 3
PREPARE_FLOOR_S = 5e-3  # One interruption can take about this long.
FIRST_PASS_NOISE = 0.5  # A first pass may be this much slower than the others by chance.


class Verdict(StrEnum):
    """Gravest first."""

    WRONG = "wrong"
    FAILED = "failed"
    VANISHED = "vanished"
    WEAKENED = "weakened"
    REGRESSED = "regressed"
    UNDECIDED = "undecided"
    ACCEPTED = "accepted"
    IMPROVED = "improved"
    NOT_COMPARED = "not compared"
    PASSED = "passed"

    @property
    def fails(self) -> bool:
        return list(Verdict).index(self) <= list(Verdict).index(Verdict.REGRESSED)


@dataclass(frozen=True)
class Finding:
    record: Record
    verdict: Verdict
    detail: str = ""
    metric: Metric | None = None  # None if it is about the point's status.
    base: float | None = None
    new: float | None = None
    log_ratio: Estimate | None = None
    doubt: str = ""  # Why the ratio cannot show that all is well.
    cause: str = ""  # Of a regression, from the time budgets.


@dataclass(frozen=True)
class Comparison:
    findings: list[Finding]
    notes: list[str]
    varied: dict[str, list[str]]  # By kernel, the parameters that tell its points apart.
    doubt: str  # Why the findings are too few for a pass.
    is_excused: bool = False  # From the thresholds, by another toolchain.

    def name_of(self, record: Record) -> str:
        settings = record.settings(self.varied[record.kernel])
        return f"{record.kernel} {record.variant} {settings}".strip()

    @property
    def status(self) -> int:
        if any(finding.verdict.fails for finding in self.findings):
            return 1
        is_open = any(finding.verdict is Verdict.UNDECIDED for finding in self.findings)
        return 3 if is_open or self.doubt else 0


def _preparations(pair: Match) -> Callable[[Timing], tuple[float, ...]]:
    """Put both sides on one footing. The earliest records leave the first pass's excess out."""
    base, new = ([r.timing for r in runs.values() if r.timing] for runs in (pair.base, pair.new))
    excused_s = math.inf
    if base and all(timing.first_pass_excesses for timing in base + new):
        excused_s = FIRST_PASS_NOISE * statistics.median(timing.median_s for timing in base)
    return lambda timing: tuple(
        max(seconds - min(excess, excused_s), PREPARE_FLOOR_S)
        for seconds, excess in zip(
            timing.prepare_repetitions, chain(timing.first_pass_excesses, repeat(0)), strict=False
        )
    )


def _logs(pair: Match, metric: Metric) -> list[dict[str, list[float]]]:
    """Give the logarithms of each run of BASE and of NEW. A disturbed run has no times."""
    preparations = _preparations(pair)

    def values(record: Record) -> tuple[float, ...]:
        if record.timing is None or (record.timing.is_disturbed and metric is not MEMORY):
            return ()
        if metric is MEMORY:
            return (record.peak_bytes,) if record.peak_bytes else ()
        return record.timing.seconds if metric is TIME else preparations(record.timing)

    return [
        {name: list(map(math.log, own)) for name, record in runs.items() if (own := values(record))}
        for runs in (pair.base, pair.new)
    ]


def _assumed_noise(pairs: list[Match], rules: Rules) -> dict[Metric, float]:
    """A busy machine shows in the repetitions of some points, and puts every time in doubt."""
    variances = [
        statistics.variance(logs)
        for pair in pairs
        for runs in _logs(pair, TIME)
        if len(runs) < LEAST_RUNS
        for logs in runs.values()
        if len(logs) > 1
    ]
    unrest = math.sqrt(statistics.fmean(variances or [0]))
    return {m: math.hypot(rules.noise(m), 0 if m is MEMORY else unrest) for m in METRICS}


def _level(logs: dict[str, list[float]], noise: float) -> Estimate:
    if len(logs) >= LEAST_RUNS:
        return trimmed_mean([statistics.median(values) for values in logs.values()])
    return with_assumed_noise([value for values in logs.values() for value in values], noise)


def _measure(
    pair: Match, metric: Metric, noise: float, is_interleaved: bool, points: int
) -> Finding:
    """Estimate the ratio. One that has a `log_ratio` is yet to be judged."""
    base, new = _logs(pair, metric)
    for label, runs, logs in (("BASE", pair.base, base), ("NEW", pair.new, new)):
        disturbed = sum(r.timing.is_disturbed for r in runs.values() if r.timing)
        if metric is not MEMORY and disturbed and len(logs) < min(len(runs), LEAST_RUNS):
            detail = f"other jobs disturbed {disturbed} of {len(runs)} runs of {label}"
            return Finding(pair.record, Verdict.UNDECIDED, detail, metric)
    if not base or not new:
        verdict = Verdict.UNDECIDED if base else Verdict.NOT_COMPARED
        return Finding(pair.record, verdict, f"{'NEW' if base else 'BASE'} has no value", metric)
    before, after = _level(base, noise), _level(new, noise)
    finding = Finding(
        pair.record, Verdict.UNDECIDED, "", metric, math.exp(before.value), math.exp(after.value)
    )
    count = min(sum(map(len, logs.values())) for logs in (base, new))
    if metric is TIME and count < LEAST_REPETITIONS:
        return replace(finding, detail=f"too few repetitions: {count} of {LEAST_REPETITIONS}")
    levels = [list(map(statistics.median, logs.values())) for logs in (base, new)]
    finding = replace(finding, doubt=slow_runs(levels[0], levels[1], points))
    rounds = base.keys() & new.keys()
    if is_interleaved and len(rounds) >= LEAST_RUNS:
        ratios = [statistics.median(new[name]) - statistics.median(base[name]) for name in rounds]
        return replace(finding, log_ratio=trimmed_mean(ratios))
    return replace(finding, log_ratio=after.minus(before))


def _status_finding(pair: Match, rules: Rules) -> Finding | None:
    """Give the verdict on a point that cannot be timed on both sides."""
    before, after = ({r.status: r for r in runs.values()} for runs in (pair.base, pair.new))
    for status in ("wrong", "failed"):
        if status in after:
            if status in before and "ok" not in before:
                return Finding(pair.record, Verdict.NOT_COMPARED, f"{status} on both sides")
            return Finding(pair.record, Verdict(status), after[status].reason)
    if "ok" in after:
        if "ok" in before:
            return None
        detail = f"was {' or '.join(before)} in BASE" if before else "only in NEW"
        return Finding(pair.record, Verdict.NOT_COMPARED, detail)
    if before.keys() <= {"skipped"}:
        return Finding(pair.record, Verdict.NOT_COMPARED, "skipped")
    if rule := rules.removal(pair.record):
        return Finding(pair.record, Verdict.ACCEPTED, f"vanished: {rule.reason}")
    if after:
        return Finding(pair.record, Verdict.VANISHED, f"skipped: {after['skipped'].reason}")
    detail = "NEW has it only with other inputs" if pair.has_other_inputs else "not in NEW"
    return Finding(pair.record, Verdict.VANISHED, detail)


def _check_findings(pair: Match, rules: Rules) -> list[Finding]:
    if detail := weakening(pair, rules):
        return [Finding(pair.record, Verdict.WEAKENED, detail)]
    if detail := unknown_accuracy(pair):
        return [Finding(pair.record, Verdict.UNDECIDED, detail)]
    if detail := weakening(pair, None):
        rules_used = (r for r in rules.accepted if r.error or r.checked_fraction)
        reasons = "; ".join(rule.reason for rule in rules_used if rule.matches(pair.record))
        return [Finding(pair.record, Verdict.ACCEPTED, f"{detail}: {reasons}")]
    return []


def findings_of(
    base: Side,
    new: Side,
    pairs: list[Match],
    rules: Rules,
    measure: Callable[[Match], list[Finding]],
) -> list[Finding]:
    """Judge each point's status, accuracy and runs, and `measure` those right on both sides."""
    findings = []
    for pair, gap in zip(pairs, missing_runs(base, new, pairs), strict=True):
        if finding := _status_finding(pair, rules):
            findings.append(finding)
            continue
        if gap:
            findings.append(Finding(pair.record, Verdict.UNDECIDED, gap))
        findings += _check_findings(pair, rules) + measure(pair)
    return findings


def _allowance(finding: Finding, metric: Metric, rules: Rules) -> float:
    rule = rules.acceptance(finding.record, metric)
    return math.log1p(rule.percents[metric.key] / 100) if rule else 0.0


def _judge(
    finding: Finding, metric: Metric, ratio: Estimate, p_value: float, rules: Rules
) -> tuple[Verdict, str]:
    threshold = rules.threshold(finding.record, metric)
    allowance = _allowance(finding, metric, rules)
    low, high = ratio.interval()
    if ratio.value - allowance > math.log1p(threshold):
        beyond = " beyond what was accepted" if allowance else ""
        if p_value < SIGNIFICANCE:
            return Verdict.REGRESSED, f"over the threshold of {100 * threshold:g} %{beyond}"
        if low > allowance:
            return Verdict.UNDECIDED, "looks worse, but could be chance among so many comparisons"
    if finding.doubt:
        return Verdict.UNDECIDED, finding.doubt
    if high - allowance > math.log1p(RESOLUTION * threshold):
        return Verdict.UNDECIDED, f"too noisy to rule out {100 * RESOLUTION * threshold:g} % more"
    rule = rules.acceptance(finding.record, metric)
    if rule and ratio.value > math.log1p(threshold):
        return Verdict.ACCEPTED, rule.reason
    if p_value < SIGNIFICANCE and high < 0 and -ratio.value > math.log1p(threshold):
        return Verdict.IMPROVED, ""
    return Verdict.PASSED, ""


def _judge_all(findings: list[Finding], rules: Rules, is_comparable: bool) -> list[Finding]:
    tests = [
        (index, f, f.metric, f.log_ratio)
        for index, f in enumerate(findings)
        if f.metric and f.log_ratio
    ]
    p_values = holm([ratio.p_value(_allowance(f, metric, rules)) for _, f, metric, ratio in tests])
    judged = list(findings)
    for (index, finding, metric, ratio), p_value in zip(tests, p_values, strict=True):
        verdict, detail = (
            _judge(finding, metric, ratio, p_value, rules)
            if is_comparable
            else (Verdict.UNDECIDED, "different machines")
        )
        judged[index] = replace(finding, verdict=verdict, detail=detail)
    return judged


def rules_in_force(rules: Rules, base: Side, pairs: list[Match], notes: list[str]) -> Rules:
    accepted = []
    for rule in rules.accepted:
        if all(commit.startswith(rule.base_commit) for commit in base.commits()):
            accepted.append(rule)
        else:
            notes.append(f"{rule.place} is for another base commit, and is not applied.")
    for rule in rules.thresholds + accepted:
        if not any(rule.matches(pair.record) for pair in pairs):
            notes.append(f"{rule.place} matches no point.")
    return replace(rules, accepted=accepted)


def _method(pairs: list[Match], noise: dict[Metric, float], is_interleaved: bool) -> list[str]:
    runs = min((min(len(p.base), len(p.new)) for p in pairs if p.base and p.new), default=0)
    if runs >= LEAST_RUNS:
        kind = "interleaved rounds" if is_interleaved else "runs on each side"
        return [f"The noise was measured over {runs} {kind}."]
    assumed = ", ".join(f"{m.name} {100 * noise[m]:.0f} %" for m in METRICS)
    note = (
        f"With fewer than {LEAST_RUNS} runs on a side, the noise between runs is assumed "
        f"({assumed}). A shared machine has more; interleaved rounds measure it."
    )
    return [note] if runs else []


def conclude(
    findings: list[Finding], pairs: list[Match], notes: list[str], rules: Rules, is_comparable: bool
) -> Comparison:
    by_kernel = grouped((finding.record for finding in findings), lambda record: record.kernel)
    doubt = too_few_points(pairs)
    notes = [*notes, doubt] if doubt else notes
    varied = {kernel: varied_names(records) for kernel, records in by_kernel.items()}
    return Comparison(_judge_all(findings, rules, is_comparable), notes, varied, doubt)


def with_causes(comparison: Comparison, base: Side, new: Side, pairs: list[Match]) -> Comparison:
    """Add to each regression in time what the budgets of the two sides say of it."""
    findings = list(comparison.findings)
    for index, finding in enumerate(findings):
        if finding.verdict is Verdict.REGRESSED and finding.metric is TIME:
            pair = next(pair for pair in pairs if pair.record is finding.record)
            if cause := cause_of_regression(base, new, pair):
                findings[index] = replace(finding, cause=cause)
    return replace(comparison, findings=findings)


def compare(base: Side, new: Side, rules: Rules, any_machine: bool = False) -> Comparison:
    machines = differences(base, new, MACHINE_FACTS)
    notes = [f"The results come from different machines. {text}." for text in machines]
    notes += [f"The builds differ. {text}." for text in differences(base, new, BUILD_FACTS)]
    for label, side in (("BASE", base), ("NEW", new)):
        notes += side.notes(label)
        if len(side.fact("Commit")) > 1:
            notes.append(f"{label} mixes commits: {'; '.join(side.fact('Commit'))}.")
    pairs = match(base, new, notes)
    rules = rules_in_force(rules, base, pairs, notes)
    is_interleaved = bool(base.mark) and base.mark == new.mark
    noise = _assumed_noise(pairs, rules)

    def measure(pair: Match) -> list[Finding]:
        return [_measure(pair, m, noise[m], is_interleaved, len(pairs)) for m in METRICS]

    findings = findings_of(base, new, pairs, rules, measure)
    notes += _method(pairs, noise, is_interleaved)
    return with_causes(
        conclude(findings, pairs, notes, rules, any_machine or not machines), base, new, pairs
    )
