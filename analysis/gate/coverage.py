"""Finds what an average over runs, or a list of verdicts, would hide."""

import math
import statistics

from analysis.gate.sides import Match, Runs, Side

_FAR_FACTOR = 10  # Noise seldom makes the median of a run's repetitions this much longer.
_NEAR_FACTOR = 2  # Noise often does this, so it needs a test.
_FALSE_DOUBT = 0.01  # Of that test, over all points together.


def _right(runs: Runs) -> int:
    return sum(record.status == "ok" for record in runs.values())


def missing_runs(base: Side, new: Side, pairs: list[Match]) -> list[str]:
    """Say for each pair which runs lack it or skipped it, if any do."""
    counts = [(_right(pair.base), _right(pair.new)) for pair in pairs]
    usual = max((after / before for before, after in counts if before), default=0)
    most = max((after for _, after in counts), default=0)

    def gap(pair: Match, before: int, after: int) -> str:
        for label, side, runs in (("NEW", new, pair.new), ("BASE", base, pair.base)):
            due = set(runs).union(*(side.repeats.get(name, ()) for name in runs))
            if absent := len(due) - sum(r.status != "skipped" for r in runs.values()):
                return f"missing from {absent} of {len(due)} runs of {label}"
        # The sweep itself may have been changed or left out in some rounds.
        if after < min(before, most) and 2 * after <= usual * before:
            return f"in {before} runs of BASE, but only {after} of NEW"
        return ""

    return [gap(pair, *count) for pair, count in zip(pairs, counts, strict=True)]


def _fisher_tail(slow_new: int, new: int, slow_base: int, base: int) -> float:
    """Give the chance that NEW gets at least this many of the slow runs, if the sides are alike."""
    slow = slow_new + slow_base
    ways = sum(math.comb(new, k) * math.comb(base, slow - k) for k in range(slow_new, slow + 1))
    return ways / math.comb(new + base, slow)


def slow_runs(base: list[float], new: list[float], points: int) -> str:
    """Describe a minority of bad runs that BASE does not share. A run is given as a logarithm."""
    usual = statistics.median(base)
    usual_new = max(usual, statistics.median(new))
    for factor in (_FAR_FACTOR, _NEAR_FACTOR):
        before = sum(log > usual + math.log(factor) for log in base)
        after = sum(log > usual_new + math.log(factor) for log in new)
        excess = after - 2 * before * len(new) / len(base)
        is_plain = factor == _FAR_FACTOR and excess >= max(2, len(new) / 10)
        if is_plain or _fisher_tail(after, len(new), before, len(base)) < _FALSE_DOUBT / points:
            return (
                f"{after} of {len(new)} runs take over {factor} times the usual, "
                f"against {before} of {len(base)} in BASE"
            )
    return ""


def too_few_points(pairs: list[Match]) -> str:
    """Say so unless most of the points that NEW ran are right on both sides."""
    ran = [pair for pair in pairs if any(r.status != "skipped" for r in pair.new.values())]
    compared = sum(bool(_right(pair.base) and _right(pair.new)) for pair in ran)
    if not compared:
        return "No point could be compared."
    if 2 * compared <= len(ran):
        return f"Only {compared} of {len(ran)} points could be compared, which is no majority."
    return ""
