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
from analysis.gate.sides import Match, Side, differences, key_of, match, read_side
from analysis.gate.verdicts import (
    Comparison,
    Finding,
    Verdict,
    conclude,
    rules_in_force,
    status_finding,
)
from analysis.records import STATUSES, Record, Value, parse_record, text_of

# The processor is not among these, because valgrind shows every program the same one.
TOOLCHAIN_FACTS = ("Architecture", "Instruction sets", "Compiler")
SETUP = ("line_bytes", "l1_bytes", "llc_bytes", "reduced", "cold", "items")
# Fewer misses cost next to nothing, and come and go with the addresses of the data.
LEAST_MISSES_PER_INSTRUCTION = 1e-4


def _as_simulated(isa: Value) -> str:
    return "avx2" if isa == "avx512" else str(isa)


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
    for metric in COUNTS:
        counter = counters.table(metric.name)
        if counter.optional_text("origin") == "simulated" and counter.has("value"):
            entry[metric.name] = round(counter.number("value"))
    if record.status != "ok":
        entry["reason"] = record.reason
    elif INSTRUCTIONS.name not in entry:
        entry["reason"] = table.optional_text("reason") or "measure with --counters=callgrind"
    return entry


def _side(entries: list[Any], place: str, like: Side) -> Side:
    points = {}
    for entry in entries:
        status = Fields(entry, place).text("status")
        # An entry has no times, which only a skipped record may lack.
        record = parse_record(entry | {"schema": SCHEMA, "status": "skipped"}, place)
        if status not in STATUSES:
            raise InputError(f"{place}: unknown status '{status}'")
        key = key_of(record)
        if key not in points or status in ("wrong", "failed"):
            points[key] = {"": replace(record, status=status)}
    return replace(like, points=points)


def _entries(side: Side) -> list[dict[str, Any]]:
    return [_entry(record) for runs in side.points.values() for record in runs.values()]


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
    return _side(data["points"], str(path), Side([], {}, b"", [facts]))


def baseline_text(path: Path) -> str:
    """Write the counts of result folders with a line for each, so that changes read well."""
    side = _read_folders(path)
    if side.notes("") or differences(side, side, TOOLCHAIN_FACTS):
        raise InputError(f"{path}: is cut short or mixes toolchains, so it can be no baseline")
    points = []
    for entry in _entries(side):
        if entry["status"] != "skipped" and "reason" in entry:
            name = f"{entry['kernel']} {entry['variant']}"
            raise InputError(f"{path}: {name} has no counts for a baseline: {entry['reason']}")
        lines = (f'    "{name}": {json.dumps(value)}' for name, value in entry.items())
        points.append("{\n" + ",\n".join(lines) + "\n  }")
    toolchain = json.dumps({label: side.fact(label)[0] for label in TOOLCHAIN_FACTS})
    head = f'"schema": {SCHEMA},\n  "toolchain": {toolchain}'
    return f'{{\n  {head},\n  "points": [{", ".join(points)}]\n}}\n'


def _count(pair: Match, metric: Metric) -> Finding:
    before, after = pair.base[""].fields, pair.new[""].fields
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
    least = max(1, LEAST_MISSES_PER_INSTRUCTION * before.number(INSTRUCTIONS.name))
    return replace(finding, log_ratio=Estimate(math.log(max(new, least) / max(base, least)), 0, 1))


def compare_counts(base: Side, new: Side, rules: Rules, any_machine: bool = False) -> Comparison:
    toolchains = differences(base, new, TOOLCHAIN_FACTS)
    notes = [f"The counts come from different toolchains. {text}." for text in toolchains]
    notes += base.notes("BASE") + new.notes("NEW")
    pairs = match(base, new, notes)
    rules = rules_in_force(rules, base, pairs, notes)
    findings = []
    for pair in pairs:
        finding = status_finding(pair, rules)
        findings += [finding] if finding else [_count(pair, metric) for metric in COUNTS]
    is_foreign = bool(toolchains) and not any_machine
    if is_foreign:
        verdict = Verdict.NOT_COMPARED if rules.skips_other_toolchain else Verdict.UNDECIDED
        findings = [
            replace(f, verdict=verdict, detail="different toolchains", log_ratio=None)
            if f.verdict not in (Verdict.WRONG, Verdict.FAILED)
            else f
            for f in findings
        ]
    comparison = conclude(findings, notes, rules, is_comparable=True)
    verdicts = {finding.verdict for finding in comparison.findings}
    if not base.folders and not is_foreign and verdicts - {Verdict.PASSED}:
        comparison.notes.append("If these changes are intended, renew the baseline with --update.")
    comparison.notes.append("All counts are simulated.")
    return replace(comparison, is_excused=is_foreign and rules.skips_other_toolchain)
