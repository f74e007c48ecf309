"""Finds answers that became less accurate, or are checked less, although their status is ok."""

import math

from analysis.gate.rules import Rules
from analysis.gate.sides import Match, Runs

ERROR_GROWTH = 3  # An error that is measured on a sample varies from run to run.
LEAST_SHARE_CHECKED = 0.5  # Of what BASE checked.


def _values(runs: Runs, name: str) -> list[float]:
    values = (r.fields.optional_number(name) for r in runs.values() if r.status == "ok")
    return [value for value in values if value is not None]


def weakening(pair: Match, rules: Rules | None) -> str:
    """Say what is weaker in NEW, beyond what `rules` accept. Rounding errors count as none."""
    accepted = [rule for rule in rules.accepted if rule.matches(pair.record)] if rules else []
    allowed = max([pair.record.exact_limit, *(rule.error or 0 for rule in accepted)])
    found = []
    for name, growth in (("error", ERROR_GROWTH), ("tolerance", 1)):
        before, after = _values(pair.base, name), _values(pair.new, name)
        if before and after and max(after) > max(growth * max(before), allowed):
            found.append(f"{name} rose from {max(before):.2g} to {max(after):.2g}")
    before, after = _values(pair.base, "checked_fraction"), _values(pair.new, "checked_fraction")
    enough = min((rule.checked_fraction or math.inf for rule in accepted), default=math.inf)
    if before and after and min(after) < min(LEAST_SHARE_CHECKED * min(before), enough):
        found.append(f"checked_fraction fell from {min(before):.2g} to {min(after):.2g}")
    if all(r.exceeds_threads for r in pair.new.values()) and not any(
        r.exceeds_threads for r in pair.base.values()
    ):
        found.append("it runs on more threads than it is given")
    return "; ".join(found)


def unknown_accuracy(pair: Match) -> str:
    """Say why the accuracy cannot be compared, where that matters."""
    for name in ("error", "tolerance", "checked_fraction"):
        if _values(pair.base, name) and not _values(pair.new, name):
            return f"NEW has no {name}"
    error = max(_values(pair.new, "error"), default=0)
    if error > pair.record.exact_limit and not _values(pair.base, "error"):
        return f"NEW has an error of {error:.2g}, and BASE does not state its own"
    return ""
