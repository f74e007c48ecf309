"""The stages of the correlator and of the imaging cycle, and which records can stand for each."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from analysis.explain.assumptions import Assumptions
from analysis.explain.point import TimedPoint
from analysis.explain.telescope import products_of_an_item, terms_of_an_item

CORRELATOR, IMAGING = "correlator", "imaging cycle"
_F_STEPS = (
    "read",
    "unpack",
    "coarse_delay",
    "fringe_rotation",
    "fft",
    "fractional_sample",
    "corner_turn",
)
_X_STEPS = ("cross_multiply", "accumulate")
_LONG_BAND = 64  # Channels, beyond which the direct sum gains little.
_UNEVEN_DISTANCE = 3  # A correlator's channels are evenly spaced.


@dataclass(frozen=True)
class Stage:
    name: str
    job: str
    unit: str
    demand: float  # In units a second.
    # A record's units for each item, if the stage takes all of its time. None if it cannot serve.
    worth: Callable[[TimedPoint], float | None]
    distance: Callable[[TimedPoint], float]  # Of a record's inputs from the telescope's.
    sweep: str  # One in params/ that measures it.


def _apart(measured: float | None, wanted: float) -> float:
    return abs(math.log(max(measured or 1, 1) / max(wanted, 1)))


def _f_engine(assumed: Assumptions) -> Stage:
    def worth(point: TimedPoint) -> float | None:
        own, other = (
            sum(point.record.counter(f"{step}_seconds") or 0 for step in steps)
            for steps in (_F_STEPS, _X_STEPS)
        )
        return (own + other) / own if own and point.trait("demand") == "voltage_samples" else None

    def distance(point: TimedPoint) -> float:
        streams = _apart(point.parameter("stations"), assumed.streams)
        return streams + _apart(point.parameter("bits"), assumed.sample_bits)

    demand = assumed.voltage_samples_per_s
    return Stage("F-engine", CORRELATOR, "samples", demand, worth, distance, "correlator")


def _x_engine(assumed: Assumptions) -> Stage:
    def worth(point: TimedPoint) -> float | None:
        bits = point.record.counter("sample_bits") or (8 if point.record.precision == "i8" else 24)
        serves = point.trait("demand") == "channel_samples" and bits >= assumed.sample_bits
        return products_of_an_item(point) if serves else None

    def distance(point: TimedPoint) -> float:
        return _apart(point.parameter("streams"), assumed.streams)

    demand = assumed.products_per_s
    return Stage("X-engine", CORRELATOR, "products", demand, worth, distance, "xengine-streams")


def _imager(assumed: Assumptions, direction: str) -> Stage:
    def worth(point: TimedPoint) -> float | None:
        record = point.record
        serves = (
            point.trait("demand") == "visibilities" and record.params.get("direction") == direction
        )
        return 1 if serves and (record.asked_accuracy or 1) <= assumed.epsilon else None

    def distance(point: TimedPoint) -> float:
        """Hours of data go into each image, so the most visibilities for a pixel are nearest."""
        return -point.timing.items / (point.record.counter("pixels") or 1)

    demand = assumed.visibilities_per_s
    return Stage(direction, IMAGING, "visibilities", demand, worth, distance, "wide-field")


def _direct_sum(assumed: Assumptions) -> Stage:
    def worth(point: TimedPoint) -> float | None:
        return terms_of_an_item(point, assumed) if point.trait("demand") == "source_terms" else None

    def distance(point: TimedPoint) -> float:
        channels = min(point.parameter("channels") or 1, _LONG_BAND)
        return (
            _apart(terms_of_an_item(point, assumed), assumed.polarisations)
            + _apart(point.parameter("sources"), assumed.sources) / 2
            + _apart(channels, _LONG_BAND)
            + _apart(min(point.parameter("rows") or 1, assumed.baselines), assumed.baselines) / 2
            + _UNEVEN_DISTANCE * (point.record.params.get("uneven") is True)
        )

    demand = assumed.source_terms_per_s
    return Stage("direct sum", IMAGING, "terms", demand, worth, distance, "psv-targets")


def stages_of(assumed: Assumptions) -> list[Stage]:
    stages = [_f_engine(assumed), _x_engine(assumed)]
    stages += [_imager(assumed, "invert"), _imager(assumed, "predict"), _direct_sum(assumed)]
    return [stage for stage in stages if stage.demand > 0]
