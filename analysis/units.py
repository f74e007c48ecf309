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


def whole_percent(share: float | None) -> str:
    return f"{round(100 * (share or 0))} %"


def digits(value: float) -> str:
    """Give three significant digits from 10 on, and otherwise two decimals at most."""
    if value >= 100:
        return f"{value:,.0f}"
    return f"{value:.1f}" if value >= 10 else f"{value:.2f}" if value >= 0.1 else f"{value:.2g}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(names: list[str], most: int = 6) -> str:
    """Join names as a sentence does, and count those beyond `most`."""
    if len(names) > most:
        names = [*names[: most - 1], f"{len(names) - most + 1:,} more"]
    return " and ".join([", ".join(names[:-1]), names[-1]]) if len(names) > 1 else "".join(names)


def in_words(value: float) -> tuple[float, str]:
    """Give a power of 1000 to divide a count by, and its name followed by a space."""
    step = min(max(int(math.log10(value) // 3), 0), 4)
    return 1000.0**step, ("", "thousand ", "million ", "billion ", "trillion ")[step]
