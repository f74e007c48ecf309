"""The SDP parametric model, against values worked out by hand for the SOW's snapshot."""

import pytest

from analysis.explain.assumptions import Assumptions, parse_assumptions
from analysis.explain.parametric import snapshot_model

WORKED = {
    "image-domain gridding": (4, 138.4e9),
    "weighting": (3, 0.703e9),
    "FFT of one plane": (3, 41.9e9),
    "one kernel": (5, 8790.5),
    "kernels on the fly": (3, 386e9),
    "kernels cached": (3, 367e9),
    "DFT": (3, 2.87e12),
    "visibilities": (3, 527e6),
    "half grid": (3, 4.61e9),
    "image": (3, 4.61e9),
    "gridding traffic, touching everything once": (3, 5.14e9),
    "gridding traffic, estimated": (2, 47e9),
    "gridding traffic, for sizing": (3, 158e9),
    "gridding traffic, without reuse": (3, 474e9),
    "gridding or degridding": (11, 79_074_752_400),
}


def test_the_worked_numbers_are_reproduced_to_their_last_digit():
    model = snapshot_model(Assumptions())
    rounded = {name: float(f"{q.value:.{WORKED[name][0]}g}") for name, q in model.items()}
    assert rounded == {name: value for name, (_, value) in WORKED.items()}
    assert {quantity.origin for quantity in model.values()} == {"modelled"}


def test_assumptions_change_what_depends_on_them_and_nothing_else():
    usual = snapshot_model(Assumptions())
    changed = snapshot_model(parse_assumptions(["mueller=4", " support = 30 "]))
    assert changed["gridding or degridding"].value == 16 * usual["gridding or degridding"].value
    assert changed["FFT of one plane"] == usual["FFT of one plane"]


def test_without_oversampling_each_scope_needs_one_kernel():
    model = snapshot_model(Assumptions(oversampling=1))
    assert model["kernels cached"].value == pytest.approx(130_816 * 45 * 8790.5, rel=1e-5)
