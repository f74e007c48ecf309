"""A timed record together with its machine: all that an explanation may draw on."""

from dataclasses import dataclass

from analysis.explain.quantity import ORIGINS, Quantity, measured, missing
from analysis.fields import Fields, InputError
from analysis.machine import Machine
from analysis.records import Record, Timing

NEEDS_TRAFFIC = "not counted; run with --counters auto,callgrind"
NEEDS_SAMPLES = "not sampled; run with --counters auto"
NEEDS_AUTO = "not counted; run with --counters auto"


def _origin(fields: Fields) -> str:
    origin = fields.optional_text("origin") or "measured"
    if origin not in ORIGINS:
        raise InputError(f"{fields.place}: unknown origin '{origin}' (known: {', '.join(ORIGINS)})")
    return origin


def quantity_in(parent: Fields, name: str, unit: str, reason_if_absent: str) -> Quantity:
    fields = parent.table(name)
    may_be_negative = name in ("atomics_cost_share", "power_above_idle")
    value = (fields.optional_signed if may_be_negative else fields.optional_number)("value")
    reason = "" if value is not None else fields.optional_text("reason") or reason_if_absent
    return Quantity(value, unit, _origin(fields), reason)


@dataclass(frozen=True)
class Rows:
    rows: list[Fields]
    origin: str
    reason: str


@dataclass(frozen=True)
class TimedPoint:
    record: Record
    timing: Timing
    machine: Machine

    @property
    def seconds(self) -> Quantity:
        return Quantity(self.timing.median_s, "s")

    @property
    def executed_flops(self) -> Quantity:
        if self.timing.executed_flops is None:
            return missing("flop", "the variant does not count its flops")
        return Quantity(self.timing.executed_flops, "flop")

    @property
    def ceilings(self) -> Fields:
        return self.machine.fields.table("ceilings")

    def trait(self, name: str) -> str:
        return self.record.traits.optional_text(name)

    def parameter(self, name: str) -> float | None:
        return self.record.fields.table("params").optional_number(name)

    def counter(self, name: str, unit: str, reason_if_absent: str = NEEDS_AUTO) -> Quantity:
        return quantity_in(self.record.fields.table("counters"), name, unit, reason_if_absent)

    def table(self, name: str, reason_if_absent: str = NEEDS_SAMPLES) -> Rows:
        fields = self.record.fields.table("tables").table(name)
        rows = fields.tables("rows")
        reason = "" if rows else fields.optional_text("reason") or reason_if_absent
        return Rows(rows, _origin(fields), reason)

    def ceiling(self, name: str, unit: str) -> Quantity:
        return quantity_in(self.ceilings, name, unit, f"machine.json has no {name}")

    def _for_these_threads(self, tables: list[Fields]) -> list[Fields]:
        """Keep the ceilings of the fewest threads that are at least as many as ran."""
        counts = {table.number("threads") for table in tables}
        enough = min(
            (n for n in counts if n >= self.record.threads_used), default=max(counts, default=0)
        )
        return [table for table in tables if table.number("threads") <= enough]

    def bandwidth(self, level: str, access: str) -> float | None:
        rates = [
            table.table("rate").optional_number("value") or 0
            for table in self._for_these_threads(self.ceilings.tables("bandwidth"))
            if (table.text("level"), table.text("access")) == (level, access)
        ]
        return max(rates, default=0) or None

    def own_fma_ceiling(self) -> Quantity:
        """Give the FMA ceiling for the threads that ran, and their instruction set if known."""
        if self.record.device:
            return measured(self.timing.ceiling, "flop/s", "the GPU has no measured ceiling")
        tables = [
            table
            for table in self._for_these_threads(self.ceilings.tables("fma"))
            if table.text("precision") == self.record.precision
        ]
        own = [table for table in tables if table.text("isa") == self.record.isa_used] or tables
        if not own:
            return missing("flop/s", f"machine.json has no ceiling for {self.record.precision}")
        return Quantity(max(table.number("flops_per_second") for table in own), "flop/s")
