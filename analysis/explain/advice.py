"""Puts a budget into words: what to change, and the most that it could gain."""

import re

from analysis.explain.budget import UNEXPLAINED, USEFUL, Budget, Part
from analysis.explain.core_time import is_scalar
from analysis.explain.point import TimedPoint
from analysis.units import listed, whole_percent, with_prefix

LEAST_SHARE = 0.05
MOST_ADVICE = 4
_LARGEST_GAIN = 50  # The shares are not known well enough for more.
_STREAMED_REUSE = 4
_FEW_A_CYCLE = 1.5
_CHANGES = {
    "padding": "choose sizes that fill the vectors, and compute nothing that is thrown away",
    "mispredicted branches": "sort the work so that loops keep their length, or select without a "
    "branch",
    "waiting at barriers": "join the parallel regions, or give each more work",
    "waiting for locks": "give each thread its own output, or finer locks",
    "waiting on queues": "share out the producer's work, or hand over larger batches",
    "waiting for files or processes": "overlap reading and writing with the computation",
    "reduction": "keep smaller private copies, or give each thread its own part of the output",
    "atomic updates": "sum privately, or let each thread own a part of the output",
    "page faults": "keep the memory from one pass to the next",
    "system calls": "keep memory and files open between passes, and move data in larger pieces",
    "system time": "keep memory and files open between passes",
}


def where(part: Part) -> str:
    without_parameters = re.sub(r"(?<=\w)\(.*", "()", part.place)
    return f", above all in {without_parameters}" if part.place else ""


def _gain(share: float, subject: str = "That") -> str:
    if share > 1 - 1 / _LARGEST_GAIN:
        return f"{subject} could remove nearly all of the time."
    gain = 1 / (1 - share)
    return f"{subject} could make it up to {gain:.{1 if gain >= 2 else 2}f} times as fast."


def _for_narrow(facts: dict[str, float]) -> str:
    full = f"{facts['vector_bytes']:.0f}"
    if is_scalar(facts):
        return f"it is scalar there, so use vectors of {full} bytes"
    return (
        f"it takes {facts['arithmetic_bytes']:.0f} of a vector's {full} bytes there, so compile "
        "for the widest vectors and fill them"
    )


def _for_core(facts: dict[str, float]) -> str:
    if facts["instructions_a_cycle"] < _FEW_A_CYCLE and facts["stores"] < 0.1:
        return "its instructions wait for each other there, so interleave independent work"
    mix = {name: facts[name] for name in ("loads", "stores", "shuffles")}
    mix["integer work and moves"] = 1 - facts["arithmetic"] - sum(mix.values())
    change = {
        "loads": "use each loaded value more often",
        "stores": "keep sums in registers for longer",
        "shuffles": "lay the data out as the arithmetic needs them",
        "integer work and moves": "do more arithmetic for each index and test",
    }[max(mix, key=lambda name: mix[name] * (2 if name == "stores" else 1))]
    counts = [f"{100 * share:.0f} {name}" for name, share in mix.items() if share >= 0.05]
    return f"100 instructions there have {listed(counts) or 'little but arithmetic'}, so {change}"


def _for_waiting(part: Part) -> str:
    facts = part.facts
    size = with_prefix(facts["bytes"], "B")
    if facts["accessed_bytes"] < _STREAMED_REUSE * facts["bytes"]:
        return f"an array of {size} is hardly reused, so read it in order, prefetch, or store less"
    if not facts["is_blocked"]:
        return f"the accesses range over an array of {size}, so sort or block the work in its order"
    return f"work on smaller blocks of an array of {size} at a time, or prefetch"


def _change(part: Part) -> str:
    if "stride_bytes" in part.facts:
        return _for_waiting(part)
    if part.kind == "scalar":
        return _for_narrow(part.facts)
    if part.kind == "imbalance":
        return "the threads' loads are uneven, so share the work out in smaller tasks"
    if part.part == "other work in the core":
        return _for_core(part.facts)
    return _CHANGES.get(part.part, "let the threads depend less on each other")


def _sentence(part: Part) -> str:
    finding = f"{whole_percent(part.share)} of the time goes to {part.part}{where(part)}"
    return f"{finding}: {_change(part)}. {_gain(part.share)}"


def advice_of(point: TimedPoint, budget: Budget) -> tuple[str, ...]:
    """The largest gain comes first."""
    if point.timing.is_disturbed:
        return ()
    parts = [p for p in budget.parts if p.part not in (USEFUL, UNEXPLAINED)]
    found = [(part.share, _sentence(part)) for part in parts if part.share >= LEAST_SHARE]
    used, given = point.record.threads_used, point.record.threads
    if used < given and not point.record.device:
        idle = 1 - used / given
        found.append((idle, f"It runs on {used} of {given} threads: use them all. {_gain(idle)}"))
    if not found and (useful := budget.share_of("fma")) >= 0.5:
        text = f"{whole_percent(useful)} of the time is useful arithmetic: find a way to do less."
        found.append((0, f"{text} {_gain(max(0, 1 - useful), 'Tuning')}"))
    return tuple(text for _, text in sorted(found, reverse=True)[:MOST_ADVICE])
