"""Why one point is faster than another, as far as their records show."""

from analysis.explain.budget import UNEXPLAINED, USEFUL
from analysis.records import grouped
from analysis.study.collection import Point
from analysis.study.noise import Ratio
from analysis.units import digits, listed, whole_percent, with_prefix

MORE_ARITHMETIC = "more arithmetic"
NO_LIMIT = "no known cause"
_SAME_WORK = 1.03
_NOTABLE_FACTOR = 1.5
_NOTABLE_SHARE = 0.15
_NOTABLE_CAUSE = 0.2  # Of the extra time.
_LIMITS = {
    "fma": "arithmetic",
    "instructions": "the issue of instructions",
    "atomics": "atomic updates",
    "imbalance": "load imbalance",
    "waiting": "waiting",
    "reduction": "the reduction",
    "storage": "storage",
    "scalar": "scalar or narrow arithmetic",
    "core": "other work in the core",
    "branches": "mispredicted branches",
    "system": "system time",
    "none": NO_LIMIT,
}


def limit_of(point: Point) -> str:
    limiter = point.explanation.limiter
    verb = "waiting for" if point.explanation.loops else "traffic with"
    name = _LIMITS.get(limiter.kind, f"{verb} {limiter.kind}")
    return f"{name} (uncertain)" if limiter.is_tentative else name


def _flops_per_item(point: Point) -> float:
    return (point.timing.executed_flops or 0) / (point.timing.items or 1)


def _rates(fast: Point, slow: Point, rate: Ratio) -> str:
    if not rate.is_clear:
        return "the flop rates are within noise"
    ours, theirs = (with_prefix(p.speed * _flops_per_item(p), "flop/s") for p in (fast, slow))
    name = "flop rate" if fast.seconds == fast.timing.median_s else "flop rate over the whole time"
    return f"its {name} is {'higher' if rate.value > 1 else 'lower'}, {ours} against {theirs}"


def _split(fast: Point, slow: Point) -> str:
    """Speed is the flop rate over the flops for an item."""
    ours, theirs = _flops_per_item(fast), _flops_per_item(slow)
    if not (ours and theirs):
        return ""
    rates = _rates(fast, slow, fast.over(slow).times(ours / theirs))
    if max(ours / theirs, theirs / ours) < _SAME_WORK:
        return f"The faster does the same work for an item, and {rates}."
    return (
        f"The faster executes {digits(ours)} flops for an item against {digits(theirs)}, "
        f"and {rates}."
    )


def _shares(point: Point) -> dict[str, float | None]:
    gather_s = point.timing.gather_s
    return {
        "transfers": max(0, 1 - point.timing.median_s / point.timing.pass_s),
        "gathering": None if gather_s is None else min(1, gather_s / point.timing.median_s),
        "synchronisation": point.explanation.synchronisation.total.value,
    }


def _evidence(fast: Point, slow: Point) -> list[str]:
    """List what the slower point has notably more of."""
    found = []
    for (name, ours), theirs in zip(_shares(fast).items(), _shares(slow).values(), strict=True):
        if ours is not None and theirs is not None and theirs - ours >= _NOTABLE_SHARE:
            found.append(f"spends {100 * theirs:.0f} % on {name} against {100 * ours:.0f} %")
    traffic = []
    for mine, other in zip(fast.explanation.levels, slow.explanation.levels, strict=False):
        a, b = mine.traffic, other.traffic
        if a.value and b.value and mine.name == other.name and mine.is_counted and other.is_counted:
            factor = b.value / (slow.timing.items or 1) / a.value * (fast.timing.items or 1)
            text = (
                f"has {digits(factor)} times the traffic with {mine.name} for an item ({b.origin})"
            )
            traffic += [(other.share.value or 0, text)] * (factor >= _NOTABLE_FACTOR)
    found += [max(traffic)[1]] if traffic else []
    if fast.timing.items >= 4 * slow.timing.items > 0:
        count = f"{slow.timing.items:,.0f}"
        found.append(f"has only {count} items over which to spread any fixed cost")
    used, given = slow.record.threads_used, slow.record.threads
    if used < fast.record.threads_used and given == fast.record.threads:
        found.append(f"uses {used} of its {given} threads")
    if limit_of(slow) not in (limit_of(fast), NO_LIMIT):
        found.append(f"is limited by {limit_of(slow)}")
    return found


def _seconds_by_cause(point: Point) -> dict[str, float]:
    """Divide what a batch costs. The budget has the kernel time of the threads that ran."""
    record, timing = point.record, point.timing
    busy = 1 if record.device else min(1, record.threads_used / record.threads)
    by_cause = grouped(point.explanation.budget, lambda part: part.cause)
    shares = {cause: sum(part.share for part in parts) for cause, parts in by_cause.items()}
    shares[MORE_ARITHMETIC] = shares.pop(USEFUL, 0)
    return {cause: share * busy * timing.median_s for cause, share in shares.items()} | {
        "idle threads": (1 - busy) * timing.median_s,
        "transfers": timing.pass_s - timing.median_s,
        "preparation": point.seconds - timing.pass_s,
    }


def cause_of(slow: Point, fast: Point, scale: float, obvious: str = "") -> str:
    """Say where the time goes that `slow` takes beyond `scale` times the other's.

    Give nothing if that is not known, or if the largest cause is the `obvious` one.
    """
    ours, theirs = _seconds_by_cause(slow), _seconds_by_cause(fast)
    extra_s = slow.seconds - scale * fast.seconds
    if extra_s <= 0:
        return ""
    shares = {c: (s - scale * theirs.get(c, 0)) / extra_s for c, s in ours.items()}
    # Against a side without a whole budget, a part that only the other has may be in both.
    if bool(slow.explanation.loops) != bool(fast.explanation.loops):
        shares = {cause: share for cause, share in shares.items() if cause in theirs}
    ranked = sorted(shares, key=lambda cause: -shares[cause])
    named = [c for c in ranked if c != UNEXPLAINED and shares[c] >= _NOTABLE_CAUSE][:2]
    if not named or named[0] == obvious:
        return ""
    # Where other parts went the other way, shares of the difference would mislead.
    if sum(shares[cause] for cause in named) > 1:
        return f"The extra time is {listed(named)}."
    return f"Of the extra time, {listed([f'{whole_percent(shares[c])} is {c}' for c in named])}."


def why(fast: Point, slow: Point) -> str:
    """Give the counters that changed, which suggest a cause but do not prove it."""
    evidence = _evidence(fast, slow)
    return f"{_split(fast, slow)}{f' The slower {listed(evidence)}.' if evidence else ''}".strip()
