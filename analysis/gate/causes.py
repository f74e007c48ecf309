"""Why a point has become slower, where both sides have a time budget of it."""

from analysis.explain.assumptions import Assumptions
from analysis.explain.difference import Timed, difference_of
from analysis.explain.explanation import explain
from analysis.explain.point import TimedPoint
from analysis.gate.sides import Match, Runs, Side, key_of


def _typical(side: Side, runs: Runs) -> Timed | None:
    """Take the run of median time among those with a budget."""
    key = key_of(next(iter(runs.values())))
    points = [
        point
        for folder in (*side.folders, *side.budgets)
        for record in folder.records
        if record.timing and key_of(record) == key
        if (point := TimedPoint(record, record.timing, folder.machine)).table("budget_loops").rows
    ]
    if not points:
        return None
    point = sorted(points, key=lambda point: point.timing.median_s)[len(points) // 2]
    return point.record, explain(point, [point], Assumptions(), None)


def cause_of_regression(base: Side, new: Side, pair: Match) -> str:
    before, after = _typical(base, pair.base), _typical(new, pair.new)
    if not (before and after):
        return ""
    difference = difference_of(after, before)
    causes = difference.causes() if difference.extra_s > 0 else ""
    return f"Of the extra time, {causes}." if causes else ""
