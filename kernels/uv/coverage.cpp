#include "kernels/uv/coverage.hpp"

#include <algorithm>
#include <atomic>

#include "support/parallel.hpp"

namespace fringe::uv {

std::vector<std::uint32_t> with_mirror_images(const Grid& grid,
                                              std::span<const std::uint32_t> tiles) {
  const auto mirror = [side = grid.side()](int cell) {
    return std::min(mirror_cell(cell, side), side - 1);
  };
  std::vector<std::uint32_t> all(tiles.begin(), tiles.end());
  for (const std::uint32_t tile : tiles) {
    const Grid::Box box = grid.box_of(tile);
    for (const int y : {box.y, box.y + box.height - 1}) {
      for (const int x : {box.x, box.x + box.width - 1})
        all.push_back(grid.tile_of(mirror(x), mirror(y)));
    }
  }
  std::ranges::sort(all);
  all.erase(std::unique(all.begin(), all.end()), all.end());
  return all;
}

std::vector<std::uint32_t> covered_tiles(const Geometry& geometry) {
  const std::uint32_t per_side = (geometry.grid_side + Grid::tile_side - 1) / Grid::tile_side;
  const int reach = geometry.kernels->support - 1;
  std::vector<std::atomic<bool>> covered(std::size_t{per_side} * per_side);
  parallel_ranges(geometry.footprints.size(), team_size(),
                  [&](std::size_t, std::size_t begin, std::size_t end) {
                    Footprint previous{-1, -1, 0};
                    for (const Footprint& f : geometry.footprints.subspan(begin, end - begin)) {
                      // Most lie on the same tiles as the one before.
                      const int changed = (f.x ^ previous.x) | (f.y ^ previous.y) |
                                          ((f.x + reach) ^ (previous.x + reach)) |
                                          ((f.y + reach) ^ (previous.y + reach));
                      if (static_cast<unsigned>(changed) < Grid::tile_side) continue;
                      previous = f;
                      for (int row = f.y / Grid::tile_side; row <= (f.y + reach) / Grid::tile_side;
                           ++row) {
                        for (int column = f.x / Grid::tile_side;
                             column <= (f.x + reach) / Grid::tile_side; ++column) {
                          std::atomic<bool>& flag = covered[row * per_side + column];
                          if (!flag.load(std::memory_order_relaxed))
                            flag.store(true, std::memory_order_relaxed);
                        }
                      }
                    }
                  });
  std::vector<std::uint32_t> tiles;
  for (std::uint32_t tile = 0; tile < covered.size(); ++tile) {
    if (covered[tile].load(std::memory_order_relaxed)) tiles.push_back(tile);
  }
  return tiles;
}

}  // namespace fringe::uv
