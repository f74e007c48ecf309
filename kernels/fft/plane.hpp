#pragma once

#include <span>

#include "fringe/fft.hpp"

namespace fringe::fft {

// The memory behind an FftArray, and the untimed work on it before and after a transform.
template <class Real>
class Plane {
 public:
  // Throws InputError if it does not fit in memory.
  Plane(int side, FftLayout layout);

  const FftArray& array() const { return array_; }
  // Writes every number: zero for a spectrum, and otherwise NaN, which no correct image keeps.
  void clear();
  // Adds the spectrum of `grid`, if the layout holds one.
  void add(const Grid& grid);
  // Copies whole rows of the image.
  void read(int first_row, std::span<double> pixels) const;

 private:
  FftLayout layout_;
  FftArray array_;
  Buffer<Real> numbers_;
};

}  // namespace fringe::fft
