"""The hottest source lines and their instructions, or else the hottest functions."""

from dataclasses import dataclass

from analysis.explain.point import TimedPoint
from analysis.fields import Fields

MAX_SPOTS = 5
MAX_INSTRUCTIONS = 3
# The best evidence first. Samples share out time, and callgrind instructions.
_TABLES = (
    ("hot_lines", "line"),
    ("hot_functions", "function"),
    ("callgrind_lines", "line"),
    ("callgrind_functions", "function"),
)


@dataclass(frozen=True)
class Instruction:
    text: str
    previous: str  # A sample usually lands just after the instruction that stalled.
    share: float


@dataclass(frozen=True)
class HotSpot:
    place: str  # "folder/file.cpp:42", or a function.
    function: str
    share: float
    instructions: tuple[Instruction, ...]


@dataclass(frozen=True)
class HotSpots:
    spots: tuple[HotSpot, ...]
    share_of: str  # "samples" or "simulated instructions".
    reason: str  # Why there are no sampled lines. Empty if there are.


def _spot(row: Fields, column: str, sampled: list[Fields]) -> HotSpot:
    place = row.text(column)
    instructions = [
        Instruction(each.text("instruction"), each.optional_text("previous"), each.number("share"))
        for each in sampled
        if each.optional_text(column) == place
    ]
    function = row.optional_text("function")
    return HotSpot(place, function, row.number("share"), tuple(instructions[:MAX_INSTRUCTIONS]))


def hot_spots_of(point: TimedPoint) -> HotSpots:
    if point.record.device:
        return HotSpots((), "samples", "the code on a GPU is not sampled")
    reason = point.table("hot_lines").reason
    for name, column in _TABLES:
        table = point.table(name)
        if table.rows:
            is_sampled = table.origin == "measured"
            sampled = point.table("hot_instructions").rows if is_sampled else []
            spots = tuple(_spot(row, column, sampled) for row in table.rows[:MAX_SPOTS])
            return HotSpots(spots, "samples" if is_sampled else "simulated instructions", reason)
    return HotSpots((), "samples", reason)
