"""A timed record together with its machine: all that an explanation may draw on."""

from dataclasses import dataclass

from analysis.explain.quantity import ORIGINS, Quantity, measured, missing
from analysis.fields import Fields, InputError
from analysis.machine import Machine
from analysis.records import Record, Timing, grouped

NEEDS_TRAFFIC = "not counted; run with --counters auto,callgrind"
NEEDS_SAMPLES = "not sampled; run with --counters auto"
NEEDS_AUTO = "not counted; run with --counters auto"
_VECTOR_BYTES = {"baseline": 16, "neon": 16, "avx2": 32, "avx512": 64}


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

    @property
    def budget_setup(self) -> Fields:
        table = self.record.fields.table("tables").table("budget_setup")
        return next(iter(table.tables("rows")), table)

    @property
    def vector_bytes(self) -> int | None:
        """Give the width of the instruction set that ran, unless it is as a compiler chose."""
        return _VECTOR_BYTES.get(self.record.isa_used)

    @property
    def widest_vector_bytes(self) -> int:
        isas = self.machine.fields.table("hardware").texts("isas")
        return max((_VECTOR_BYTES.get(isa, 16) for isa in isas), default=16)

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

    def _for_these_threads(self, tables: list[Fields], threads: int = 0) -> list[Fields]:
        """Keep the ceilings of the fewest threads that are at least as many as ran."""
        counts = {table.number("threads") for table in tables}
        threads = threads or self.record.threads_used
        enough = min((n for n in counts if n >= threads), default=max(counts, default=0))
        return [table for table in tables if table.number("threads") <= enough]

    def _bandwidths(self, level: str, threads: int = 0) -> list[Fields]:
        """Keep a level's ceilings on the cores that the point's placement chooses."""
        tables = self._for_these_threads(self.ceilings.tables("bandwidth"), threads)
        own = self.record.params.get("placement")
        kept = []
        for team in grouped(tables, lambda table: table.number("threads")).values():
            placed = grouped(team, lambda table: table.optional_text("placement"))
            kept += placed.get(str(own)) or placed.get("compact") or team
        return [table for table in kept if table.text("level") == level]

    def bandwidth(self, level: str, access: str, threads: int = 0) -> float | None:
        rates = [
            table.table("rate").optional_number("value") or 0
            for table in self._bandwidths(level, threads)
            if table.text("access") == access
        ]
        return max(rates, default=0) or None

    def cache_bytes(self) -> dict[str, float]:
        """Give the most that the threads that ran can really hold in each cache, nearest first."""
        caches = self.machine.fields.table("hardware").tables("caches")
        usable = {
            row.text("level"): row.optional_number("usable_bytes")
            for row in self.ceilings.tables("latency")
        }
        sizes = {}
        for cache in sorted(caches, key=lambda cache: cache.number("level")):
            name = f"L{cache.number('level'):.0f}"
            placed = [table.optional_number("instances") or 0 for table in self._bandwidths(name)]
            count = min(
                max(placed, default=0) or cache.number("instances"), self.record.threads_used
            )
            sizes[name] = count * (usable.get(name) or cache.number("bytes"))
        return sizes

    def own_fma_ceiling(self) -> Quantity:
        """Give the FMA ceiling for the threads that ran, and their instruction set if known."""
        if self.record.device:
            return measured(self.timing.ceiling, "flop/s", "the GPU has no measured ceiling")
        tables = [
            table
            for table in self._for_these_threads(self.ceilings.tables("fma"))
            if table.text("precision") == self.record.precision
        ]
        isa = "amx" if self.counter("amx_share", "").value else self.record.isa_used
        own = [table for table in tables if table.text("isa") == isa] or tables
        if not own:
            return missing("flop/s", f"machine.json has no ceiling for {self.record.precision}")
        return Quantity(max(table.number("flops_per_second") for table in own), "flop/s")
