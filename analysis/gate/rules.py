"""The gated quantities, and the file of thresholds and accepted changes."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from analysis.fields import Fields, InputError
from analysis.files import SMALL_FILE_BYTES, parse_toml, read_text
from analysis.records import Record, text_of


@dataclass(frozen=True)
class Metric:
    name: str
    unit: str
    threshold_percent: float
    noise_percent: float  # The standard deviation between runs, where too few runs measure it.

    @property
    def key(self) -> str:
        return f"{self.name}_percent"


TIME = Metric("time", "s", 5, 3)
PREPARE = Metric("prepare", "s", 25, 15)
MEMORY = Metric("memory", "B", 10, 1)
METRICS = (TIME, PREPARE, MEMORY)
INSTRUCTIONS = Metric("instructions", "", 1, 0)
COUNTS = (INSTRUCTIONS, Metric("l1_misses", "", 10, 0), Metric("llc_misses", "", 10, 0))
_KEYS = tuple(metric.key for metric in METRICS + COUNTS)
_ACCEPTED = ("vanished", "error", "checked_fraction")
_SELECTORS = ("kernel", "variant", "params")


@dataclass(frozen=True)
class Rule:
    """One [[threshold]] or [[accept]]. An empty selector matches every point."""

    place: str
    kernel: str
    variant: str
    params: dict[str, str]
    percents: dict[str, float]
    vanished: bool
    error: float | None  # The error and the tolerance that are accepted.
    checked_fraction: float | None
    reason: str
    base_commit: str

    def matches(self, record: Record) -> bool:
        return (
            self.kernel in ("", record.kernel)
            and self.variant in ("", record.variant)
            and all(text_of(record.params.get(n, "")) == v for n, v in self.params.items())
        )


@dataclass(frozen=True)
class Rules:
    thresholds: list[Rule] = field(default_factory=list)
    accepted: list[Rule] = field(default_factory=list)
    noise_percents: dict[str, float] = field(default_factory=dict)
    skips_other_toolchain: bool = False

    def threshold(self, record: Record, metric: Metric) -> float:
        rule = _last(self.thresholds, record, metric)
        return (rule.percents[metric.key] if rule else metric.threshold_percent) / 100

    def acceptance(self, record: Record, metric: Metric) -> Rule | None:
        return _last(self.accepted, record, metric)

    def removal(self, record: Record) -> Rule | None:
        return next((r for r in self.accepted if r.vanished and r.matches(record)), None)

    def noise(self, metric: Metric) -> float:
        return self.noise_percents.get(metric.key, metric.noise_percent) / 100


def _last(rules: list[Rule], record: Record, metric: Metric) -> Rule | None:
    fitting = (r for r in reversed(rules) if metric.key in r.percents and r.matches(record))
    return next(fitting, None)


def _fields(data: Any, place: str, known: tuple[str, ...]) -> Fields:
    if not isinstance(data, dict):
        raise InputError(f"{place}: must be a table")
    for name in data:
        if name not in known:
            raise InputError(f"{place}: unknown key '{name}' (known: {', '.join(known)})")
    return Fields(data, place)


def _percents(fields: Fields) -> dict[str, float]:
    percents = {key: fields.number(key) for key in _KEYS if fields.has(key)}
    for key, value in percents.items():
        if value == 0:
            raise InputError(f"{fields.place}: '{key}' must be above 0")
    return percents


def _rule(data: Any, place: str, accepts: bool) -> Rule:
    extra = (*_ACCEPTED, "reason", "base") if accepts else ()
    fields = _fields(data, place, _SELECTORS + _KEYS + extra)
    if not isinstance(data.get("params", {}), dict):
        raise InputError(f"{place}: 'params' must be a table, such as {{ threads = 1 }}")
    rule = Rule(
        place=place,
        kernel=fields.optional_text("kernel"),
        variant=fields.optional_text("variant"),
        params={name: text_of(value) for name, value in fields.table("params").scalars().items()},
        percents=_percents(fields),
        vanished=fields.flag("vanished"),
        error=fields.optional_number("error"),
        checked_fraction=fields.optional_number("checked_fraction"),
        reason=fields.optional_text("reason").strip(),
        base_commit=fields.optional_text("base"),
    )
    for name, value in (("error", rule.error), ("checked_fraction", rule.checked_fraction)):
        if value is not None and not 0 < value < 1:
            raise InputError(f"{place}: '{name}' must be above 0 and below 1")
    if not (rule.percents or rule.vanished or rule.error or rule.checked_fraction):
        keys = _KEYS + _ACCEPTED * accepts
        raise InputError(f"{place}: changes nothing; give one of {', '.join(keys)}")
    if accepts and not rule.reason:
        raise InputError(f"{place}: needs a 'reason'")
    return rule


def read_rules(path: Path) -> Rules:
    data = parse_toml(read_text(path, "a TOML file of thresholds", SMALL_FILE_BYTES), path)
    _fields(data, str(path), ("threshold", "accept", "noise", "counts"))

    def rules(name: str) -> list[Rule]:
        tables = data.get(name, [])
        if not isinstance(tables, list):
            raise InputError(f"{path}: write '{name}' as [[{name}]]")
        return [
            _rule(table, f"{path}: [[{name}]] {number}", name == "accept")
            for number, table in enumerate(tables, start=1)
        ]

    noise = _fields(data.get("noise", {}), f"{path}: [noise]", _KEYS[: len(METRICS)])
    counts = _fields(data.get("counts", {}), f"{path}: [counts]", ("other_toolchain",))
    other = counts.optional_text("other_toolchain")
    if other not in ("", "undecided", "skip"):
        raise InputError(f'{counts.place}: other_toolchain must be "undecided" or "skip"')
    return Rules(rules("threshold"), rules("accept"), _percents(noise), other == "skip")
