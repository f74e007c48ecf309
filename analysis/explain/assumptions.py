"""What the models take for granted, and `--assume` changes."""

from dataclasses import dataclass, field, fields
from typing import Any

from analysis.fields import InputError


def _assumed(default: float | None, least: float, most: float) -> Any:
    return field(default=default, metadata={"range": (least, most)})


@dataclass(frozen=True)
class Assumptions:
    """docs/explain.md says what each one means."""

    mueller: float = _assumed(1, 1, 16)
    efficiency: float = _assumed(0.25, 1e-6, 1)
    gridding_bytes_per_flop: float = _assumed(0.6, 1e-6, 1e3)
    fft_bytes_per_flop: float = _assumed(1.8, 1e-6, 1e3)
    sizing_bytes_per_flop: float = _assumed(2, 1e-6, 1e3)

    visibilities: float = _assumed(43_930_418, 1, 1e18)
    support: float = _assumed(15, 1, 1e4)
    oversampling: float = _assumed(8, 1, 1e3)
    grid_side: float = _assumed(24_000, 2, 1e7)
    scopes_per_baseline: float = _assumed(45, 1, 1e9)
    sources: float = _assumed(1000, 1, 1e12)

    stations: float = _assumed(512, 2, 1e6)
    channels: float = _assumed(65_536, 1, 1e9)
    dump_s: float = _assumed(0.9, 1e-9, 1e6)
    polarisations: float = _assumed(4, 1, 4)
    bandwidth_hz: float = _assumed(300e6, 1, 1e12)
    passes: float = _assumed(1, 1e-9, 1e6)
    images_per_s: float = _assumed(1, 1e-9, 1e9)

    node_watts: float | None = _assumed(None, 1e-3, 1e7)
    memory_bytes_per_s: float | None = _assumed(None, 1, 1e18)
    storage_bytes_per_s: float | None = _assumed(None, 1, 1e18)
    coverage_exponent: float = _assumed(0.5, 0, 0.9)
    instructions_per_cycle: float = _assumed(4, 0.1, 64)

    @property
    def baselines(self) -> float:
        return self.stations * (self.stations - 1) / 2


def number_within(text: str, least: float, most: float, place: str) -> float:
    try:
        if least <= float(text) <= most:
            return float(text)
    except ValueError:
        pass
    raise InputError(f"{place}: give a number from {least:g} to {most:g}")


def parse_assumptions(assignments: list[str]) -> Assumptions:
    ranges = {each.name: each.metadata["range"] for each in fields(Assumptions)}
    values = {}
    for assignment in assignments:
        name, _, text = (part.strip() for part in assignment.partition("="))
        place = f"--assume {assignment!r}"
        if name not in ranges:
            raise InputError(f"{place}: give NAME=VALUE, with one of {', '.join(ranges)}")
        least, most = ranges[name]
        values[name] = number_within(text, least, most, place)
    return Assumptions(**values)
