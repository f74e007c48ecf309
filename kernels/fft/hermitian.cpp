#include "kernels/fft/hermitian.hpp"

#include "kernels/uv/coverage.hpp"
#include "support/parallel.hpp"

namespace fringe::fft {

Grid made_hermitian(const Grid& grid) {
  const int side = grid.side();
  const auto mirror = [side](int cell) { return uv::mirror_cell(cell, side); };
  const std::vector<std::uint32_t> tiles = uv::with_mirror_images(grid, grid.occupied_tiles());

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
