#pragma once

#include "fringe/geometry.hpp"

namespace fringe::uv {

// The work in the last run() of `variant`. A degridder must access each cell under a footprint
// once, and a gridder twice.
Work work_of(const GridOperator& variant, const Geometry& geometry, Precision precision,
             int accesses_per_cell);

}  // namespace fringe::uv
