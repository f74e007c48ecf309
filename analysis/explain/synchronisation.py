"""Q3: the share of the threads' time that goes to synchronisation."""

from dataclasses import dataclass, replace

from analysis.explain.point import NEEDS_SAMPLES, TimedPoint
from analysis.explain.quantity import SHARE, Quantity, first_known, missing

_WAITS = {
    "barrier_seconds": "at barriers",
    "lock_seconds": "for locks",
    "queue_seconds": "on queues",
    "mpi_seconds": "in MPI",
    "asleep_seconds": "asleep",
}


@dataclass(frozen=True)
class Synchronisation:
    total: Quantity  # The sum of those of the next three that are known.
    waiting: Quantity
    reduction: Quantity
    atomics: Quantity
    imbalance: Quantity  # 1 - mean / maximum of the threads' busy times.
    preempted: Quantity  # Runnable without a core. The shares above leave this time out.
    longest_wait: str  # Such as "at barriers". Empty if not known.


def _share_of_threads(point: TimedPoint, name: str) -> Quantity:
    return point.counter(name, "s").over(point.seconds.times(point.record.threads_used, "s"))


def _budgeted(point: TimedPoint, *columns: str) -> Quantity:
    rows = point.table("budget_threads").rows
    if not rows:
        return missing(SHARE, NEEDS_SAMPLES)
    seconds = sum(row.optional_number(column) or 0 for row in rows for column in columns)
    return Quantity(seconds / len(rows) / point.budget_setup.number("pass_seconds"), SHARE)


def _imbalance(point: TimedPoint) -> Quantity:
    counted = point.counter("load_imbalance", SHARE, NEEDS_SAMPLES)
    busy = [
        point.budget_setup.number("pass_seconds") - sum(row.optional_number(c) or 0 for c in _WAITS)
        for row in point.table("budget_threads").rows
    ]
    if counted.value is not None or max(busy, default=0) <= 0:
        return counted
    return Quantity(1 - sum(busy) / len(busy) / max(busy), SHARE)


def _atomics(point: TimedPoint) -> Quantity:
    cost = point.counter("atomics_cost_share", SHARE)
    if cost.value is None:
        sampled = point.counter("atomic_share", SHARE, NEEDS_SAMPLES)
        return first_known(sampled, _budgeted(point, "atomic_seconds"))
    return replace(cost, value=max(0, cost.value), reason="from a run without atomics")


def synchronisation_of(point: TimedPoint) -> Synchronisation:
    if point.record.device:
        unknown = missing(SHARE, "the threads of a GPU are not sampled")
        return Synchronisation(unknown, unknown, unknown, unknown, unknown, unknown, "")
    # Without samples, the streaming and MPI variants have timers of their own.
    waiting = first_known(
        point.counter("wait_share", SHARE, NEEDS_SAMPLES),
        _budgeted(point, *_WAITS),
        _share_of_threads(point, "idle_seconds"),
        point.counter("wait_seconds", "s").over(point.seconds),
    )
    reduction = first_known(
        point.counter("reduction_share", SHARE, NEEDS_SAMPLES),
        _budgeted(point, "reduction_seconds"),
        _share_of_threads(point, "reduction_seconds"),
    )
    atomics = _atomics(point)
    known = [part.value for part in (waiting, reduction, atomics) if part.value is not None]
    partly = "" if len(known) == 3 else "at least: not every part is known"

    threads = point.table("threads")
    rows = threads.rows or point.table("budget_threads").rows

    def summed(column: str) -> float:
        return sum(row.optional_number(column) or 0 for row in rows)

    longest = max(_WAITS, key=summed)
    lost = Quantity(
        summed("preempted_seconds") if threads.rows else None, "s", reason=threads.reason
    )
    return Synchronisation(
        total=Quantity(min(1, sum(known)), SHARE, reason=partly) if known else waiting,
        waiting=waiting,
        reduction=reduction,
        atomics=atomics,
        imbalance=_imbalance(point),
        preempted=lost.over(point.counter("sampled_seconds", "s").times(len(threads.rows), "s")),
        longest_wait=_WAITS[longest] if summed(longest) > 0 else "",
    )
