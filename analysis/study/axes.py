"""What a sweep varies, and its points as lines along each of those axes."""

from dataclasses import dataclass
from typing import Any

from analysis.folder import varied_names
from analysis.records import Record, Value, grouped
from analysis.study.collection import Point, Sweep
from analysis.units import counted

_Key = tuple[Value | None, ...]


def _key(record: Record, names: list[str]) -> _Key:
    return tuple(record.params.get(name) for name in names)


@dataclass(frozen=True, eq=False)
class Axis:
    """A parameter, or several that advance together. The first has the most values."""

    names: list[str]
    places: dict[_Key, float]  # A number's own value, or else the order of arrival.
    is_numeric: bool
    lines: dict[str, list[Point]]  # By variant and other settings. Each has two points or more.

    @property
    def name(self) -> str:
        return self.names[0] if self.is_numeric else ", ".join(self.names)

    @property
    def is_curve(self) -> bool:
        return self.is_numeric and len(self.places) > 2

    @property
    def is_size(self) -> bool:
        """Say whether it changes the problem or the threads, rather than how the work is done."""
        if self.names[0] == "precision" or "ranks" in self.names:
            return False
        return "threads" in self.names or any(
            len({point.record.input_checksum for point in line}) > 1 for line in self.lines.values()
        )

    def place(self, point: Point) -> float:
        return self.places[_key(point.record, self.names)]

    def setting(self, point: Point, against: Point) -> str:
        """Write what sets one point of a line apart from another."""
        mine, theirs = point.record, against.record
        return mine.settings([n for n in self.names if mine.params.get(n) != theirs.params.get(n)])


def _tables(value: Any) -> list[dict[str, Any]]:
    return [t for t in (value if isinstance(value, list) else [value]) if isinstance(t, dict)]


def _follows(name: str, others: list[str], records: list[Record]) -> bool:
    groups = grouped(records, lambda record: (record.variant, _key(record, others)))
    return all(len({record.params.get(name) for record in same}) == 1 for same in groups.values())


def _dimensions(sweep: Sweep) -> list[list[str]]:
    """Group the varied parameters as the sweep links them. One that follows from others, as the
    inputs may decide, is left out."""
    records = [point.record for point in sweep.points]
    varied = varied_names(records)
    linked = [[n for n in t if n in varied] for t in _tables(sweep.folder.sweep.get("linked"))]
    declared = {
        name
        for table in _tables(sweep.folder.sweep.get("params"))
        for name, values in table.items()
        if isinstance(values, list)
    }
    dimensions = [names for names in linked if names]
    for name in sorted(varied, key=lambda name: name not in declared):
        taken = [n for names in dimensions for n in names]
        if name not in taken and (name in declared or not _follows(name, taken, records)):
            dimensions.append([name])
    return dimensions


def _axis(names: list[str], others: list[str], points: list[Point]) -> Axis:
    points = [point for point in points if any(name in point.record.params for name in names)]
    names = sorted(names, key=lambda name: -len({p.record.params.get(name) for p in points}))
    keys = list(dict.fromkeys(_key(point.record, names) for point in points))
    numbers = [
        float(k[0]) for k in keys if isinstance(k[0], int | float) and type(k[0]) is not bool
    ]
    is_numeric = len(set(numbers)) == len(keys)
    places = dict(zip(keys, numbers if is_numeric else map(float, range(len(keys))), strict=True))
    lines = grouped(points, lambda point: point.name(others))
    for line in lines.values():
        line.sort(key=lambda point: places[_key(point.record, names)])
    kept = {
        text: line
        for text, line in lines.items()
        if _key(line[0].record, names) != _key(line[-1].record, names)
    }
    return Axis(names, places, is_numeric, kept)


def axes_of(sweep: Sweep) -> list[Axis]:
    """Put the axis with the most values first."""
    dimensions = _dimensions(sweep)
    axes = [
        _axis(names, [n for other in dimensions if other is not names for n in other], sweep.points)
        for names in dimensions
    ]
    return sorted((axis for axis in axes if axis.lines), key=lambda axis: -len(axis.places))


def contests_of(sweep: Sweep) -> dict[str, dict[str, Point]]:
    """Group the points that did one job with the same resources. Give the groups by their shared
    settings, and each member by its variant and own settings."""
    records = [point.record for point in sweep.points]
    names = [name for names in _dimensions(sweep) for name in names]
    has_ranks = any("ranks" in record.params for record in records)
    shared = [
        name
        for name in names
        if all(name in record.params for record in records)
        and not (has_ranks and name in ("threads", "ranks"))
    ]
    own = [name for name in names if name not in shared]

    def job(point: Point) -> str:
        team = f"{counted(point.record.threads, 'thread')} in all" * has_ranks
        return " and ".join(filter(None, (point.record.settings(shared), team)))

    return {
        settings: {point.name(own): point for point in points}
        for settings, points in grouped(sweep.points, job).items()
    }
