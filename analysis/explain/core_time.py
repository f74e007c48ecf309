"""Divides the time that the model of the core gives each hot loop."""

from dataclasses import dataclass

from analysis.explain.point import TimedPoint
from analysis.fields import Fields

# With less arithmetic among its instructions, wider vectors would not speed a loop up.
_LEAST_ARITHMETIC = 0.12
_FULL_WIDTH = 0.75
_SCALAR_BYTES = 8


@dataclass(frozen=True)
class LoopTime:
    """Shares of all threads' time. Those after `sampled` are what explains it."""

    place: str  # Empty for all the cooler loops together.
    function: str
    sampled: float
    useful: float
    narrow: float
    padding: float
    other: float
    branches: float
    waiting: float
    facts: dict[str, float]


def is_scalar(facts: dict[str, float]) -> bool:
    return facts["arithmetic_bytes"] <= 1.25 * _SCALAR_BYTES


def _arithmetic(point: TimedPoint, loop: Fields) -> tuple[float, float, float]:
    """Give the operations, the instructions that do them, and the bytes that those work on."""
    real = loop.number("flops"), loop.number("arithmetic"), loop.number("arithmetic_bytes")
    if point.record.precision != "i8":
        return real
    return (
        real[0] + 2 * loop.number("integer_products"),
        real[1] + loop.number("integer_multiplies"),
        real[2] + loop.number("integer_multiply_bytes"),
    )


def _vector_bytes(point: TimedPoint) -> float:
    return point.vector_bytes or point.budget_setup.number("vector_bytes")


def _seconds_for_an_operation(point: TimedPoint) -> float:
    """Take the probes beside the passes, which met the same clock and the same neighbours."""
    setup, width = point.budget_setup, _vector_bytes(point)
    wide_s = setup.number("fma_seconds") * width / setup.number("vector_bytes")
    each_s = max(wide_s, setup.number("narrow_fma_seconds"))
    if point.record.precision != "i8":
        return each_s / (2 * width / (4 if point.record.precision == "f32" else 8))
    ceiling = point.own_fma_ceiling().value
    return point.record.threads_used / ceiling if ceiling else each_s / (2 * width)


def _facts(loop: Fields, arithmetic: tuple[float, float, float], width: float) -> dict[str, float]:
    instructions = loop.number("instructions") or 1
    return {name: loop.number(name) / instructions for name in ("loads", "stores", "shuffles")} | {
        "instructions": instructions,
        "arithmetic": arithmetic[1] / instructions,
        "arithmetic_bytes": arithmetic[2] / arithmetic[1] if arithmetic[1] else width,
        "vector_bytes": width,
        "mispredictions": loop.number("mispredictions"),
    }


def loop_times(point: TimedPoint, total_s: float) -> tuple[LoopTime, ...]:
    rows, waits = point.table("budget_loops").rows, point.table("budget_waits").rows
    width, each_s = _vector_bytes(point), _seconds_for_an_operation(point)
    cycle_s = point.budget_setup.number("cycle_seconds")
    traced = sum(_arithmetic(point, row)[0] for row in rows)
    counted = point.timing.executed_flops
    useful_part = min(1, counted / traced) if counted is not None and traced else 1
    loops = []
    for index, row in enumerate(rows):
        arithmetic = _arithmetic(point, row)
        facts, core_s = _facts(row, arithmetic, width), row.number("core_seconds")
        facts["instructions_a_cycle"] = facts["instructions"] * cycle_s / core_s if core_s else 0
        at_peak_s = arithmetic[0] * each_s
        useful_s = min(core_s, useful_part * at_peak_s)
        filled = facts["arithmetic_bytes"] / width
        is_narrow = filled < _FULL_WIDTH and facts["arithmetic"] >= _LEAST_ARITHMETIC
        # Full vectors would spare the loads, the stores and the counting too.
        narrow_s = min(core_s * (1 - filled), core_s - useful_s) if is_narrow else 0
        padding_s = min(at_peak_s * (1 - useful_part), core_s - useful_s - narrow_s)
        seconds = (
            row.number("sampled_seconds"),
            useful_s,
            narrow_s,
            padding_s,
            core_s - useful_s - narrow_s - padding_s,
            max(0, row.optional_signed("branch_seconds") or 0),
            sum(wait.number("seconds") for wait in waits if wait.number("loop") == index),
        )
        function = row.optional_text("function")
        sampled, useful, narrow, padding, other, branches, waiting = (s / total_s for s in seconds)
        place = row.optional_text("line") or function
        loops.append(
            LoopTime(
                place, function, sampled, useful, narrow, padding, other, branches, waiting, facts
            )
        )
    return tuple(loops)
