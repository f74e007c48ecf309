// The interface of a gridding variant. For each visibility it computes
//
//   grid[y + j][x + i] += conj(kernel[j][i]) * value      for 0 <= i, j < support
//
// Positions, weights and mirroring are settled before a variant sees the data.
#pragma once

#include "fringe/geometry.hpp"

namespace fringe {

class Gridder : public GridOperator {
 public:
  // Adds the batch to `grid`. values[n] belongs to footprints[n]. It may be called many times after
  // one prepare(), each time with other values.
  virtual void run(std::span<const Complex> values, Grid& grid) = 0;

  // Whether it may instead add the conjugate of a sum to the cell's mirror image about side / 2.
  // Those tiles then exist too, and the grid is checked after it has been made Hermitian.
  virtual bool conjugates() const { return false; }

  // The parts of run() that can also run alone on these values, such as "gather".
  virtual std::vector<Stage> stages(std::span<const Complex> /*values*/) { return {}; }
};

// Describes a gridder that is a template over float and double, for Registry::add().
template <template <class Real> class Implementation>
static VariantInfo gridder(VariantInfo info) {
  return in_both_precisions<Implementation>("gridding", std::move(info));
}

}  // namespace fringe
