// The reference grid, and how far another is from it.
#pragma once

#include "fringe/geometry.hpp"

namespace fringe::gridding {

// Empty, unless the whole answer of an Aw-projection would take too long. Then these are the
// covered tiles that remain after a sample has been drawn from every ring round the centre.
std::vector<std::uint32_t> tiles_left_unchecked(const Geometry& geometry);

// The plain sum in double, on a tiled grid. It shares no code with any variant. Each cell is summed
// in the order of the file, so the result does not depend on the number of threads.
Grid expected_grid(const Geometry& geometry, std::span<const Complex> values,
                   std::span<const std::uint32_t> unchecked = {});

// Adds the plain sum to the tiles that `grid` has. REQUIRES: it is tiled, and in double.
void add_expected(const Geometry& geometry, std::span<const Complex> values, Grid& grid);

// Those of `tiles` whose Aw answer takes a small part of what the whole sample does.
std::vector<std::uint32_t> cheap_tiles(const Geometry& geometry,
                                       std::span<const std::uint32_t> tiles);

struct Comparison {
  Complex factor = 1;      // On the expected grid. Its magnitude is 1.
  bool hermitian = false;  // Compare each cell plus the conjugate of its mirror image.
  std::span<const std::uint32_t> unchecked{};  // These tiles need only be finite.
};

// Compares every cell, also where either grid has no tile.
Check compare_grids(const Grid& actual, const Grid& expected, const Comparison& how = {});

}  // namespace fringe::gridding
