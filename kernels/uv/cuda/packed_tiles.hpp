// Only occupied tiles cross the link to the device, packed one after another.
#pragma once

#include <span>
#include <vector>

#include "device/cuda/gpu.hpp"
#include "fringe/grid.hpp"
#include "kernels/uv/cuda/batch.hpp"
#include "support/parallel.hpp"

namespace fringe::uv::cuda {

static_assert(tile_side == Grid::tile_side);

template <class Real>
class PackedTiles {
 public:
  PackedTiles() = default;
  PackedTiles(std::span<const std::uint32_t> tiles, int grid_side)
      : tiles_(tiles.begin(), tiles.end()), on_device_(tiles.size() * tile_cells, "the tiles") {
    const std::uint32_t across = (grid_side + tile_side - 1) / tile_side;
    for (const std::uint32_t tile : tiles) {
      corners_.push_back({static_cast<int>(tile % across * tile_side),
                          static_cast<int>(tile / across * tile_side)});
    }
    device_corners_ = {std::span<const Corner>(corners_), "the tiles' places"};
    require_memory(static_cast<double>(on_device_.bytes()), "a copy of the GPU's tiles");
    on_host_.resize(on_device_.size());
  }

  std::size_t size() const { return tiles_.size(); }
  const std::vector<Corner>& corners() const { return corners_; }
  const Corner* device_corners() const { return device_corners_.data(); }
  Pair<Real>* device_cells() const { return on_device_.data(); }

  // Cells beyond the grid's edge are zero.
  void upload(const Grid& grid) {
    for_each_row(grid, [](const Cell* cells, Cell* packed, int width) {
      std::copy_n(cells, width, packed);
    });
    on_device_.upload(on_host_.data());
  }

  void add_to(Grid& grid) {
    on_device_.download(on_host_.data());
    for_each_row(grid, [](Cell* cells, const Cell* packed, int width) {
      for (int x = 0; x < width; ++x) cells[x] += packed[x];
    });
  }

 private:
  using Cell = std::complex<Real>;

  template <class AnyGrid, class Visit>
  void for_each_row(AnyGrid& grid, Visit visit) {
    parallel_for(tiles_.size(), [&](std::size_t n) {
      const Grid::Box box = grid.box_of(tiles_[n]);
      for (int row = 0; row < box.height; ++row) {
        visit(grid.template cell<Real>(box.x, box.y + row),
              &on_host_[n * tile_cells + row * tile_side], box.width);
      }
    });
  }

  std::vector<std::uint32_t> tiles_;
  std::vector<Corner> corners_;
  gpu::Array<Corner> device_corners_;
  gpu::Array<Pair<Real>> on_device_;
  Buffer<Cell> on_host_;
};

}  // namespace fringe::uv::cuda
