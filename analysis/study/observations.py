"""Sentences on what a sweep shows: the change, its interval, and the evidence for its cause."""

import math
import statistics
from dataclasses import dataclass, replace

from analysis.records import REFERENCE
from analysis.study.axes import Axis
from analysis.study.collection import Chapter, Point, by_speed, standing
from analysis.study.noise import Ratio
from analysis.study.reasons import cause_of, why
from analysis.units import digits, listed, whole_percent

VARIANTS = "variants"
MAX_APPROXIMATIONS = 8
WIDEST_EFFICIENCY = 0.5


@dataclass(frozen=True)
class Observation:
    subject: str  # An axis, or VARIANTS.
    claim: str
    detail: str
    size: float  # Zero within noise.
    cause: str = ""  # From the time budget.


@dataclass(frozen=True)
class _Change:
    """Between the slowest and the fastest point of a line."""

    line: str
    slow: Point
    fast: Point
    ratio: Ratio


def _noise_text(ratio: Ratio) -> str:
    """Say what the interval leaves open, since noise can hide a large difference."""
    return "" if ratio.is_vague else f": the fastest over the slowest is {ratio}"


def _cause(slow: Point, fast: Point) -> str:
    return cause_of(slow, fast, (slow.timing.items or 1) / (fast.timing.items or 1))


def _claim(axis: Axis, change: _Change) -> str:
    slow, fast = change.slow, change.fast
    line = change.line + " (approximate)" * (slow.is_approximate or fast.is_approximate)
    if slow.timing.is_disturbed or fast.timing.is_disturbed:
        return f"For {line}, other jobs disturbed the times, so they show no difference."
    if change.ratio.is_vague and not change.ratio.is_clear:
        return f"For {line}, the runs are too noisy to show the effect of {axis.name}."
    if not change.ratio.is_clear:
        return f"For {line}, the effect of {axis.name} is within noise{_noise_text(change.ratio)}."
    ahead, behind = axis.setting(fast, slow), axis.setting(slow, fast)
    return f"{line} is {change.ratio} as fast with {ahead} as with {behind}."


def efficiency_text(efficiency: Ratio) -> str:
    """Give nothing for one that is too uncertain to mean anything."""
    if efficiency.high - efficiency.low > WIDEST_EFFICIENCY:
        return ""
    span = f"{100 * efficiency.low:.0f} to {100 * efficiency.high:.0f}"
    return f"{whole_percent(efficiency.value)} ({span})"


def _scaling(line: list[Point], comparisons: int) -> str:
    """Give the parallel efficiency on the most threads that the machine has."""
    cores = line[0].folder.machine.fields.table("hardware").number("hardware_threads")
    first, last = line[0], max(line, key=lambda p: p.record.threads * (p.record.threads <= cores))
    used = [p.record.threads_used for p in (first, last)]
    if last.record.threads > first.record.threads and used[0] == used[1]:
        return "It is serial."
    if used[1] <= used[0]:
        return ""
    if not (efficiency := efficiency_text(last.over(first, comparisons).times(used[0] / used[1]))):
        return ""
    text = f"Its parallel efficiency from {used[0]} to {used[1]} threads is {efficiency}."
    return text + f" More than {cores:.0f} threads share cores." * (line[-1].record.threads > cores)


def observe_axis(chapter: Chapter, axis: Axis) -> Observation:
    """Describe the fastest line, and another if it changes much more."""
    comparisons = sum(math.comb(len(line), 2) for line in axis.lines.values())
    changes = []
    for text, line in axis.lines.items():
        fast, *_, slow = by_speed(line)
        changes.append(_Change(text, slow, fast, fast.over(slow, comparisons)))
    exact = [c for c in changes if not (c.slow.is_approximate or c.fast.is_approximate)]
    main = max(
        exact or changes,
        key=lambda c: statistics.fmean(math.log(p.speed) for p in axis.lines[c.line]),
    )
    largest = max(changes, key=lambda change: change.ratio.size)
    speeds = [chapter.speed_text(point) for point in (main.fast, main.slow)]
    details = (
        [f"The speeds are {listed(speeds)}.", why(main.fast, main.slow)]
        if main.ratio.is_clear
        else []
    )
    if axis.names == ["threads"]:
        details.append(_scaling(axis.lines[main.line], comparisons))
    if largest is not main and largest.ratio.low > max(main.ratio.value, 1):
        details += [_claim(axis, largest), why(largest.fast, largest.slow)]
    cause = _cause(main.slow, main.fast) if main.ratio.is_clear else ""
    detail = " ".join(filter(None, details))
    return Observation(axis.name, _claim(axis, main), detail, main.ratio.size, cause)


def _upset(contests: dict[str, dict[str, Point]], leader: str, comparisons: int) -> str:
    """Say where another variant clearly beats the leader."""
    upsets = []
    rematches = {text: members for text, members in contests.items() if leader in members}
    for settings, members in rematches.items():
        name, winner = max(members.items(), key=lambda pair: pair[1].speed)
        if (ratio := winner.over(members[leader], comparisons)).is_clear:
            upsets.append((ratio, name, settings))
    if not upsets:
        count = len(rematches)
        return f"Nothing beats {leader} beyond noise in any of {count} settings." * (count > 1)
    ratio, name, settings = max(upsets, key=lambda upset: upset[0].size)
    return (
        f"{leader} is beaten in {len(upsets)} of {len(rematches)} settings, most of all with "
        f"{settings}, where {name} is {ratio} as fast."
    )


def _approximations(chapter: Chapter, members: dict[str, Point]) -> list[str]:
    ranked = sorted(members.items(), key=lambda pair: -pair[1].speed)
    sentences = []
    for name, point in (pair for pair in ranked if pair[1].is_approximate):
        error = "" if point.record.error is None else f", with an error of {point.record.error:.1g}"
        sentences.append(f"{name} is approximate{error}, and reaches {chapter.speed_text(point)}.")
    return sentences[:MAX_APPROXIMATIONS]


def observe_variants(
    chapter: Chapter, all_contests: dict[str, dict[str, Point]]
) -> Observation | None:
    """Rank the exact variants, and name the approximate ones after them."""
    exact = {
        settings: {name: point for name, point in members.items() if not point.is_approximate}
        for settings, members in all_contests.items()
    }
    if found := _observe_exact(chapter, exact):
        settings, observation = found
        details = [observation.detail, *_approximations(chapter, all_contests[settings])]
        return replace(observation, detail=" ".join(filter(None, details)))
    settings, members = max(all_contests.items(), key=lambda pair: len(pair[1]), default=("", {}))
    if len({point.variant for point in members.values()}) < 2:
        return None
    speeds = [f"{name} reaches {chapter.speed_text(p)}" for name, p in exact[settings].items()]
    claim = f"With {settings}, " * bool(settings) + (
        listed(speeds) if speeds else "no variant is exact"
    )
    return Observation(VARIANTS, f"{claim}.", " ".join(_approximations(chapter, members)), 0)


def _observe_exact(
    chapter: Chapter, all_contests: dict[str, dict[str, Point]]
) -> tuple[str, Observation] | None:
    """Describe the contest with the most members, and the fastest among those."""
    contests = {
        settings: members
        for settings, members in all_contests.items()
        if len({point.variant for point in members.values()}) > 1
    }
    if not contests:
        return None
    comparisons = sum(math.comb(len(members), 2) for members in contests.values())
    settings, members = max(
        contests.items(), key=lambda pair: (len(pair[1]), max(p.speed for p in pair[1].values()))
    )
    first = standing(list(members.values()), chapter.entry)
    (leader, _), *rest = sorted(members.items(), key=lambda p: (p[1] is not first, -p[1].speed))
    ratios = {name: first.over(point, comparisons) for name, point in rest}
    level = [name for name, ratio in ratios.items() if not ratio.is_clear]
    behind = [name for name, ratio in ratios.items() if ratio.is_clear]
    start = f"With {settings}, " if settings else ""
    details, cause = [], ""
    if not behind:
        claim = f"{start}{listed([leader, *level])} tie{_noise_text(ratios[level[-1]])}."
    else:
        last = behind[-1]
        rank = f"stands for a tie of {len(level) + 1} among" if level else "is the fastest of"
        claim = f"{start}{leader} {rank} {len(members)}, and is {ratios[last]} as fast as {last}."
        cause = _cause(members[last], first)
        details += [why(first, members[last]), f"{leader} reaches {chapter.speed_text(first)}."]
        if level:
            details.append(f"It ties with {listed(level, 8)}.")
        if others := [f"{name} ({digits(ratios[name].value)})" for name in behind[:-1]]:
            details.append(f"Also slower, by the factor given: {listed(others, 8)}.")
    details.append(_upset(contests, leader, comparisons))
    # A lead over the reference alone is in the summary already.
    size = max((ratios[n].size for n in behind if members[n].variant != REFERENCE), default=0)
    return settings, Observation(VARIANTS, claim, " ".join(filter(None, details)), size, cause)
