#include "kernels/fft/hermitian.hpp"

#include <algorithm>

#include "support/parallel.hpp"

namespace fringe::fft {

Grid made_hermitian(const Grid& grid) {
  const int side = grid.side();
  const auto mirror = [side](int cell) { return side / 2 * 2 - cell; };
  std::vector<std::uint32_t> tiles;
  for (const std::uint32_t tile : grid.occupied_tiles()) {
    tiles.push_back(tile);
    const Grid::Box box = grid.box_of(tile);
    for (const int y : {box.y, box.y + box.height - 1}) {
      for (const int x : {box.x, box.x + box.width - 1}) {
        tiles.push_back(grid.tile_of(std::min(mirror(x), side - 1), std::min(mirror(y), side - 1)));
      }
    }
  }
  std::ranges::sort(tiles);
  tiles.erase(std::unique(tiles.begin(), tiles.end()), tiles.end());

  Grid result(side, Precision::f64, GridStorage::tiled);
  result.reserve(tiles);
  parallel_for(tiles.size(), [&](std::size_t index) {
    const Grid::Box box = grid.box_of(tiles[index]);
    for (int y = box.y; y < box.y + box.height; ++y) {
      for (int x = box.x; x < box.x + box.width; ++x) {
        Complex value = grid.value(x, y);
        if (mirror(x) < side && mirror(y) < side)
          value += std::conj(grid.value(mirror(x), mirror(y)));
        *result.cell<double>(x, y) = value;
      }
    }
  });
  return result;
}

}  // namespace fringe::fft
