"""The time for a size that was not run, from the records that differ only in size."""

import math
from dataclasses import dataclass

from analysis.explain.assumptions import Assumptions
from analysis.explain.point import TimedPoint
from analysis.explain.quantity import Quantity, missing, modelled

DEFAULT_GROWTH = 10
# Closer sizes than this would give a slope that is mostly noise.
LEAST_RANGE = 1.5


@dataclass(frozen=True)
class Prediction:
    items: float
    seconds: Quantity  # The best kernel time. Its reason gives the method.
    sizes: tuple[float, ...]  # The items of the points that it rests on.


def series_of(point: TimedPoint) -> tuple[object, ...]:
    """Give what is equal in the points that differ only in size."""
    record = point.record
    sizes = record.traits.texts("size_parameters")
    kept = frozenset(pair for pair in record.params.items() if pair[0] not in sizes)
    cpu = point.machine.fields.table("hardware").optional_text("cpu")
    return cpu, record.kernel, record.variant, kept


def _fit(times: dict[float, float], exponent: float, least_s: float) -> tuple[float, float]:
    """Fit a * size + b * size**exponent by relative least squares, with a >= least_s and b >= 0."""
    xs = [size / seconds for size, seconds in times.items()]
    ys = [size**exponent / seconds for size, seconds in times.items()]
    xx, xy, yy = (
        sum(p * q for p, q in zip(one, other, strict=True))
        for one, other in ((xs, xs), (xs, ys), (ys, ys))
    )
    a = max(least_s, (sum(xs) * yy - sum(ys) * xy) / (xx * yy - xy**2))
    b = (sum(ys) - a * xy) / yy
    return (a, b) if b >= 0 else (sum(xs) / xx, 0)


def _predict(
    point: TimedPoint, times: dict[float, float], items: float, exponent: float
) -> Quantity:
    if max(times) < LEAST_RANGE * min(times):
        method = "in proportion to one size; add runs of other sizes to allow for overheads"
        return modelled(times[max(times)] * items / max(times), "s", method)
    ceiling = point.own_fma_ceiling().value
    flops = point.timing.executed_flops or 0
    least_s = flops / ceiling / max(1, point.timing.items) if ceiling else 0
    a, b = _fit(times, exponent, least_s)
    misfit = max(abs((a * size + b * size**exponent) / s - 1) for size, s in times.items())
    method = f"{a:.3g} s x items + {b:.3g} s x items^{exponent:g}, from {len(times)} sizes"
    if len(times) > 2:
        method += f", which it misses by up to {100 * misfit:.0f} %"
    return modelled(a * items + b * items**exponent, "s", method)


def prediction_for(
    point: TimedPoint, series: list[TimedPoint], assumed: Assumptions, items: float | None
) -> Prediction:
    # Noise only adds time, and a fit would magnify it.
    times: dict[float, float] = {}
    for timing in (member.timing for member in series if member.timing.items >= 1):
        times[timing.items] = min(times.get(timing.items, math.inf), *timing.seconds)
    is_snapshot = point.record.traits.flag("is_snapshot")
    if items is None:
        items = assumed.visibilities if is_snapshot else DEFAULT_GROWTH * max(times, default=1)
    if not times:
        return Prediction(items, missing("s", "the record has no items"), ())
    exponent = assumed.coverage_exponent if is_snapshot else 0
    return Prediction(items, _predict(point, times, items, exponent), tuple(sorted(times)))
