"""Estimates with standard errors, their intervals, and the correction for many comparisons."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

_MOST_DEGREES = 200  # Student's t is then within 1 % of the normal distribution.
_MAD_TO_SIGMA = 1.4826


def t_tail(t: float, degrees: int) -> float:
    """Give P(T > t) for Student's T."""
    from scipy.special import stdtr  # Late, because it takes longer than most commands.

    return float(stdtr(degrees, -t))


@cache
def t_quantile(tail: float, degrees: int) -> float:
    from scipy.special import stdtrit

    return -float(stdtrit(degrees, tail))


@dataclass(frozen=True)
class Estimate:
    value: float
    variance: float
    degrees: int

    def minus(self, other: "Estimate") -> "Estimate":
        """Subtract an independent estimate, with Welch's degrees of freedom rounded down."""
        variance = self.variance + other.variance
        shares = self.variance**2 / self.degrees + other.variance**2 / other.degrees
        degrees = int(variance**2 / shares + 1e-9) if shares else _MOST_DEGREES
        return Estimate(self.value - other.value, variance, min(degrees, _MOST_DEGREES))

    def interval(self) -> tuple[float, float]:
        """Give the 95 % confidence interval."""
        half = t_quantile(0.025, self.degrees) * math.sqrt(self.variance)
        return self.value - half, self.value + half

    def p_value(self, expected: float) -> float:
        """Test, on both sides, that the true value is `expected`."""
        if self.variance == 0:
            return float(self.value == expected)
        return 2 * t_tail(abs(self.value - expected) / math.sqrt(self.variance), self.degrees)


def trimmed_mean(samples: Sequence[float]) -> Estimate:
    """Leave out a fifth of the samples at each end, with Yuen's variance. It needs two samples."""
    cut = len(samples) // 5
    kept = sorted(samples)[cut : len(samples) - cut]
    winsorised = [kept[0]] * cut + kept + [kept[-1]] * cut
    centre = statistics.fmean(winsorised)
    variance = sum((x - centre) ** 2 for x in winsorised) / (len(kept) * (len(kept) - 1))
    return Estimate(statistics.fmean(kept), variance, min(len(kept) - 1, _MOST_DEGREES))


def with_assumed_noise(samples: Sequence[float], noise: float) -> Estimate:
    """Estimate from samples that share a process, and so share its luck.

    Their scatter is not divided by their count, and `noise` stands for what they cannot show.
    """
    centre = statistics.median(samples)
    scatter = _MAD_TO_SIGMA * statistics.median(abs(x - centre) for x in samples)
    return Estimate(centre, scatter**2 + noise**2, _MOST_DEGREES)


def holm(p_values: Sequence[float]) -> list[float]:
    """Adjust p-values, so that a limit on them bounds the chance of any false finding."""
    adjusted = [1.0] * len(p_values)
    highest = 0.0
    for rank, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        highest = max(highest, min(1.0, (len(p_values) - rank) * p_values[index]))
        adjusted[index] = highest
    return adjusted
