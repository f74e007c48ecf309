// The largest error among many outputs, and where it is.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "fringe/grid.hpp"

namespace fringe {

// Much faster than std::abs(), which is needed only where the square leaves the range of a double.
inline double magnitude(Complex value) {
  const double square = value.real() * value.real() + value.imag() * value.imag();
  return std::isnormal(square) ? std::sqrt(square) : (value == 0.0 ? 0 : std::abs(value));
}

struct Difference {
  double largest_expected = 0;
  double error = 0;
  std::uint64_t place = 0;

  void take(Complex actual, Complex expected, std::uint64_t where) {
    take({magnitude(expected), magnitude(actual - expected), where});
  }
  // For an output without a known answer: it is wrong only if it is not finite.
  void take_unchecked(Complex actual, std::uint64_t where) {
    take({0, 0 * magnitude(actual), where});
  }

  // A NaN outranks every number, and stays.
  void take(const Difference& other) {
    const double largest = std::max(largest_expected, other.largest_expected);
    if (!std::isnan(error) && !(other.error <= error)) *this = other;
    largest_expected = largest;
  }

  double relative() const { return error == 0 ? 0 : error / largest_expected; }
};

}  // namespace fringe
