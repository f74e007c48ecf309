"""A number that knows where it came from, or why it is missing."""

from dataclasses import dataclass

from analysis.units import percent, with_prefix

ORIGINS = ("measured", "simulated", "modelled")  # The firmest first.
SHARE = "1"
FACTOR = "x"


@dataclass(frozen=True)
class Quantity:
    """Without a value it has a reason. With one, the reason may qualify it."""

    value: float | None
    unit: str
    origin: str = "measured"
    reason: str = ""

    def over(self, divisor: "Quantity", unit: str = SHARE) -> "Quantity":
        origin = max(self.origin, divisor.origin, key=ORIGINS.index)
        if self.value is None:
            return Quantity(None, unit, origin, self.reason)
        if divisor.value is None:
            return Quantity(None, unit, origin, divisor.reason)
        if divisor.value == 0:
            return Quantity(None, unit, origin, "its divisor is zero")
        return Quantity(self.value / divisor.value, unit, origin, self.reason)

    def times(self, factor: float, unit: str) -> "Quantity":
        value = None if self.value is None else self.value * factor
        return Quantity(value, unit, self.origin, self.reason)

    def text(self) -> str:
        if self.value is None or self.unit == SHARE:
            return percent(self.value)
        if self.unit in (FACTOR, "flop/B", "nodes"):
            digits = ",.0f" if self.value >= 100 else ".3g"
            return f"{self.value:{digits}} {self.unit}"
        return with_prefix(self.value, self.unit).rstrip()


def missing(unit: str, reason: str) -> Quantity:
    return Quantity(None, unit, reason=reason)


def modelled(value: float, unit: str, reason: str = "") -> Quantity:
    return Quantity(value, unit, "modelled", reason)


def measured(value: float | None, unit: str, reason_if_missing: str) -> Quantity:
    return missing(unit, reason_if_missing) if value is None else Quantity(value, unit)


def first_known(first: Quantity, *others: Quantity) -> Quantity:
    """Give the first that has a value, or else the first with its reason."""
    return next((each for each in (first, *others) if each.value is not None), first)
