// The part of the sky that an image covers.
#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>

#include "fringe/wide_field.hpp"

namespace fringe::wide_field {

using Direction = WideFieldProblem::Direction;

constexpr double two_pi = 2 * std::numbers::pi;

// n - 1 at l² + m², without cancellation. Beyond the horizon it stays at -1.
inline double n_minus_1(double r2) { return r2 >= 1 ? -1 : -r2 / (1 + std::sqrt(1 - r2)); }

// exp(2πi · turns)
inline Complex turned(double turns) { return std::polar(1.0, two_pi * (turns - std::rint(turns))); }

// tr(first · second^H) / 2
inline Complex stokes_i_gain(const std::array<Complex, 4>& first,
                             const std::array<Complex, 4>& second) {
  Complex gain = 0;
  for (std::size_t k = 0; k < 4; ++k) gain += first[k] * std::conj(second[k]) / 2.0;
  return gain;
}

struct Field {
  explicit Field(const WideFieldProblem& problem)
      : width(problem.width), height(problem.height), pixel_rad(problem.pixel_rad) {}

  double l(int x) const {
    const int from_centre = x - width / 2;
    return from_centre * pixel_rad;
  }
  double m(int y) const {
    const int from_centre = y - height / 2;
    return from_centre * pixel_rad;
  }
  // The largest 1 - n. It is never zero, so that it can divide.
  double depth() const { return std::max(-n_minus_1(l(0) * l(0) + m(0) * m(0)), 1e-30); }

  int width;
  int height;
  double pixel_rad;
};

}  // namespace fringe::wide_field
