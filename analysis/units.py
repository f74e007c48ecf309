"""Numbers as the report prints them. A missing one is a dash."""

import math

_PREFIXES = dict(enumerate(["n", "µ", "m", "", "k", "M", "G", "T", "P"], start=-3))
MISSING = "-"


def with_prefix(value: float | None, unit: str) -> str:
    """Give three significant digits and an SI prefix."""
    if value is None:
        return MISSING
    if value == 0:
        return f"0 {unit}"
    step = min(max(math.floor(math.log10(float(f"{value:.3g}")) / 3), -3), 5)
    return f"{value / 1000**step:#.3g}".rstrip(".") + f" {_PREFIXES[step]}{unit}"


def percent(share: float | None) -> str:
    return MISSING if share is None else f"{100 * share:.1f} %"
