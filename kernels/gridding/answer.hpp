// The right grid, and how far another is from it.
#pragma once

#include "fringe/gridding.hpp"

namespace fringe::gridding {

// The plain sum in double, on a tiled grid. It shares no code with any variant. Each cell is summed
// in the order of the file, so the result does not depend on the number of threads.
Grid expected_grid(const Geometry& geometry, std::span<const Complex> values);

// Compares every cell of `actual` with `factor` times `expected`, also where either has no tile.
// REQUIRES: |factor| = 1.
Check compare_grids(const Grid& actual, const Grid& expected, Complex factor = 1);

}  // namespace fringe::gridding
