"""How many nodes like a run's keep up with a telescope, and their power."""

import math
from dataclasses import dataclass, replace

from analysis.explain.assumptions import Assumptions
from analysis.explain.quantity import Quantity, first_known, missing, modelled
from analysis.explain.run import Run
from analysis.explain.shares import GRIDDERS, power_limit_of, power_of

DAY_S = 86_400


@dataclass(frozen=True)
class Sizing:
    demand: Quantity  # The kernel's items that the telescope gives each second.
    node_rate: Quantity  # A node is the threads or the GPU of this run.
    nodes: Quantity
    power: Quantity
    energy_per_day: Quantity


def _demand(run: Run, assumed: Assumptions) -> Quantity:
    kernel = run.record.kernel
    samples = assumed.baselines * assumed.channels / assumed.dump_s * assumed.passes
    streams = assumed.stations * min(2, assumed.polarisations)
    if kernel in (*GRIDDERS, "imaging"):
        return modelled(samples * assumed.polarisations, "items/s")
    if kernel == "psv":
        repeats = 1 if run.record.params.get("stokes") == "full" else assumed.polarisations
        return modelled(samples * assumed.sources * repeats, "items/s")
    if kernel == "fft":
        return modelled(assumed.grid_side**2 * assumed.images_per_s, "items/s")
    if kernel == "xengine" and (own := run.parameter("streams")):
        # A sample costs more with every stream that it is multiplied by.
        rate = streams * assumed.bandwidth_hz * (streams + 1) / (own + 1)
        return modelled(rate, "items/s", f"as samples of {own:g} streams that need as many flops")
    if kernel == "correlator" and run.parameter("stations") == streams:
        return modelled(2 * streams * assumed.bandwidth_hz, "items/s")
    if kernel == "correlator":
        return missing("items/s", f"the telescope has {streams:g} streams; run as many `stations`")
    return missing("items/s", f"a telescope's demand for {kernel} is not known")


def sizing_of(run: Run, assumed: Assumptions) -> Sizing:
    # Every snapshot has new coordinates, so a gridder has to prepare for each.
    prepares = run.record.kernel in ("gridding", "degridding")
    seconds = run.timing.total_s - (0 if prepares else run.timing.prepare_s)
    rate = Quantity(run.timing.items, "", reason="with preparation" if prepares else "").over(
        Quantity(seconds, "s"), "items/s"
    )
    demand = _demand(run, assumed)
    nodes = demand.over(rate, "nodes")
    if nodes.value is None or not math.isfinite(nodes.value):
        unknown = missing("W", nodes.reason or "the rate is too low")
        return Sizing(demand, rate, unknown.times(1, "nodes"), unknown, unknown.times(1, "J"))
    count = max(1, math.ceil(nodes.value * (1 - 1e-12)))
    limit = power_limit_of(run, assumed)
    each = first_known(power_of(run), replace(limit, reason="at the limit of each node's power"))
    if assumed.node_watts is not None:
        each = limit
    elif each.value is None:
        each = missing("W", "no power is known; state it with --assume node_watts=VALUE")
    power = replace(each.times(count, "W"), origin="modelled")
    return Sizing(demand, rate, modelled(count, "nodes"), power, power.times(DAY_S, "J"))
