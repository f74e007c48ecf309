"""Which parts of two budgets account for the difference between their times."""

from dataclasses import dataclass

from analysis.explain.budget import UNEXPLAINED
from analysis.explain.explanation import Explained, Explanation
from analysis.explain.tables import Table
from analysis.records import Record
from analysis.units import digits, listed, whole_percent, with_prefix

Timed = tuple[Record, Explanation]
_NOTABLE = 0.15  # Of the difference.
_SAME_TIME = 0.1  # Two budgets cannot resolve a smaller difference.


@dataclass(frozen=True)
class Change:
    part: str
    seconds: float
    other_seconds: float
    place: str  # In whichever of the two has more of it.

    @property
    def extra_s(self) -> float:
        return self.seconds - self.other_seconds


@dataclass(frozen=True)
class Difference:
    """The other's times are for as many items as this one has."""

    seconds: float
    other_seconds: float
    is_scaled: bool
    changes: tuple[Change, ...]  # Those that do most to make the difference come first.
    reason: str  # Why a side has no whole budget.

    @property
    def extra_s(self) -> float:
        return self.seconds - self.other_seconds

    def causes(self) -> str:
        if not self.extra_s:
            return ""
        named = [c for c in self.changes if c.extra_s / self.extra_s >= _NOTABLE][:3]
        shares = [change.extra_s / self.extra_s for change in named]
        amounts = [whole_percent(share) for share in shares]
        # Other parts went the other way, so shares of the difference would mislead.
        if sum(shares) > 1 + _NOTABLE:
            amounts = [with_prefix(abs(change.extra_s), "s") for change in named]
        return listed(
            [
                f"{amount} is {c.part}" + f" ({c.place})" * bool(c.place and c is named[0])
                for amount, c in zip(amounts, named, strict=True)
            ]
        )

    def text(self) -> str:
        ratio = self.seconds / self.other_seconds
        own, other = (with_prefix(s, "s") for s in (self.seconds, self.other_seconds))
        text = f"It takes {digits(ratio)} times as long, {own} against {other}"
        text += " for as many items." if self.is_scaled else "."
        if abs(ratio - 1) > _SAME_TIME and (causes := self.causes()):
            text += f" Of the time that it {'loses' if ratio > 1 else 'gains'}, {causes}."
        return text + f" A budget is not whole: {self.reason}." * bool(self.reason)

    def table(self) -> Table:
        least_s = 0.01 * max(self.seconds, self.other_seconds)
        rows = tuple(
            (c.part, *map(_signed, (c.seconds, c.other_seconds, c.extra_s)), c.place)
            for c in self.changes
            if abs(c.extra_s) >= least_s
        )
        return Table("By part", ("", "this", "the other", "difference", "most in"), rows, {})


def _signed(seconds: float) -> str:
    return "-" * (seconds < 0) + with_prefix(abs(seconds), "s")


def _seconds_by_cause(found: Explanation, total_s: float) -> dict[str, tuple[float, str]]:
    causes: dict[str, tuple[float, str]] = {}
    for part in found.budget:
        seconds, place = causes.get(part.cause, (0, part.place))
        causes[part.cause] = (seconds + part.share * total_s, place)
    return causes


def difference_of(own: Timed, other: Timed) -> Difference:
    items, other_items = (r.timing.items if r.timing else 0 for r, _ in (own, other))
    scale = items / other_items if items and other_items else 1
    own_s, other_s = own[1].seconds.value or 0, scale * (other[1].seconds.value or 0)
    ours, theirs = _seconds_by_cause(own[1], own_s), _seconds_by_cause(other[1], other_s)
    changes = []
    for cause in ours | theirs:
        a, b = ours.get(cause, (0, "")), theirs.get(cause, (0, ""))
        changes.append(Change(cause, a[0], b[0], max(a, b)[1]))
    sign = 1 if own_s >= other_s else -1
    changes.sort(key=lambda change: (change.part == UNEXPLAINED, -sign * change.extra_s))
    reason = own[1].why_no_loops or other[1].why_no_loops
    return Difference(own_s, other_s, scale != 1, tuple(changes), reason)


def _distance(a: Record, b: Record, may_be_the_same: bool) -> tuple[bool, int, bool]:
    """Within one folder, another variant with the same settings is the nearest."""
    settings = sum(a.params[name] != b.params[name] for name in a.params.keys() & b.params.keys())
    return (
        a.input_checksum != b.input_checksum,
        settings,
        may_be_the_same and a.variant != b.variant,
    )


def differences_between(
    own: Explained, others: Explained
) -> list[tuple[Record, Record, Difference]]:
    """Hold each record against the nearest of the others, and the fastest of those."""
    found = []
    for _, record, explanation in own:
        peers = [
            (r, e) for _, r, e in others if e and r is not record and r.kernel == record.kernel
        ]
        if explanation and peers:
            peer = min(
                peers,
                key=lambda p: (_distance(record, p[0], own is not others), p[1].seconds.value),
            )
            found.append((record, peer[0], difference_of((record, explanation), peer)))
    return found
