"""Sorts result folders by machine and kernel, and chooses each kernel's main workload."""

import math
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import cycle

from analysis.explain.assumptions import Assumptions, parse_assumptions
from analysis.explain.explanation import Explanation, explain
from analysis.explain.point import TimedPoint
from analysis.folder import Folder
from analysis.gate.estimates import Estimate
from analysis.gate.sides import machine_of
from analysis.records import REFERENCE, Record, Timing, grouped
from analysis.study.catalogue import Entry
from analysis.study.figures import Mark
from analysis.study.noise import Noise, Ratio, noise_of, ratio_of
from analysis.units import counted, digits, in_words, with_prefix
from analysis.versions import in_order, version_of

LARGEST_DISTURBANCE = 4  # The factor by which other jobs are taken to lengthen a time, at most.


def software_of(*folders: Folder) -> str:
    """Credit the code of their variants, which may be plug-ins."""
    return "; ".join({version_of(r, f).description: None for f in folders for r in f.records})


def _build_of(folder: Folder) -> str:
    return folder.machine.fields.table("build").optional_text("checksum")


def _identity(record: Record, folder: Folder) -> Hashable:
    settings = frozenset(record.params.items())
    return (
        version_of(record, folder),
        _build_of(folder),
        record.kernel,
        record.variant,
        record.input_checksum,
        settings,
    )


@dataclass(frozen=True, eq=False)
class Point:
    """A record that has a time."""

    record: Record
    timing: Timing
    folder: Folder
    host: "Host"
    entry: Entry

    @property
    def variant(self) -> str:
        return self.record.variant

    def name(self, parameters: list[str]) -> str:
        """Write its variant with these settings, less the variant's flags that are as usual."""
        usual, params = self.entry.flags.get(self.variant, {}), self.record.params
        shown = [name for name in parameters if usual.get(name) != params.get(name)]
        return f"{self.variant} {self.record.settings(shown)}".strip()

    @property
    def seconds(self) -> float:
        return self.record.paid_seconds(self.timing)

    @cached_property
    def times(self) -> tuple[float, ...]:
        """Give the repetitions of `seconds`, each with one of the preparations."""
        own = self.timing.prepare_repetitions if self.record.pays_preparation else (0.0,)
        return tuple(map(sum, zip(self.timing.pass_times, cycle(own))))

    @cached_property
    def speed(self) -> float:
        """Give items a second. Work that counts no items is one item."""
        return (self.timing.items or 1) / self.seconds

    @cached_property
    def log_speed(self) -> Estimate:
        estimate = self.host.noise.log_speed(self.timing.items, self.times)
        return replace(estimate, value=math.log(self.speed))

    @cached_property
    def timed(self) -> TimedPoint:
        return TimedPoint(self.record, self.timing, self.folder.machine)

    @cached_property
    def explanation(self) -> Explanation:
        return explain(self.timed, [self.timed], self.host.assumed, None)

    @property
    def is_on_gpu(self) -> bool:
        return self.record.is_on_gpu

    @property
    def is_oversubscribed(self) -> bool:
        hardware = self.folder.machine.fields.table("hardware")
        return self.record.threads_used > hardware.number("hardware_threads")

    @property
    def varied_settings(self) -> str:
        """Write what sets it apart within its sweep, besides its resources."""
        names = [name for name in self.folder.varied if name not in ("threads", "precision")]
        return self.record.settings(names)

    @cached_property
    def tip(self) -> str:
        settings = self.record.settings(sorted(self.record.params))
        took = with_prefix(self.seconds, "s") + " with preparation" * self.record.pays_preparation
        return f"{self.record.label}: {took}\n{settings}"

    @property
    def resources(self) -> str:
        """Name what sets the point's ceilings."""
        threads = counted(self.record.threads, "thread")
        where = f"the {self.record.device}" if self.is_on_gpu else threads
        return f"{self.record.precision} on {where}"

    @property
    def is_approximate(self) -> bool:
        return self.record.is_approximate

    def over(self, other: "Point", comparisons: int = 1) -> Ratio:
        ratio = ratio_of(self.log_speed, other.log_speed, comparisons)
        if self.timing.is_disturbed or other.timing.is_disturbed:  # Then it is no finding.
            return Ratio(ratio.value, min(ratio.low, 1), max(ratio.high, 1))
        return ratio

    def mark(self, place: float, value: float) -> Mark:
        """Give a kernel's rate the error bar of the repetitions' range."""
        median, seconds = self.timing.median_s, self.timing.seconds
        low, high = value * median / max(seconds), value * median / min(seconds)
        return Mark(place, value, low, high, self.tip)

    def speed_mark(self, place: float, unit: float) -> Mark:
        low, high = (
            self.seconds / s
            for s in (max(self.seconds, *self.times), min(self.seconds, *self.times))
        )
        return Mark(
            place, self.speed / unit, low * self.speed / unit, high * self.speed / unit, self.tip
        )


def by_speed(points: Iterable[Point]) -> list[Point]:
    return sorted(points, key=lambda point: -point.speed)


def fastest_exact(points: list[Point]) -> Point:
    """Give an approximate point only if there is no other."""
    return max(points, key=lambda point: (not point.is_approximate, point.speed))


def tied_with(first: Point, points: list[Point]) -> list[Point]:
    pairs = math.comb(len(points), 2)
    rivals = (
        p for p in by_speed(points) if p is not first and p.record.marks == first.record.marks
    )
    return [point for point in rivals if not first.over(point, pairs).is_clear]


def standing(points: list[Point], entry: Entry) -> Point:
    """Give the fastest exact point. The kernel's default stands for a tie that it is part of."""
    first = fastest_exact(points)
    level = [first, *tied_with(first, points)]
    return next((point for point in level if entry.is_default(point.record)), first)


def _newest(points: list[Point]) -> list[Point]:
    """Where versions of a variant ran on the same inputs, keep only the newest."""
    versions = {point: version_of(point.record, point.folder) for point in points}
    rivals = grouped(points, lambda point: (point.variant, point.record.input_checksum))
    last = {key: in_order(versions[p] for p in same)[-1] for key, same in rivals.items()}
    return [p for p in points if versions[p] == last[p.variant, p.record.input_checksum]]


def typical(points: list[Point]) -> list[Point]:
    """Keep one run of each point: the median of those with the most sources of counters, since
    the fastest would flatter."""
    kept = []
    for runs in grouped(points, lambda point: _identity(point.record, point.folder)).values():
        quiet = [point for point in runs if not point.timing.is_disturbed] or runs
        by_sources = grouped(quiet, lambda point: len(point.record.fields.table("tables").names()))
        richest = by_speed(by_sources[max(by_sources)])
        kept.append(richest[len(richest) // 2])
    return kept


@dataclass(frozen=True, eq=False)
class Host:
    """One kind of machine, with its result folders."""

    name: str  # Empty if the report has no other.
    folders: list[Folder]
    noise: Noise
    assumed: Assumptions

    @property
    def description(self) -> str:
        machine = self.folders[0].machine
        hardware = machine.fields.table("hardware")
        threads = counted(int(hardware.number("hardware_threads")), "hardware thread")
        return f"{hardware.text('cpu')}, {threads}{f', {machine.gpu.name}' if machine.gpu else ''}"


@dataclass(frozen=True, eq=False)
class Sweep:
    """One kernel's records in one folder."""

    folder: Folder
    records: list[Record]
    points: list[Point]

    @property
    def title(self) -> str:
        return self.folder.question or f"{self.records[0].kernel}: {self.folder.name}"


@dataclass(frozen=True, eq=False)
class Chapter:
    """One kernel on one kind of machine."""

    kernel: str
    entry: Entry
    host: Host
    sweeps: list[Sweep]

    @property
    def title(self) -> str:
        return f"{self.kernel} on {self.host.name}" if self.host.name else self.kernel

    @cached_property
    def points(self) -> list[Point]:
        return [point for sweep in self.sweeps for point in sweep.points]

    @cached_property
    def newest(self) -> list[Point]:
        return _newest(self.points)

    @property
    def usual_accuracy(self) -> float:
        """Give the default of the parameter that asks for an accuracy, or else 1."""
        name = self.sweeps[0].records[0].traits.optional_text("tolerance_parameter")
        return float(self.entry.defaults.get(name, 1))

    @cached_property
    def _on_main_inputs(self) -> list[Point]:
        """Take inputs of the usual accuracy that the default and the reference ran on. Then take
        those with the most variants, and the largest. A GPU has main inputs of its own."""

        def merit(points: list[Point]) -> tuple[bool, bool, bool, bool, int, float]:
            variants, accuracy = {p.variant for p in points}, points[0].record.asked_accuracy
            return (
                not all(point.is_approximate for point in points),
                accuracy == self.usual_accuracy,
                self.entry.default in variants,
                REFERENCE in variants,
                # The slowest imagers run only on inputs too small to stand for real work.
                min(len(variants), 2) if accuracy else len(variants),
                min(p.timing.items for p in points),
            )

        chosen = []
        for points in grouped(self.newest, lambda point: point.is_on_gpu).values():
            inputs = grouped(
                points,
                lambda p: (p.record.input_checksum, p.record.asked_accuracy, _build_of(p.folder)),
            )
            chosen += typical(max(inputs.values(), key=merit))
        return chosen

    @cached_property
    def panels(self) -> list[list[Point]]:
        """Give each variant's fastest point on the main inputs, for each precision and size of
        team, and an exact one if it has any. Each is sorted, fastest first. The panel with the
        most variants leads."""
        panels = [
            by_speed(map(fastest_exact, grouped(points, lambda p: p.variant).values()))
            for points in grouped(self._on_main_inputs, lambda p: p.resources).values()
        ]

        def merit(panel: list[Point]) -> tuple[bool, bool, int, bool, int]:
            first = fastest_exact(panel)
            is_double = first.record.precision == "f64"
            is_plain = not (first.is_approximate or first.is_oversubscribed)
            return is_plain, not first.is_on_gpu, len(panel), is_double, first.record.threads

        return sorted(panels, key=merit, reverse=True)

    @cached_property
    def best(self) -> Point:
        """Give the point to use: the fastest in any precision and on any team or device.
        REQUIRES: there are points."""
        leaders = [standing(panel, self.entry) for panel in self.panels]
        return max(leaders, key=lambda p: (not p.is_approximate, not p.is_oversubscribed, p.speed))

    @property
    def best_panel(self) -> list[Point]:
        return next(panel for panel in self.panels if self.best in panel)

    @property
    def tied_with_best(self) -> list[Point]:
        return tied_with(self.best, self.best_panel)

    @property
    def disturbed_contenders(self) -> list[Point]:
        """List the points that are the fastest, or might be if other jobs had left them alone."""
        return [
            point
            for point in self._on_main_inputs
            if point.timing.is_disturbed
            and point.resources == self.best.resources
            and point.is_approximate <= self.best.is_approximate
            and point.speed * LARGEST_DISTURBANCE >= self.best.speed
        ]

    def reference_for(self, point: Point) -> Point | None:
        """Find the fastest reference on the same inputs, as the rankings do."""
        same = [
            p
            for p in self._on_main_inputs
            if p.variant == REFERENCE != point.variant and p.record.problem == point.record.problem
        ]
        return next((p for p in by_speed(same) if not p.timing.is_disturbed), None)

    def speed_text(self, point: Point) -> str:
        unit, word = in_words(point.speed)
        return f"{digits(point.speed / unit)} {word}{self.entry.items}/s"

    @property
    def workload(self) -> str:
        """Describe the main inputs by their size, and the settings that are not the defaults."""
        point, defaults = self.best, self.entry.defaults
        own = [n for n, value in point.record.params.items() if defaults.get(n, value) != value]
        shared = point.record.settings(own)
        return f"{point.timing.items:,.0f} {self.entry.items}{f' ({shared})' if shared else ''}"


def hosts_of(folders: list[Folder], assignments: list[str] | None = None) -> list[Host]:
    """`assignments` are those of --assume."""
    groups = list(grouped(folders, machine_of).values())
    hosts = []
    for number, group in enumerate(groups, start=1):
        timed = [(_identity(r, f), r.timing) for f in group for r in f.records if r.timing]
        quiet = grouped((pair for pair in timed if not pair[1].is_disturbed), lambda t: t[0])
        runs = [[timing for _, timing in same] for same in quiet.values()]
        name = f"machine {number}" if len(groups) > 1 else ""
        assumed = parse_assumptions(assignments or [], None, number - 1, len(groups))
        hosts.append(Host(name, group, noise_of(runs), assumed))
    return hosts


def _points(records: list[Record], folder: Folder, host: Host, entry: Entry) -> list[Point]:
    """A variant that took more threads than it was given is in no comparison."""
    fair = (record for record in records if not record.exceeds_threads)
    return [Point(r, r.timing, folder, host, entry) for r in fair if r.timing]


def chapters_of(hosts: list[Host], catalogue: dict[str, Entry]) -> list[Chapter]:
    """Put the kernels with the most points first."""
    chapters = []
    for host in hosts:
        sweeps = [
            Sweep(f, records, _points(records, f, host, catalogue.get(kernel, Entry())))
            for f in host.folders
            for kernel, records in grouped(f.records, lambda record: record.kernel).items()
        ]
        for kernel, own in grouped(sweeps, lambda sweep: sweep.records[0].kernel).items():
            chapters.append(Chapter(kernel, catalogue.get(kernel, Entry()), host, own))
    kernels = grouped(chapters, lambda chapter: chapter.kernel).values()
    ordered = sorted(kernels, key=lambda same: -sum(len(chapter.points) for chapter in same))
    return [chapter for same in ordered for chapter in same]
