"""Rooflines: one for each precision and each thread count or GPU, which set the ceilings."""

from dataclasses import dataclass

from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, NullFormatter

from analysis.figures import Plot, colour, finish, marker, new_axes
from analysis.folder import Folder, varied_names
from analysis.machine import highest
from analysis.records import Record

MAX_LABELS = 12
ON_GPU = 0  # In place of a thread count.


@dataclass(frozen=True)
class _Point:
    record: Record
    intensity: float
    gflops: float
    ceiling_gflops: float


def _points(folder: Folder) -> dict[tuple[str, int], list[_Point]]:
    panels: dict[tuple[str, int], list[_Point]] = {}
    for record in folder.records:
        t = record.timing
        if t and t.compulsory_bytes and t.ceiling and t.executed_flops:
            point = _Point(
                record,
                t.executed_flops / t.compulsory_bytes,
                t.flops_per_second / 1e9,
                t.ceiling / 1e9,
            )
            gpu = folder.machine.gpu
            threads = ON_GPU if gpu and gpu.name == record.isa_used else record.threads
            panels.setdefault((record.precision, threads), []).append(point)
    return panels


def _draw_roofs(axes: Axes, folder: Folder, points: list[_Point], threads: int) -> None:
    first = points[0]
    roof = first.ceiling_gflops
    gpu = folder.machine.gpu if threads == ON_GPU else None
    bandwidths = gpu.bandwidth if gpu else highest(folder.machine.bandwidth, threads)
    ridges = [roof * 1e9 / rate for rate in bandwidths.values()]
    left = min(ridges + [point.intensity for point in points]) / 5
    right = max(ridges + [point.intensity for point in points]) * 3
    bottom = min(roof / 30, *(point.gflops / 2 for point in points))
    axes.set(xscale="log", yscale="log", xlim=(left, right), ylim=(bottom, roof * 2.2))
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
        axis.set_minor_formatter(NullFormatter())

    for (level, rate), ridge in zip(bandwidths.items(), ridges, strict=True):
        axes.plot([left, ridge], [left * rate / 1e9, roof], color="0.55", linewidth=1)
        # Each label sits at another height, because the lines can be close together.
        height = roof / 2.2 ** (0.8 + 0.7 * list(bandwidths).index(level))
        height = max(height, 1.3 * left * rate / 1e9)
        axes.annotate(
            f"{level} {rate / 1e9:.0f} GB/s",
            (height * 1e9 / rate, height),
            fontsize=7.5,
            color="0.25",
            va="center",
            bbox={"facecolor": "white", "edgecolor": "none", "alpha": 0.8, "pad": 1},
        )
    axes.plot([min(ridges, default=left), right], [roof, roof], color="0.1", linewidth=1.5)
    text = f"FMA ceiling {roof:.3g} Gflop/s"
    peak = highest(folder.machine.theoretical, threads).get(first.record.precision)
    if peak:
        axes.axhline(peak / 1e9, color="0.55", linewidth=1, linestyle=":")
        text += f"; theoretical {peak / 1e9:.3g} (dotted)"
    axes.annotate(text, (right, roof * 1.3), ha="right", fontsize=8)


def _draw_points(axes: Axes, points: list[_Point], variants: list[str]) -> None:
    names = varied_names([point.record for point in points]) if len(points) <= MAX_LABELS else []
    series: dict[tuple[str, str], list[_Point]] = {}
    for point in points:
        series.setdefault((point.record.variant, point.record.settings(names)), []).append(point)
    for index, ((variant, settings), members) in enumerate(series.items()):
        axes.plot(
            [point.intensity for point in members],
            [point.gflops for point in members],
            marker(index),
            color=colour(variants.index(variant)),
            markeredgecolor="white",
            markersize=7,
            label=f"{variant} {settings}",
        )


def rooflines(folder: Folder) -> list[Plot]:
    variants = sorted({record.variant for record in folder.records})
    plots = []
    for (precision, threads), points in _points(folder).items():
        axes = new_axes(
            "Executed flops per compulsory byte (modelled)", "Executed Gflop/s (median)"
        )
        _draw_roofs(axes, folder, points, threads)
        _draw_points(axes, points, variants)
        caption = f"Roofline in {precision} on {threads} thread{'s' if threads > 1 else ''}"
        if threads == ON_GPU:
            caption = f"Roofline in {precision} on the {points[0].record.isa_used}"
        plots.append(finish(axes, f"roofline-{precision}-{threads or 'gpu'}", caption))
    return plots
