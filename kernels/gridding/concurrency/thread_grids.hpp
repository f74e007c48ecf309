// A sparse grid for each thread, and their reduction into the shared one.
#pragma once

#include <algorithm>
#include <unordered_map>
#include <vector>

#include "kernels/gridding/scheme.hpp"
#include "support/activity.hpp"

namespace fringe::gridding {

template <class Real>
class WithThreadGrids : public Scheme<Real> {
 public:
  explicit WithThreadGrids(const SchemeInputs<Real>& inputs)
      : Scheme<Real>(inputs), grids_(team_size()) {}

  // Each tile of the shared grid is summed by one thread.
  void finish(Grid& grid) override {
    std::vector<std::uint32_t> tiles;
    for (const ThreadGrid& own : grids_) {
      for (const auto& [tile, cells] : own.tiles) tiles.push_back(tile);
    }
    std::ranges::sort(tiles);
    tiles.erase(std::unique(tiles.begin(), tiles.end()), tiles.end());
    parallel_for(tiles.size(), [&](std::size_t index) {
      const Doing reducing(Activity::reduction);
      const Grid::Box box = grid.box_of(tiles[index]);
      for (const ThreadGrid& own : grids_) {
        const auto found = own.tiles.find(tiles[index]);
        if (found == own.tiles.end()) continue;
        for (int row = 0; row < box.height; ++row) {
          Cell* from = found->second + row * side;
          Cell* to = grid.cell<Real>(box.x, box.y + row);
          for (int x = 0; x < box.width; ++x) to[x] += std::exchange(from[x], Cell{});
        }
      }
    });
    tiles_held_ = 0;
    for (ThreadGrid& own : grids_) {
      tiles_held_ += own.tiles.size();
      own.tiles.clear();
    }
  }

  std::vector<Counter> counters() const override {
    return {
        {"private_grid_bytes", static_cast<double>(tiles_held_ * side * side * sizeof(Cell)), "B"}};
  }

 protected:
  void add_privately(const uv::Patch<Real>& part, const Grid& grid) {
    ThreadGrid& own = grids_[thread_index()];
    const auto [found, is_new] = own.tiles.try_emplace(grid.tile_of(part.x, part.y));
    if (is_new) found->second = own.tile(own.tiles.size() - 1);
    this->add_to(found->second + part.y % side * side + part.x % side, side, part);
  }

 private:
  using Cell = std::complex<Real>;
  static constexpr std::ptrdiff_t side = Grid::tile_side;
  static constexpr std::size_t slab_tiles = 256;

  // Tiles are taken as they are first written, and are all zero again after a reduction.
  struct alignas(64) ThreadGrid {
    std::unordered_map<std::uint32_t, Cell*> tiles;
    std::vector<Buffer<Cell>> slabs;

    Cell* tile(std::size_t index) {
      if (index == slabs.size() * slab_tiles) {
        require_memory(slab_tiles * side * side * sizeof(Cell), "a thread's private grid");
        slabs.emplace_back(slab_tiles * side * side);
      }
      return &slabs[index / slab_tiles][index % slab_tiles * side * side];
    }
  };

  std::vector<ThreadGrid> grids_;
  std::size_t tiles_held_ = 0;
};

}  // namespace fringe::gridding
