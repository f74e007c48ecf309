"""The records of a result folder, as typed objects. docs/formats.md describes the fields."""

import statistics
from dataclasses import dataclass, field
from typing import Any

from analysis.fields import Fields, InputError

Value = bool | int | float | str
STATUSES = ("ok", "wrong", "skipped", "failed")


def text_of(value: Value) -> str:
    """Write a parameter's value as the program does."""
    if isinstance(value, bool):
        return str(value).lower()
    return f"{value:.12g}" if isinstance(value, float) else str(value)


@dataclass(frozen=True)
class Timing:
    """What is measured of a point whose output was right."""

    seconds: tuple[float, ...]
    prepare_s: float
    gather_s: float | None
    whole_pass_s: float | None  # Only on a GPU: the kernel time and the transfers.
    items: float
    executed_flops: float
    compulsory_bytes: float | None
    ceiling: float | None

    @property
    def median_s(self) -> float:
        return statistics.median(self.seconds)

    @property
    def spread(self) -> float | None:
        if len(self.seconds) == 1:
            return None
        return (max(self.seconds) - min(self.seconds)) / self.median_s

    @property
    def total_s(self) -> float:
        return self.prepare_s + (self.whole_pass_s or self.median_s)

    @property
    def flops_per_second(self) -> float:
        return self.executed_flops / self.median_s

    @property
    def share_of_ceiling(self) -> float | None:
        return self.flops_per_second / self.ceiling if self.ceiling else None

    @property
    def is_above_ceiling(self) -> bool:
        return self.ceiling is not None and self.executed_flops / min(self.seconds) > self.ceiling


@dataclass(frozen=True)
class Record:
    kernel: str
    variant: str
    params: dict[str, Value]
    input_checksum: str
    status: str
    reason: str
    warnings: tuple[str, ...]
    error: float | None
    peak_bytes: float | None
    isa_used: str
    timing: Timing | None
    fields: Fields = field(compare=False, repr=False)  # The whole line, with counters and tables.

    @property
    def precision(self) -> str:
        return str(self.params["precision"])

    @property
    def threads(self) -> int:
        """Count the threads of all ranks."""
        return int(self.params["threads"]) * int(self.params.get("ranks", 1))

    def settings(self, names: list[str]) -> str:
        """Write those of the named parameters that this record has."""
        return " ".join(f"{n}={text_of(self.params[n])}" for n in names if n in self.params)


def _timing(fields: Fields) -> Timing:
    seconds = fields.numbers("seconds")
    if not seconds or min(seconds) <= 0:
        raise InputError(f"{fields.place}: the status is ok, so 'seconds' must hold positive times")
    counters = fields.table("counters")

    def counter(name: str) -> float | None:
        return counters.table(name).optional_number("value") if counters.has(name) else None

    return Timing(
        seconds=seconds,
        prepare_s=fields.number("prepare_seconds"),
        gather_s=counter("gather_seconds"),
        whole_pass_s=counter("whole_pass_seconds"),
        items=fields.number("items"),
        executed_flops=fields.number("executed_flops"),
        compulsory_bytes=counter("compulsory_bytes"),
        ceiling=fields.optional_number("ceiling_flops_per_second"),
    )


def parse_record(data: Any, place: str) -> Record:
    fields = Fields(data, place)
    fields.require_schema()
    status = fields.text("status")
    if status not in STATUSES:
        raise InputError(f"{place}: unknown status '{status}' (known: {', '.join(STATUSES)})")
    params = fields.table("params")
    params.text("precision")
    params.number("threads")
    if params.has("ranks"):
        params.number("ranks")
    return Record(
        kernel=fields.text("kernel"),
        variant=fields.text("variant"),
        params=params.scalars(),
        input_checksum=fields.optional_text("input_checksum"),
        status=status,
        reason=fields.optional_text("reason"),
        warnings=fields.texts("warnings"),
        error=fields.optional_number("error"),
        peak_bytes=fields.optional_number("peak_bytes"),
        isa_used=fields.optional_text("isa_used"),
        timing=_timing(fields) if status == "ok" else None,
        fields=fields,
    )
