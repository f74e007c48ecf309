"""The gate's statistics, against tables and closed forms, and its rates on seeded noise."""

import math
import random
from dataclasses import replace

import pytest

from analysis.gate.estimates import Estimate, holm, t_quantile, t_tail, trimmed_mean
from analysis.gate.rules import Rules
from analysis.gate.sides import read_side
from analysis.gate.verdicts import compare


@pytest.mark.parametrize(
    ("tail", "degrees", "tabled"),
    [
        *((0.025, 1, 12.706), (0.025, 2, 4.303), (0.025, 5, 2.571), (0.025, 120, 1.980)),
        *((0.0005, 3, 12.924), (0.0005, 10, 4.587), (0.005, 29, 2.756)),
    ],
)
def test_students_t_agrees_with_the_tables(tail, degrees, tabled):
    assert t_quantile(tail, degrees) == pytest.approx(tabled, abs=1e-3)
    assert t_tail(-tabled, degrees) == pytest.approx(1 - tail, abs=1e-4)


def test_estimates_agree_with_examples_worked_by_hand():
    # Winsorised, the samples are 2 2 3 4 4, whose squared deviations sum to 4.
    assert trimmed_mean([3, 100, 2, -50, 4]) == Estimate(3, 4 / (3 * 2), 2)
    assert Estimate(5, 1, 4).minus(Estimate(2, 3, 9)) == Estimate(3, 4, int(16 / (1 / 4 + 1)))
    assert holm([0.01, 0.04, 0.03, 0.005]) == pytest.approx([0.03, 0.06, 0.06, 0.02])


@pytest.mark.parametrize("count", [3, 10, 20])
def test_the_interval_covers_the_truth_19_times_in_20(count):
    noise = random.Random(count)
    samples = ([noise.gauss(0, 1) for _ in range(count)] for _ in range(2000))
    intervals = [trimmed_mean(sample).interval() for sample in samples]
    assert 0.93 < sum(low < 0 < high for low, high in intervals) / 2000 < 0.97


def statuses(study, *, rounds, between, slowdown=1.0, drift=0.0, bursts=0.0, paired=True):
    """Compare eight points 100 times. The first point of NEW is slower by `slowdown`.

    Repetitions scatter by 0.5 % and processes by `between`. Both sides share a round's `drift`,
    and a share `bursts` of the processes takes half as long again.
    """
    template, noise = read_side(study.folder), random.Random(1)

    def run(record, factor):
        factor *= noise.lognormvariate(0, between) * (1.5 if noise.random() < bursts else 1)
        seconds = tuple(factor * noise.lognormvariate(0, 0.005) for _ in range(3))
        return replace(record, timing=replace(record.timing, seconds=seconds))

    def side(loads, first):
        points = {}
        for key, runs in template.points.items():
            [record], factor = runs.values(), 1 if points else first
            points[key] = {str(n): run(record, factor * load) for n, load in enumerate(loads)}
        return replace(template, points=points, mark=b"together" * paired)

    found = []
    for _ in range(100):
        loads = [noise.lognormvariate(0, drift) for _ in range(rounds)]
        found.append(compare(side(loads, 1), side(loads, slowdown), Rules()).status)
    return found


def test_interleaved_rounds_see_through_drift_and_bursts(study):
    noisy = {"rounds": 20, "between": 0.04, "drift": 0.2, "bursts": 0.05}
    same = statuses(study, **noisy)
    assert same.count(1) <= 2
    assert same.count(0) >= 85
    assert statuses(study, **noisy, slowdown=1.15).count(1) >= 90


def test_steady_repetitions_do_not_hide_the_noise_between_runs(study):
    assert statuses(study, rounds=1, between=0.03).count(1) <= 5
    assert statuses(study, rounds=1, between=0.03, slowdown=1.3).count(1) >= 95


@pytest.mark.parametrize("paired", [True, False])
def test_heavy_noise_is_neither_an_alarm_nor_a_pass(study, paired):
    found = statuses(study, rounds=5, between=math.log(1.3), paired=paired)
    assert found.count(1) <= 5
    assert found.count(0) == 0
