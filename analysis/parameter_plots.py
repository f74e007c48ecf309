"""A plot for each swept parameter."""

from analysis.figures import Plot, colour, finish, marker, new_axes
from analysis.folder import Folder, varied_names
from analysis.records import Record, Timing, Value, text_of

MAX_SERIES = 8
MAX_TICKS = 12

_Series = list[tuple[Value, Timing]]


def _is_fixed_by(other: str, names: list[str], records: list[Record]) -> bool:
    pairs = {(r.settings(names), r.params[other]) for r in records if other in r.params}
    return len(pairs) == len({settings for settings, _ in pairs})


def _series(name: str, records: list[Record]) -> dict[str, _Series]:
    """Split the records so that only `name`, and what follows from it, changes along a line."""
    others = [o for o in varied_names(records) if not _is_fixed_by(o, [name], records)]
    # A fitted support follows from `name` in one series, and is constant in another.
    for other in [o for o in others if not any(isinstance(r.params.get(o), str) for r in records)]:
        rest = [o for o in others if o != other]
        if _is_fixed_by(other, [name, *rest], records) and not _is_fixed_by(other, rest, records):
            others = rest
    series: dict[str, _Series] = {}
    for record in records:
        if record.timing is not None:
            label = f"{record.variant} {record.settings(others)}"
            series.setdefault(label, []).append((record.params[name], record.timing))
    return series


def _plot(name: str, series: dict[str, _Series], part: str) -> Plot:
    values = list(dict.fromkeys(value for line in series.values() for value, _ in line))
    numbers = [float(v) for v in values if not isinstance(v, bool | str)]
    is_numeric = len(numbers) == len(values)
    place = dict(zip(values, numbers if is_numeric else range(len(values)), strict=True))
    axes = new_axes(name, "Million items a second (median, range)")
    for index, (label, line) in enumerate(series.items()):
        line.sort(key=lambda pair: place[pair[0]])
        xs = [place[value] for value, _ in line]
        axes.plot(
            xs,
            [t.items / t.median_s / 1e6 for _, t in line],
            marker=marker(index),
            color=colour(index),
            linestyle="-" if is_numeric else ":",
            label=label,
        )
        slowest = [t.items / max(t.seconds) / 1e6 for _, t in line]
        fastest = [t.items / min(t.seconds) / 1e6 for _, t in line]
        axes.vlines(xs, slowest, fastest, color=colour(index), linewidth=1)
    if is_numeric and min(numbers) > 0 and max(numbers) >= 8 * min(numbers):
        axes.set_xscale("log")
        axes.minorticks_off()
    ticks = sorted(values, key=lambda value: place[value])[:: 1 + (len(values) - 1) // MAX_TICKS]
    axes.set_xticks([place[value] for value in ticks], [text_of(value) for value in ticks])
    axes.set_ylim(bottom=0)
    return finish(axes, f"{name} {part}", f"Speed against {name} {part}".strip())


def parameter_plots(folder: Folder) -> list[Plot]:
    plots = []
    for name in folder.varied():
        lines = list(_series(name, [r for r in folder.records if name in r.params]).items())
        parts = [dict(lines[i : i + MAX_SERIES]) for i in range(0, len(lines), MAX_SERIES)]
        for number, part in enumerate(parts, start=1):
            plots.append(_plot(name, part, f"({number} of {len(parts)})" if len(parts) > 1 else ""))
    return plots
