"""The deterministic mode: simulated counts, from result folders or from a baseline file."""

import json
import math
from dataclasses import replace
from pathlib import Path
from typing import Any

from analysis.fields import SCHEMA, Fields, InputError
from analysis.files import read_json
from analysis.gate.estimates import Estimate
from analysis.gate.rules import COUNTS, INSTRUCTIONS, Metric, Rules
from analysis.gate.sides import Key, Match, Runs, Side, differences, key_of, match, read_side
from analysis.gate.verdicts import (
    Comparison,
    Finding,
    Verdict,
    conclude,
    findings_of,
    rules_in_force,
)
from analysis.records import STATUSES, Record, Value, parse_record, text_of

# The processor is not among these, because valgrind shows every program the same one.
TOOLCHAIN_FACTS = ("Architecture", "Instruction sets", "Compiler")
SETUP = ("line_bytes", "l1_bytes", "llc_bytes", "reduced", "cold", "items")
# Fewer misses cost next to nothing, and come and go with the addresses of the data.
LEAST_MISSES_PER_INSTRUCTION = 1e-4
LEAST_MISSES = 64
TOOLCHAIN_FACTOR = 2  # The most that other_toolchain = "skip" puts down to the toolchain.


def _as_simulated(isa: Value) -> str:
    return "avx2" if isa == "avx512" else str(isa)


def _accuracy(record: Record) -> dict[str, float]:
    """Leave out rounding, so that a baseline is the same on every machine."""
    values = {n: record.fields.optional_number(n) for n in ("tolerance", "checked_fraction")}
    if record.error is not None:
        values["error"] = float(f"{record.error:.1e}") if record.error > record.exact_limit else 0
    return {name: value for name, value in values.items() if value is not None}


def _entry(record: Record) -> dict[str, Any]:
    """Keep what does not depend on the machine. The input checksum may, through rounding."""
    counters = record.fields.table("counters")
    table = record.fields.table("tables").table("callgrind_setup")
    setup = next((row.scalars() for row in table.tables("rows")), {})
    entry: dict[str, Any] = {
        "kernel": record.kernel,
        "variant": record.variant,
        "params": record.params | {"isa": _as_simulated(record.params.get("isa", ""))},
        "status": record.status,
        "setup": {name: setup[name] for name in SETUP if name in setup},
    }
    if record.status == "ok":
        entry |= _accuracy(record)
    for metric in COUNTS:
        counter = counters.table(metric.name)
        if counter.optional_text("origin") == "simulated" and counter.has("value"):
            entry[metric.name] = round(counter.number("value"))
    if record.status != "ok":
        entry["reason"] = record.reason
    elif INSTRUCTIONS.name not in entry:
        entry["reason"] = table.optional_text("reason") or "measure with --counters=callgrind"
    return entry


def _side(entries: list[tuple[str, Any]], place: str, like: Side) -> Side:
    """Each entry comes with the name of its run."""
    points: dict[Key, Runs] = {}
    for run, entry in entries:
        status = Fields(entry, place).text("status")
        # An entry has no times, which only a skipped record may lack.
        record = parse_record(entry | {"schema": SCHEMA, "status": "skipped"}, place)
        if status not in STATUSES:
            raise InputError(f"{place}: unknown status '{status}'")
        runs = points.setdefault(key_of(record), {})
        if run not in runs or status in ("wrong", "failed"):
            runs[run] = replace(record, status=status)
    return replace(like, points=points)


def _entries(side: Side) -> list[tuple[str, dict[str, Any]]]:
    return [(run, _entry(record)) for runs in side.points.values() for run, record in runs.items()]


def _read_folders(path: Path) -> Side:
    side = read_side(path)
    facts = []
    for folder in side.folders:
        hardware = folder.machine.fields.table("hardware")
        isas = " ".join(dict.fromkeys(map(_as_simulated, hardware.texts("isas"))))
        own = {"Architecture": hardware.text("architecture"), "Instruction sets": isas}
        facts.append(dict(folder.machine.facts) | own)
    return replace(side, facts=facts)


def read_counts(path: Path) -> Side:
    if not path.is_file() and path.suffix != ".json":
        side = _read_folders(path)
        return _side(_entries(side), str(path), side)
    if not path.exists():
        raise InputError(f"{path}: is missing; write it with --update")
    data = read_json(path)
    fields = Fields(data, str(path))
    fields.require_schema()
    if not fields.tables("points"):
        raise InputError(f"{path}: has no 'points'; name a baseline that --update wrote")
    facts = {label: fields.table("toolchain").text(label) for label in TOOLCHAIN_FACTS}
    entries = [(str(index), entry) for index, entry in enumerate(data["points"])]
    return _side(entries, str(path), Side([], {}, b"", [facts]))


def baseline_text(path: Path) -> str:
    """Write the counts of result folders with a line for each, so that changes read well."""
    side = _read_folders(path)
    if side.notes("") or differences(side, side, TOOLCHAIN_FACTS):
        raise InputError(f"{path}: is cut short or mixes toolchains, so it can be no baseline")
    points = []
    for _, entry in _entries(side):
        if entry["status"] != "skipped" and "reason" in entry:
            name = f"{entry['kernel']} {entry['variant']}"
            raise InputError(f"{path}: {name} has no counts for a baseline: {entry['reason']}")
        lines = (f'    "{name}": {json.dumps(value)}' for name, value in entry.items())
        points.append("{\n" + ",\n".join(lines) + "\n  }")
    toolchain = json.dumps({label: side.fact(label)[0] for label in TOOLCHAIN_FACTS})
    head = f'"schema": {SCHEMA},\n  "toolchain": {toolchain}'
    return f'{{\n  {head},\n  "points": [{", ".join(points)}]\n}}\n'


def _highest(runs: Runs, metric: Metric) -> Fields:
    """Counts have no noise that would excuse a bad run. One without the count comes last."""
    right = (record.fields for record in runs.values() if record.status == "ok")
    return max(right, key=lambda f: f.number(metric.name) if f.has(metric.name) else -1)


def _count(pair: Match, metric: Metric) -> Finding:
    before, after = _highest(pair.base, metric), _highest(pair.new, metric)
    finding = Finding(pair.record, Verdict.UNDECIDED, "", metric)
    for label, fields in (("BASE", before), ("NEW", after)):
        if not fields.has(metric.name):
            return replace(finding, detail=f"not in {label}: {fields.optional_text('reason')}")
    base, new = before.number(metric.name), after.number(metric.name)
    finding = replace(finding, base=base, new=new)
    then, now = (fields.table("setup").scalars() for fields in (before, after))
    for name in (name for name in then if name in now and then[name] != now[name]):
        change = f"{name} was '{text_of(then[name])}' and is '{text_of(now[name])}'"
        return replace(finding, detail=f"simulated differently: {change}")
    least = max(LEAST_MISSES, LEAST_MISSES_PER_INSTRUCTION * before.number(INSTRUCTIONS.name))
    return replace(finding, log_ratio=Estimate(math.log(max(new, least) / max(base, least)), 0, 1))


def _across_toolchains(finding: Finding, rules: Rules) -> Finding:
    ratio = finding.log_ratio
    if not ratio and finding.verdict is not Verdict.VANISHED:
        return finding
    verdict, detail = Verdict.UNDECIDED, "different toolchains"
    if ratio and ratio.value > math.log(TOOLCHAIN_FACTOR):
        detail = f"{math.exp(ratio.value):.3g} times as many, with different toolchains"
    elif ratio and rules.skips_other_toolchain:
        verdict = Verdict.NOT_COMPARED
    return replace(finding, verdict=verdict, detail=detail, log_ratio=None)


def compare_counts(base: Side, new: Side, rules: Rules, any_machine: bool = False) -> Comparison:
    toolchains = differences(base, new, TOOLCHAIN_FACTS)
    notes = [f"The counts come from different toolchains. {text}." for text in toolchains]
    notes += base.notes("BASE") + new.notes("NEW")
    pairs = match(base, new, notes)
    rules = rules_in_force(rules, base, pairs, notes)
    findings = findings_of(base, new, pairs, rules, lambda p: [_count(p, m) for m in COUNTS])
    is_foreign = bool(toolchains) and not any_machine
    if is_foreign:
        findings = [_across_toolchains(finding, rules) for finding in findings]
    stored = [record.fields for runs in base.points.values() for record in runs.values()]
    if not base.folders and not any(fields.has("tolerance") for fields in stored):
        notes.append("The baseline does not say how its answers were checked; --update adds that.")
    comparison = conclude(findings, pairs, notes, rules, is_comparable=True)
    verdicts = {finding.verdict for finding in comparison.findings}
    if not base.folders and not is_foreign and verdicts - {Verdict.PASSED}:
        comparison.notes.append("If these changes are intended, renew the baseline with --update.")
    comparison.notes.append("All counts are simulated.")
    return replace(comparison, is_excused=is_foreign and rules.skips_other_toolchain)
