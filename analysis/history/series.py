"""Gathers each point's runs by version, and finds the steps in its time."""

import itertools
import math
import statistics
from collections.abc import Hashable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from analysis.folder import Folder, varied_names
from analysis.gate.estimates import trimmed_mean
from analysis.gate.rules import TIME, Rules
from analysis.gate.sides import key_of, machine_of, mark_in
from analysis.gate.verdicts import LEAST_RUNS
from analysis.history.steps import noise_of, segments_of
from analysis.records import Record, grouped
from analysis.versions import Version, in_order, version_of


@dataclass(frozen=True)
class Run:
    record: Record
    folder: Folder
    version: Version
    log_s: float
    round: Hashable  # Shared by the two runs of one round of a gate, and otherwise None.


@dataclass(frozen=True)
class Entry:
    version: Version
    runs: list[Run]
    level: float  # The logarithm of its time, without the drift between gates.

    @property
    def seconds(self) -> list[float]:
        return [math.exp(run.log_s) for run in self.runs]


@dataclass(frozen=True)
class Step:
    index: int  # Of the first entry after it.
    ratio: float


@dataclass(frozen=True)
class Series:
    name: str
    machine: str
    entries: list[Entry]
    segments: list[range]
    steps: list[Step]
    outliers: list[int]  # Entries of too few runs that stand out from both their neighbours.

    @property
    def newest_regressed(self) -> bool:
        return any(step.ratio > 1 and step.index == len(self.entries) - 1 for step in self.steps)

    def level_of(self, segment: range) -> float:
        return statistics.median(self.entries[index].level for index in segment)

    def sentences(self) -> list[str]:
        names = [entry.version.name for entry in self.entries]
        steps = [
            f"{100 * abs(step.ratio - 1):.0f} % {'more' if step.ratio > 1 else 'less'} time from "
            f"{names[step.index]} on, after {names[step.index - 1]}."
            for step in self.steps
        ]
        lone = "{} alone stands out, in too few runs to tell from noise; measure it again."
        return steps + [lone.format(names[index]) for index in self.outliers]


def _change(before: list[Run], after: list[Run]) -> float:
    """Rounds that a gate took in turns show the change without the machine's drift."""
    rounds = {run.round: run.log_s for run in before if run.round}
    paired = [run.log_s - rounds[run.round] for run in after if run.round in rounds]
    if len(paired) >= LEAST_RUNS:
        return trimmed_mean(paired).value
    return statistics.median(r.log_s for r in after) - statistics.median(r.log_s for r in before)


def _entries(runs: list[Run]) -> list[Entry]:
    by_version = grouped(runs, lambda run: run.version)
    first, *others = in_order(run.version for run in runs)
    level = statistics.median(run.log_s for run in by_version[first])
    entries = [Entry(first, by_version[first], level)]
    for version in others:
        level += _change(entries[-1].runs, by_version[version])
        entries.append(Entry(version, by_version[version], level))
    return entries


def _series(name: str, runs: list[Run], rules: Rules) -> Series:
    entries = _entries(runs)
    levels = [entry.level for entry in entries]
    least_step = math.log1p(rules.threshold(runs[0].record, TIME))
    segments = segments_of(levels, noise_of(levels, rules.noise(TIME)))
    means = [statistics.median(levels[index] for index in segment) for segment in segments]
    outliers = [
        segment[0]
        for n, segment in list(enumerate(segments))[1:-1]
        if len(segment) == 1 and len(entries[segment[0]].runs) < LEAST_RUNS
        if abs(means[n + 1] - means[n - 1]) < abs(means[n] - means[n - 1]) / 2
    ]
    kept = [pair for pair in zip(segments, means, strict=True) if pair[0][0] not in outliers]
    steps = [
        Step(segment[0], math.exp(after - before))
        for (_, before), (segment, after) in itertools.pairwise(kept)
        if abs(after - before) > least_step
    ]
    cpu = runs[0].folder.machine.fields.table("hardware").text("cpu")
    return Series(name, cpu, entries, segments, steps, outliers)


def series_in(folders: list[Folder], rules: Rules) -> list[Series]:
    """Give one for each machine and point. Disturbed runs are left out."""
    marks = cache(mark_in)

    def round_of(path: Path) -> Hashable:
        return (mark, path.name) if (mark := marks(path.parent)) else None

    runs = [
        Run(record, f, version_of(record, f), math.log(record.timing.pass_s), round_of(f.path))
        for f in folders
        for record in f.records
        if record.timing and not record.timing.is_disturbed
    ]
    found = []
    machines = {folder: machine_of(folder) for folder in folders}
    for of_kernel in grouped(runs, lambda r: (machines[r.folder], r.record.kernel)).values():
        varied = varied_names([run.record for run in of_kernel])
        for own in grouped(of_kernel, lambda run: key_of(run.record)).values():
            record = own[0].record
            name = f"{record.kernel} {record.variant} {record.settings(varied)}".rstrip()
            found.append(_series(name, own, rules))
    return found
