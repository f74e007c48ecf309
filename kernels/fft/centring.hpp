// The two shifts and the scale of the image transform, along one axis. The shift of the grid is a
// change of index. That of the image is a phase ramp, which touches only the occupied cells.
#pragma once

#include <cstdint>
#include <numbers>
#include <vector>

#include "fringe/grid.hpp"

namespace fringe::fft {

// Frequencies run from 0 to side - 1, as in a plain transform.
template <class Real>
class Centring {
 public:
  explicit Centring(int side) : side_(side), factors_(side) {
    for (std::int64_t k = 0; k < side; ++k) {
      const double turns = static_cast<double>(k * (side / 2) % side) / side;
      factors_[k] = std::polar(1.0 / side, -2 * std::numbers::pi * turns);
    }
  }

  int frequency_of(int cell) const { return wrapped(cell + side_ - side_ / 2); }
  int cell_of(int frequency) const { return wrapped(frequency + side_ / 2); }
  int opposite(int frequency) const { return wrapped(side_ - frequency); }
  std::complex<Real> factor(int frequency) const { return factors_[frequency]; }

 private:
  int wrapped(int index) const { return index < side_ ? index : index - side_; }

  int side_;
  std::vector<std::complex<Real>> factors_;
};

}  // namespace fringe::fft
