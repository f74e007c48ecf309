"""Q1: shares of the machine's maxima, and the parametric model's counts beside the real ones."""

from dataclasses import dataclass

from analysis.explain import parametric
from analysis.explain.assumptions import Assumptions
from analysis.explain.levels import Level, why_no_traffic
from analysis.explain.point import TimedPoint
from analysis.explain.quantity import Quantity, first_known, measured, missing, modelled
from analysis.machine import highest


@dataclass(frozen=True)
class Share:
    name: str
    achieved: Quantity
    measured_maximum: Quantity
    of_measured: Quantity
    theoretical_maximum: Quantity
    of_theoretical: Quantity


@dataclass(frozen=True)
class Count:
    name: str
    modelled: Quantity  # By the SDP parametric model.
    declared: Quantity  # By the kernel and the variant: executed flops, and compulsory bytes.
    counted: Quantity
    of_model: Quantity  # The counted, or else the declared, over the modelled.


def _share(name: str, achieved: Quantity, best: Quantity, theory: Quantity) -> Share:
    return Share(name, achieved, best, achieved.over(best), theory, achieved.over(theory))


def _stated(value: float | None, unit: str, name: str) -> Quantity:
    if value is None:
        return missing(unit, f"not known; state it with --assume {name}=VALUE")
    return modelled(value, unit)


def _theoretical_flops(point: TimedPoint) -> Quantity:
    peak = highest(point.machine.theoretical, point.record.threads).get(point.record.precision)
    if peak is None or point.record.device:
        return missing("flop/s", "this processor's theoretical peak is not known")
    return modelled(peak, "flop/s")


def _ceiling_flops(point: TimedPoint) -> Quantity:
    return measured(point.timing.ceiling, "flop/s", "the record has no ceiling")


def power_of(point: TimedPoint) -> Quantity:
    return point.counter("gpu_power" if point.record.device else "power", "W")


def power_limit_of(point: TimedPoint, assumed: Assumptions) -> Quantity:
    stated = _stated(assumed.node_watts, "W", "node_watts")
    if point.record.device:
        return stated
    limits = (point.counter(name, "W") for name in ("stated_tdp", "package_power_limit"))
    return first_known(stated, *limits)


def _storage_shares(point: TimedPoint, assumed: Assumptions) -> list[Share]:
    """A kernel that times its reading and writing is judged by those phases alone."""
    theory = _stated(assumed.storage_bytes_per_s, "B/s", "storage_bytes_per_s")
    shares = []
    for verb, moved in (("read", "storage_read_bytes"), ("write", "storage_written_bytes")):
        seconds = first_known(point.counter(f"{verb}_seconds", "s"), point.seconds)
        own = point.counter(f"{verb}_phase_bytes", "B")
        size = own if own.value is not None else point.counter(moved, "B")
        ceiling = point.ceiling(f"disk_{verb}", "B/s")
        if own.value is not None and verb == "read":
            ceiling = point.counter("data_read_bandwidth", "B/s")
        shares.append(_share(f"storage {verb}", size.over(seconds, "B/s"), ceiling, theory))
    return shares


def _energy_share(point: TimedPoint, assumed: Assumptions) -> Share:
    # A limit covers the packages, and not the memory.
    is_whole = point.record.device or assumed.node_watts is not None
    packages = point.counter("package_energy", "J").over(point.counter("counted_seconds", "s"), "W")
    return _share(
        "power",
        power_of(point) if is_whole else first_known(packages, power_of(point)),
        missing("W", "the highest power is not measured"),
        power_limit_of(point, assumed),
    )


def shares_of(point: TimedPoint, memory: Level, assumed: Assumptions) -> tuple[Share, ...]:
    rate = point.executed_flops.over(point.seconds, "flop/s")
    memory_peak = first_known(
        _stated(assumed.memory_bytes_per_s, "B/s", "memory_bytes_per_s"),
        *([] if point.record.device else [point.ceiling("theoretical_memory_bandwidth", "B/s")]),
    )
    reuse = memory.intensity
    if memory.is_lower_bound:
        reuse = missing("flop/B", why_no_traffic(point))
    elif memory.traffic.value == 0:
        reuse = missing("flop/B", "everything stays in the caches from one pass to the next")
    return (
        _share("flops", rate, _ceiling_flops(point), _theoretical_flops(point)),
        _share("memory bandwidth", memory.rate, memory.ceiling, memory_peak),
        *_storage_shares(point, assumed),
        _share(
            "cache reuse",
            reuse,
            missing("flop/B", "reuse has no maximum that could be measured"),
            point.executed_flops.over(point.counter("compulsory_bytes", "B"), "flop/B"),
        ),
        _energy_share(point, assumed),
    )


def _model_of(point: TimedPoint, assumed: Assumptions) -> tuple[float, float] | None:
    """Give the model's flops and its bytes of memory traffic for this record."""
    model, items = point.trait("model"), point.timing.items
    support, sources = point.parameter("support"), point.parameter("sources")
    if model == "fft" and items >= 1:
        flops = parametric.fft_flops(items)
        return flops, assumed.fft_bytes_per_flop * flops
    if model == "dft" and sources:
        stations = point.parameter("stations") or 0
        flops = parametric.dft_flops(
            items / sources, sources, stations if stations > 1 else assumed.stations
        )
        return flops, assumed.sizing_bytes_per_flop * flops
    if model != "gridding" or not support or support < 1:
        return None
    flops = parametric.gridding_flops(items, support, assumed)
    if point.record.params.get("method") == "aw":
        flops += items * parametric.kernel_flops(support, assumed)
    size = assumed.gridding_bytes_per_flop * flops
    if (pixels := point.counter("pixels", "").value) and pixels >= 1:
        transform = parametric.fft_flops(pixels)
        flops += transform + parametric.weighting_flops(items)
        size += assumed.fft_bytes_per_flop * transform
    return flops, size


def counts_of(point: TimedPoint, memory: Level, assumed: Assumptions) -> tuple[Count, ...]:
    model = _model_of(point, assumed)
    unknown = f"the SDP parametric model has no formula for {point.record.kernel}"
    flops = modelled(model[0], "flop") if model else missing("flop", unknown)
    size = modelled(model[1], "B") if model else missing("B", unknown)
    peak = first_known(_theoretical_flops(point), _ceiling_flops(point))
    seconds = flops.over(peak.times(assumed.efficiency, "flop/s"), "s")
    name = f"gpu_{point.record.precision}_flops" if point.record.device else "counted_flops"
    counted = point.counter(name, "flop", "no hardware counter gave them")
    traffic = missing("B", why_no_traffic(point)) if memory.is_lower_bound else memory.traffic
    compulsory = point.counter("compulsory_bytes", "B")
    of_model = first_known(counted, point.executed_flops).over(flops)
    no_time = missing("s", "a variant declares no time")
    return (
        Count("flops", flops, point.executed_flops, counted, of_model),
        Count("memory traffic", size, compulsory, traffic, traffic.over(size)),
        Count("time", seconds, no_time, point.seconds, point.seconds.over(seconds)),
    )
