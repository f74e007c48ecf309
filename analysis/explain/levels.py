"""The traffic that each level of the memory hierarchy serves, and the roof that it sets."""

from dataclasses import dataclass, replace

from analysis.explain.point import NEEDS_TRAFFIC, TimedPoint
from analysis.explain.quantity import FACTOR, Quantity, first_known, measured, missing, modelled

_SIMULATED_VECTOR_BYTES = 32
AT_LEAST = "at least: only the compulsory traffic is known"
_DEMAND_MISSES = "at least: the misses of loads, without prefetches and write-backs"


@dataclass(frozen=True)
class Level:
    """One point and one roof of the hierarchical roofline."""

    name: str
    traffic: Quantity  # Between this level and the one nearer the core.
    over_compulsory: Quantity
    rate: Quantity
    ceiling: Quantity
    share: Quantity
    intensity: Quantity  # Executed flops for each byte of `traffic`.
    roof: Quantity  # The flop/s that `ceiling` allows at that intensity.

    @property
    def is_lower_bound(self) -> bool:
        return self.traffic.reason in (AT_LEAST, _DEMAND_MISSES)

    @property
    def is_counted(self) -> bool:
        return self.traffic.value is not None and not self.is_lower_bound

    @property
    def is_spared(self) -> bool:
        """Say whether most data stay in the caches before it from one pass to the next."""
        return self.over_compulsory.value is not None and self.over_compulsory.value < 0.5


def why_no_traffic(point: TimedPoint) -> str:
    """Name the remedy that works on any machine, or say why it has failed."""
    if point.record.device:
        return "not counted; run with --nsight"
    return point.counter("loads", "", NEEDS_TRAFFIC).reason or NEEDS_TRAFFIC


def _level(point: TimedPoint, name: str, traffic: Quantity, ceiling: Quantity) -> Level:
    rate = traffic.over(point.seconds, "B/s")
    intensity = point.executed_flops.over(traffic, "flop/B")
    excess = traffic.over(point.counter("compulsory_bytes", "B"), FACTOR)
    if traffic.reason in (AT_LEAST, _DEMAND_MISSES):
        excess = missing(FACTOR, why_no_traffic(point))
    return Level(
        name=name,
        traffic=traffic,
        over_compulsory=excess,
        rate=rate,
        ceiling=ceiling,
        share=rate.over(ceiling),
        intensity=intensity,
        roof=point.executed_flops.over(traffic.over(ceiling, "s"), "flop/s"),
    )


def _ceiling(point: TimedPoint, name: str, traffic: Quantity, written: Quantity) -> Quantity:
    """Blend the read and the update ceiling, for traffic of which `written` goes outwards."""
    read, update = point.bandwidth(name, "read"), point.bandwidth(name, "update")
    if not (read and update):
        return measured(read, "B/s", f"machine.json has no ceiling for {name}")
    if not traffic.value or written.value is None or written.origin != traffic.origin:
        return Quantity(max(read, update), "B/s")
    updated = min(1, 2 * written.value / traffic.value)
    return Quantity(1 / (updated / update + (1 - updated) / read), "B/s")


def _sum(read: Quantity, written: Quantity) -> Quantity:
    if read.value is None:
        return read
    if written.value is None or written.origin != read.origin:
        return replace(read, reason="misses only, without write-backs")
    return replace(read, value=read.value + written.value)


def _first_level(point: TimedPoint) -> Level:
    """A trace has the bytes. Otherwise each access is taken to move a whole vector."""
    if loops := point.table("budget_loops").rows:
        traffic = Quantity(sum(loop.number("accessed_bytes") for loop in loops), "B")
        return _level(point, "L1", traffic, _ceiling(point, "L1", traffic, missing("B", "")))
    widest = point.widest_vector_bytes
    each = min(point.vector_bytes, _SIMULATED_VECTOR_BYTES) if point.vector_bytes else widest
    loads, stores = (point.counter(name, "B", NEEDS_TRAFFIC) for name in ("loads", "stores"))
    traffic = _sum(loads, stores).times(each, "B")
    if traffic.value is not None:
        traffic = replace(traffic, reason=f"each load and store is taken as {each} bytes")
    ceiling = _ceiling(point, "L1", traffic, stores.times(each, "B"))
    filled = min(1, (point.vector_bytes or widest) / widest)
    return _level(point, "L1", traffic, ceiling.times(filled, "B/s"))


def _outer_level(point: TimedPoint, name: str, inner: str, whole: str, inner_bytes: float) -> Level:
    """`inner` names the cache whose misses come here, and `whole` a counter of all the traffic."""
    written = point.counter(f"{inner}_writeback_bytes", "B")
    misses = _sum(point.counter(f"{inner}_miss_bytes", "B"), written)
    if inner != "l1" and misses.value is not None and misses.reason and misses.origin == "measured":
        misses = replace(misses, reason=_DEMAND_MISSES)
    traffic = first_known(missing("B", why_no_traffic(point)), point.counter(whole, "B"), misses)
    compulsory = point.timing.compulsory_bytes or 0
    is_open = traffic.value is None or traffic.reason == _DEMAND_MISSES
    # It counts outputs twice, so the caches would have to hold at least half of it.
    if is_open and compulsory > max(4 * inner_bytes, inner_bytes + (traffic.value or 0)):
        traffic = modelled(compulsory - inner_bytes, "B", AT_LEAST)
    return _level(point, name, traffic, _ceiling(point, name, traffic, written))


def _gpu_levels(point: TimedPoint) -> tuple[Level, ...]:
    def counted(name: str) -> Quantity:
        return point.counter(f"gpu_{name}_bytes", "B", why_no_traffic(point))

    memory = counted("memory")
    if memory.value is None and point.timing.compulsory_bytes:
        memory = modelled(point.timing.compulsory_bytes, "B", AT_LEAST)
    device = point.machine.devices.get(point.record.device)
    rate = device.bandwidth.get("device memory") if device else None
    unknown = missing("B/s", "a GPU's caches have no measured ceiling")
    return (
        _level(point, "L1", counted("l1"), unknown),
        _level(point, "L2", counted("l2"), unknown),
        _level(point, "memory", memory, measured(rate, "B/s", "the GPU's was not measured")),
    )


def levels_of(point: TimedPoint) -> tuple[Level, ...]:
    """Give L1, L2, the last level if there is a third, and memory."""
    if point.record.device:
        return _gpu_levels(point)
    names, sizes = list(point.cache_bytes()), list(point.cache_bytes().values())
    levels = [
        _first_level(point),
        _outer_level(point, "L2", "l1", "l2_traffic_bytes", sum(sizes[:1])),
    ]
    if len(names) > 2:
        levels.append(_outer_level(point, names[-1], "l2", "llc_traffic_bytes", sum(sizes[:-1])))
    return (*levels, _outer_level(point, "memory", "llc", "memory_traffic_bytes", sum(sizes)))
