#pragma once

#include "fringe/geometry.hpp"

namespace fringe::uv {

// The work in the last run() of `variant`. A degridder must access each cell under a footprint
// once, and a gridder twice.
Work work_of(const GridOperator& variant, const Geometry& geometry, Precision precision,
             int accesses_per_cell);

std::vector<NamedArray> arrays_of(const Geometry& geometry, const Complex* values,
                                  const Grid& grid);

}  // namespace fringe::uv
