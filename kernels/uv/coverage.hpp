// Which tiles of a Grid the visibilities reach. Lists of tiles ascend.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "fringe/geometry.hpp"

namespace fringe::uv {

// The tiles that lie under any footprint.
std::vector<std::uint32_t> covered_tiles(const Geometry& geometry);

// About the cell side / 2. With an even side, that of row or column 0 lies outside the grid.
constexpr int mirror_cell(int cell, int side) { return side / 2 * 2 - cell; }

std::vector<std::uint32_t> with_mirror_images(const Grid& grid,
                                              std::span<const std::uint32_t> tiles);

// All cells of a tile, also those beyond the grid's edge. REQUIRES: `grid` is tiled, and has it.
template <class Real, class AnyGrid>
auto cells_of(AnyGrid& grid, std::uint32_t tile) {
  const Grid::Box box = grid.box_of(tile);
  return std::span(grid.template cell<Real>(box.x, box.y), Grid::tile_side * Grid::tile_side);
}

}  // namespace fringe::uv
