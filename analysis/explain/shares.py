"""Q1: shares of the machine's maxima, and the parametric model's counts beside the real ones."""

from dataclasses import dataclass

from analysis.explain import parametric
from analysis.explain.assumptions import Assumptions
from analysis.explain.levels import AT_LEAST, Level, why_no_traffic
from analysis.explain.quantity import Quantity, first_known, measured, missing, modelled
from analysis.explain.run import Run
from analysis.machine import highest

GRIDDERS = ("gridding", "degridding", "streaming")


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


def _theoretical_flops(run: Run) -> Quantity:
    peak = highest(run.machine.theoretical, run.record.threads).get(run.record.precision)
    if peak is None or run.is_on_gpu:
        return missing("flop/s", "this processor's theoretical peak is not known")
    return modelled(peak, "flop/s")


def _ceiling_flops(run: Run) -> Quantity:
    return measured(run.timing.ceiling, "flop/s", "the record has no ceiling")


def power_of(run: Run) -> Quantity:
    return run.counter("gpu_power" if run.is_on_gpu else "power", "W")


def power_limit_of(run: Run, assumed: Assumptions) -> Quantity:
    stated = _stated(assumed.node_watts, "W", "node_watts")
    if run.is_on_gpu:
        return stated
    return first_known(stated, run.any_counter(["stated_tdp", "package_power_limit"], "W", ""))


def _storage_shares(run: Run, assumed: Assumptions) -> list[Share]:
    """A kernel that times its reading and writing is judged by those phases alone."""
    theory = _stated(assumed.storage_bytes_per_s, "B/s", "storage_bytes_per_s")
    shares = []
    for verb, moved in (("read", "storage_read_bytes"), ("write", "storage_written_bytes")):
        seconds = first_known(run.counter(f"{verb}_seconds", "s"), run.seconds)
        own = run.counter(f"{verb}_phase_bytes", "B")
        size = own if own.value is not None else run.counter(moved, "B")
        ceiling = run.ceiling(f"disk_{verb}", "B/s")
        if own.value is not None and verb == "read":
            ceiling = run.counter("data_read_bandwidth", "B/s")
        shares.append(_share(f"storage {verb}", size.over(seconds, "B/s"), ceiling, theory))
    return shares


def _energy_share(run: Run, assumed: Assumptions) -> Share:
    # A limit covers the packages, and not the memory.
    is_whole = run.is_on_gpu or assumed.node_watts is not None
    packages = run.counter("package_energy", "J").over(run.counter("counted_seconds", "s"), "W")
    return _share(
        "power",
        power_of(run) if is_whole else first_known(packages, power_of(run)),
        missing("W", "the highest power is not measured"),
        power_limit_of(run, assumed),
    )


def shares_of(run: Run, memory: Level, assumed: Assumptions) -> tuple[Share, ...]:
    rate = run.executed_flops.over(run.seconds, "flop/s")
    memory_peak = first_known(
        _stated(assumed.memory_bytes_per_s, "B/s", "memory_bytes_per_s"),
        *([] if run.is_on_gpu else [run.ceiling("theoretical_memory_bandwidth", "B/s")]),
    )
    reuse = memory.intensity
    if memory.traffic.reason == AT_LEAST:
        reuse = missing("flop/B", why_no_traffic(run))
    elif memory.traffic.value == 0:
        reuse = missing("flop/B", "everything stays in the caches from one pass to the next")
    return (
        _share("flops", rate, _ceiling_flops(run), _theoretical_flops(run)),
        _share("memory bandwidth", memory.rate, memory.ceiling, memory_peak),
        *_storage_shares(run, assumed),
        _share(
            "cache reuse",
            reuse,
            missing("flop/B", "reuse has no maximum that could be measured"),
            run.executed_flops.over(run.counter("compulsory_bytes", "B"), "flop/B"),
        ),
        _energy_share(run, assumed),
    )


def _model_of(run: Run, assumed: Assumptions) -> tuple[float, float] | None:
    """Give the model's flops and its bytes of memory traffic for this record."""
    kernel, items = run.record.kernel, run.timing.items
    support, sources = run.parameter("support"), run.parameter("sources")
    if kernel == "fft" and items >= 1:
        flops = parametric.fft_flops(items)
        return flops, assumed.fft_bytes_per_flop * flops
    if kernel == "psv" and sources:
        stations = run.parameter("stations") or 0
        flops = parametric.dft_flops(
            items / sources, sources, stations if stations > 1 else assumed.stations
        )
        return flops, assumed.sizing_bytes_per_flop * flops
    if kernel not in (*GRIDDERS, "imaging") or not support or support < 1:
        return None
    flops = parametric.gridding_flops(items, support, assumed)
    if run.record.params.get("method") == "aw":
        flops += items * parametric.kernel_flops(support, assumed)
    size = assumed.gridding_bytes_per_flop * flops
    if (pixels := run.counter("pixels", "").value) and pixels >= 1:
        transform = parametric.fft_flops(pixels)
        flops += transform + parametric.weighting_flops(items)
        size += assumed.fft_bytes_per_flop * transform
    return flops, size


def counts_of(run: Run, memory: Level, assumed: Assumptions) -> tuple[Count, ...]:
    model = _model_of(run, assumed)
    unknown = f"the SDP parametric model has no formula for {run.record.kernel}"
    flops = modelled(model[0], "flop") if model else missing("flop", unknown)
    size = modelled(model[1], "B") if model else missing("B", unknown)
    peak = first_known(_theoretical_flops(run), _ceiling_flops(run))
    seconds = flops.over(peak.times(assumed.efficiency, "flop/s"), "s")
    name = f"gpu_{run.record.precision}_flops" if run.is_on_gpu else "counted_flops"
    counted = run.counter(name, "flop", "no hardware counter gave them")
    traffic = (
        missing("B", why_no_traffic(run)) if memory.traffic.reason == AT_LEAST else memory.traffic
    )
    compulsory = run.counter("compulsory_bytes", "B")
    no_time = missing("s", "a variant declares no time")
    return (
        Count(
            "flops",
            flops,
            run.executed_flops,
            counted,
            first_known(counted, run.executed_flops).over(flops),
        ),
        Count("memory traffic", size, compulsory, traffic, traffic.over(size)),
        Count("time", seconds, no_time, run.seconds, run.seconds.over(seconds)),
    )
