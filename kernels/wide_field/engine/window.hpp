// Gridding windows: for a given support and oversampling, the taps that leave the least misfit
// within the field, and the correction that goes with them.
#pragma once

#include <span>
#include <vector>

#include "fringe/wide_field.hpp"

namespace fringe::wide_field {

struct WindowShape {
  double oversampling;
  int support;
  double a, b, c;  // Of the correction.
  // At the worst offset: the error's mean square over the field, with more weight at its edges,
  // and its largest value.
  double typical_error;
  double largest_error;

  // Of the field, in cycles per cell.
  double edge() const { return 0.5 / oversampling; }
  // What the image is multiplied by at a place from -1 to 1 across the field.
  double correction(double place) const;
  // An image hides a few bad pixels among the others. A value may stem from one source in a corner.
  double error(WideFieldProblem::Direction direction) const {
    return direction == WideFieldProblem::Direction::invert ? typical_error : largest_error;
  }
  // How much the correction enlarges rounding errors, judged in the same way.
  double amplification(WideFieldProblem::Direction direction) const;
};

// By oversampling, and then by support.
std::span<const WindowShape> window_shapes();

// Polynomials in a point's offset from the middle of its cell, which runs from -1/2 to 1/2.
struct Taps {
  int support = 0;
  int terms = 0;
  std::vector<Complex> factors;  // [term][tap]

  Complex at(int tap, double offset) const;
};

// Real taps, with uv_terms(support) terms.
Taps uv_taps(const WindowShape& shape);
// For n - 1 from the field's depth to 0. The phase that centres this range is folded in, so that no
// point needs a sine. It takes as many terms as an error of `tolerance` needs.
Taps w_taps(const WindowShape& shape, double tolerance);
// The correction as a polynomial in 2 place² - 1, to a relative error of `tolerance`.
std::vector<double> correction_polynomial(const WindowShape& shape, double tolerance);

}  // namespace fringe::wide_field
