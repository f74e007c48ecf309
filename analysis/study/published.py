"""Sets the figures of published.toml beside the nearest points of the study."""

from collections.abc import Callable
from pathlib import Path

from analysis.fields import Fields, InputError
from analysis.files import read_toml
from analysis.folder import varied_names
from analysis.records import Value
from analysis.study.collection import Chapter, Point, by_speed, typical
from analysis.study.document import Block, Table
from analysis.units import digits, percent, with_prefix

FILE = Path(__file__).with_name("published.toml")


def _traffic(point: Point) -> str | None:
    counter = point.record.fields.table("counters").table("memory_traffic_bytes")
    traffic, flops = counter.optional_number("value"), point.record.fields.optional_number("flops")
    if traffic is None or not flops:
        return None
    return f"{digits(traffic / flops)} B a flop, {counter.optional_text('origin')}"


_QUANTITIES: dict[str, Callable[[Point], str | None]] = {
    "share_of_ceiling": lambda p: percent(s) if (s := p.timing.share_of_ceiling) else None,
    "flops_per_second": lambda p: with_prefix(p.timing.flops_per_second, "flop/s"),
    "executed_flops": lambda p: with_prefix(p.timing.executed_flops, "flop"),
    "executed_flops_per_item": lambda p: (
        digits(flops / (p.timing.items or 1)) if (flops := p.timing.executed_flops) else None
    ),
    "seconds_per_item": lambda p: with_prefix(1 / p.speed, "s"),
    "traffic_per_flop": _traffic,
}


def _matches(point: Point, conditions: dict[str, Value]) -> bool:
    facts = {"variant": point.variant, "gpu": point.is_on_gpu, "parallel": point.record.threads > 1}
    known = point.record.params | facts
    return all(known.get(name) == value for name, value in conditions.items())


def _result(chapter: Chapter, figure: Fields) -> tuple[str, Point] | None:
    """Prefer the main inputs, then exact variants, then speed."""
    quantity, points = figure.text("quantity"), by_speed(typical(chapter.points))
    if quantity != "speed_up" and quantity not in _QUANTITIES:
        raise InputError(f"{figure.place}: unknown quantity '{quantity}'")
    where, against = (figure.table(name).scalars() for name in ("where", "against"))
    baselines = {p.record.problem: p for p in points[::-1] if _matches(p, against)}
    main = chapter.best.record.input_checksum
    candidates = [point for point in points if _matches(point, where)]
    for point in sorted(
        candidates, key=lambda p: (p.record.input_checksum != main, p.is_approximate)
    ):
        if quantity != "speed_up":
            if text := _QUANTITIES[quantity](point):
                return text, point
        elif (other := baselines.get(point.record.problem, point)) is not point:
            return f"{point.over(other)} over {other.variant} in {other.resources}", point
    return None


def _here(chapter: Chapter, figure: Fields) -> str:
    if (result := _result(chapter, figure)) is None:
        return "Not measured."
    text, point = result
    names = varied_names([p.record for p in chapter.points if p.folder is point.folder])
    settings = point.record.settings([n for n in names if n not in ("threads", "precision")])
    source = f"sweep {point.folder.name} {settings}".strip()
    caveat = figure.optional_text("caveat")
    return f"{text}: {point.variant} in {point.resources} ({source}). {caveat}".strip()


def read_published() -> list[Fields]:
    return Fields(read_toml(FILE), str(FILE)).tables("figure")


def published(chapter: Chapter, figures: list[Fields]) -> list[Block]:
    rows = [
        [
            figure.text("what"),
            f"{figure.text('published')} ({figure.text('source')})",
            _here(chapter, figure),
        ]
        for figure in figures
        if chapter.kernel in figure.texts("kernels")
    ]
    return [Table(("Quantity", "Published", "This study"), rows)] if rows else []
