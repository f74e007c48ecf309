// The interface of a degridding variant, the adjoint of gridding. For each visibility it computes
//
//   value = sum of grid[y + j][x + i] * kernel[j][i]      over 0 <= i, j < support
//
// Nothing is weighted or mirrored.
#pragma once

#include "fringe/geometry.hpp"

namespace fringe {

class Degridder : public GridOperator {
 public:
  // Sets every one of `values`. values[n] belongs to footprints[n]. It may be called many times
  // after one prepare(), each time with another grid.
  virtual void run(const Grid& grid, std::span<Complex> values) = 0;
};

// Describes a degridder that is a template over float and double, for Registry::add().
template <template <class Real> class Implementation>
static VariantInfo degridder(VariantInfo info) {
  return in_both_precisions<Implementation>("degridding", std::move(info));
}

}  // namespace fringe
