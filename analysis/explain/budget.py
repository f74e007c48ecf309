"""The time budget: the share of the threads' time that goes to each cause, as data."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from analysis.explain.core_time import LoopTime, loop_times
from analysis.explain.point import TimedPoint
from analysis.explain.synchronisation import Synchronisation
from analysis.fields import Fields
from analysis.records import grouped

USEFUL = "useful arithmetic"
UNEXPLAINED = "unexplained"
NEEDS_BUDGET = "no budget was made; run with --counters auto"
OWN_ARRAYS = "the variant's own arrays"
# A byte that is accessed this often mostly comes from where its neighbours in time have left it.
_MUCH_REUSE = 30
_LINE_BYTES = 64
_LEAST_OVERLAP = 3  # Misses that a core waits for at once.
# Each column of the table budget_threads but the work, with its part and its kind of limiter.
_STATES = {
    "barrier_seconds": ("waiting at barriers", "waiting"),
    "lock_seconds": ("waiting for locks", "waiting"),
    "queue_seconds": ("waiting on queues", "waiting"),
    "asleep_seconds": ("waiting for files or processes", "system"),
    "reduction_seconds": ("reduction", "reduction"),
    "atomic_seconds": ("atomic updates", "atomics"),
    "fault_seconds": ("page faults", "system"),
    "call_seconds": ("system calls", "system"),
}


@dataclass(frozen=True)
class Part:
    part: str
    share: float  # Only the unexplained can be negative, where the others overlap or are too large.
    origin: str
    kind: str  # Of the limiter that it would be.
    cause: str = ""  # The part without its level, which may differ between two records.
    place: str = ""  # The source line, or else the function, where most of it is.
    facts: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Budget:
    parts: tuple[Part, ...]
    loops: tuple[LoopTime, ...]
    reason: str  # Why the work is not divided. Empty if it is.

    def share_of(self, *kinds: str) -> float:
        return sum(part.share for part in self.parts if part.kind in kinds)


def _core_parts(point: TimedPoint, loops: tuple[LoopTime, ...]) -> list[Part]:
    def part(name: str, column: str, kind: str) -> Part:
        top = max(loops, key=lambda loop: (bool(loop.place), getattr(loop, column)))
        share = sum(getattr(loop, column) for loop in loops)
        return Part(name, share, "simulated", kind, name, top.place, top.facts)

    branches = part("mispredicted branches", "branches", "branches")
    simulated = sum(loop.facts["mispredictions"] for loop in loops)
    counted = point.counter("mispredicted_branches", "")
    if counted.value is not None and counted.origin == "measured" and simulated:
        share = branches.share * counted.value / simulated
        branches = replace(branches, share=share, origin="modelled")
    return [
        replace(part(USEFUL, "useful", "fma"), origin="modelled"),
        part("scalar or narrow arithmetic", "narrow", "scalar"),
        part("padding", "padding", "core"),
        part("other work in the core", "other", "core"),
        branches,
    ]


def _level_of(point: TimedPoint, wait: Fields) -> str:
    """Name the nearest level that holds the array. A nearer one will do if it holds as much as is
    in use at a time, and is slow enough to account for the wait."""
    size, accessed = wait.number("bytes"), wait.number("accessed_bytes")
    # Two places at random in a range are about a third of it apart.
    in_use = 3 * wait.number("stride_bytes") if accessed >= _MUCH_REUSE * size > 0 else size
    same = [row for row in point.table("budget_waits").rows if row.number("bytes") == size]
    line_s = sum(row.number("seconds") for row in same) * _LINE_BYTES / max(accessed, 1)
    latencies = {
        row.text("level"): row.number("seconds") for row in point.ceilings.tables("latency")
    }
    for level, held in list(point.cache_bytes().items())[1:]:
        is_slow_enough = line_s <= latencies.get(level, math.inf) / _LEAST_OVERLAP
        if size <= held or (in_use <= held and is_slow_enough):
            return level
    return "memory"


def _wait_parts(point: TimedPoint, loops: tuple[LoopTime, ...], total_s: float) -> list[Part]:
    def key(wait: Fields) -> tuple[str, str]:
        return wait.text("array") or OWN_ARRAYS, _level_of(point, wait)

    parts = []
    for (array, level), waits in grouped(point.table("budget_waits").rows, key).items():
        top = max(waits, key=lambda wait: wait.number("seconds"))
        share = sum(wait.number("seconds") for wait in waits) / total_s
        facts = {name: top.number(name) for name in ("bytes", "accessed_bytes", "stride_bytes")}
        held = point.cache_bytes().get(level, math.inf)
        facts["is_blocked"] = facts["bytes"] > held
        place = "".join(loop.place for n, loop in enumerate(loops) if n == top.number("loop"))
        cause = f"waiting for {array}"
        parts.append(Part(f"{cause} from {level}", share, "modelled", level, cause, place, facts))
    return parts


def _state_parts(point: TimedPoint, sync: Synchronisation, total_s: float) -> list[Part]:
    threads = point.table("budget_threads").rows
    parts = {
        column: Part(name, sum(t.number(column) for t in threads) / total_s, "measured", kind, name)
        for column, (name, kind) in _STATES.items()
    }
    if (sync.imbalance.value or 0) >= parts["barrier_seconds"].share / 2:
        parts["barrier_seconds"] = replace(parts["barrier_seconds"], kind="imbalance")
    return list(parts.values())


def _coarse_parts(point: TimedPoint, sync: Synchronisation) -> list[Part]:
    """Use the counters alone, for a record that has no evidence of its own."""
    waiting = sync.waiting.value or 0
    kind = "imbalance" if (sync.imbalance.value or 0) >= waiting / 2 else "waiting"
    system = point.counter("system_seconds", "s").over(point.seconds)
    in_system = 0 if point.record.device else (system.value or 0) / point.record.threads_used
    return [
        Part(name, share, "measured", limit, name)
        for name, share, limit in (
            (f"waiting {sync.longest_wait}".strip(), waiting, kind),
            ("reduction", sync.reduction.value or 0, "reduction"),
            ("atomic updates", sync.atomics.value or 0, "atomics"),
            ("system time", in_system, "system"),
        )
    ]


def _closed(parts: Iterable[Part]) -> tuple[Part, ...]:
    kept = sorted((part for part in parts if part.share > 0), key=lambda part: -part.share)
    rest = 1 - sum(part.share for part in kept)
    return (*kept, Part(UNEXPLAINED, rest, "modelled", "none", UNEXPLAINED))


def budget_of(point: TimedPoint, sync: Synchronisation) -> Budget:
    threads, traced = point.table("budget_threads").rows, point.table("budget_loops", NEEDS_BUDGET)
    at_peak = point.executed_flops.over(point.seconds).over(point.own_fma_ceiling()).value or 0
    useful = Part(USEFUL, at_peak, "modelled", "fma", USEFUL)
    if not threads:
        return Budget(_closed([useful, *_coarse_parts(point, sync)]), (), traced.reason)
    total_s = len(threads) * point.budget_setup.number("pass_seconds")
    states = _state_parts(point, sync, total_s)
    if not traced.rows:
        return Budget(_closed([useful, *states]), (), traced.reason)
    loops = loop_times(point, total_s)
    parts = [*_core_parts(point, loops), *_wait_parts(point, loops, total_s), *states]
    return Budget(_closed(parts), loops, "")
