"""How many nodes like a point's keep up with a telescope, and their power."""

import math
from dataclasses import dataclass, replace

from analysis.explain.assumptions import Assumptions
from analysis.explain.point import TimedPoint
from analysis.explain.quantity import Quantity, first_known, missing, modelled
from analysis.explain.shares import power_limit_of, power_of

DAY_S = 86_400


@dataclass(frozen=True)
class Sizing:
    demand: Quantity  # The kernel's items that the telescope gives each second.
    node_rate: Quantity  # A node is the threads or the GPU of this point.
    nodes: Quantity
    power: Quantity
    energy_per_day: Quantity


def _demand(point: TimedPoint, assumed: Assumptions) -> Quantity:
    demand = point.trait("demand")
    samples = assumed.baselines * assumed.channels / assumed.dump_s * assumed.passes
    streams = assumed.stations * min(2, assumed.polarisations)
    if demand == "visibilities":
        return modelled(samples * assumed.polarisations, "items/s")
    if demand == "source_terms":
        repeats = 1 if point.record.params.get("stokes") == "full" else assumed.polarisations
        return modelled(samples * assumed.sources * repeats, "items/s")
    if demand == "pixels":
        return modelled(assumed.grid_side**2 * assumed.images_per_s, "items/s")
    if demand == "channel_samples" and (own := point.parameter("streams")):
        # A sample costs more with every stream that it is multiplied by.
        rate = streams * assumed.bandwidth_hz * (streams + 1) / (own + 1)
        return modelled(rate, "items/s", f"as samples of {own:g} streams that need as many flops")
    if demand == "voltage_samples" and point.parameter("stations") == streams:
        return modelled(2 * streams * assumed.bandwidth_hz, "items/s")
    if demand == "voltage_samples":
        return missing("items/s", f"the telescope has {streams:g} streams; run as many `stations`")
    return missing("items/s", f"a telescope's demand for {point.record.kernel} is not known")


def sizing_of(point: TimedPoint, assumed: Assumptions) -> Sizing:
    prepares = point.record.traits.flag("prepares_every_batch")
    seconds = point.timing.total_s if prepares else point.timing.pass_s
    rate = Quantity(point.timing.items, "", reason="with preparation" if prepares else "").over(
        Quantity(seconds, "s"), "items/s"
    )
    demand = _demand(point, assumed)
    nodes = demand.over(rate, "nodes")
    if nodes.value is None or not math.isfinite(nodes.value):
        unknown = missing("W", nodes.reason or "the rate is too low")
        return Sizing(demand, rate, unknown.times(1, "nodes"), unknown, unknown.times(1, "J"))
    count = max(1, math.ceil(nodes.value * (1 - 1e-12)))
    limit = power_limit_of(point, assumed)
    each = first_known(power_of(point), replace(limit, reason="at the limit of each node's power"))
    if assumed.node_watts is not None:
        each = limit
    elif each.value is None:
        each = missing("W", "no power is known; state it with --assume node_watts=VALUE")
    power = replace(each.times(count, "W"), origin="modelled")
    return Sizing(demand, rate, modelled(count, "nodes"), power, power.times(DAY_S, "J"))
