// How many visibilities each cell holds, for uniform weighting. Only tiles that hold any are
// stored.
#pragma once

#include <cstdint>
#include <limits>

#include "fringe/error.hpp"
#include "fringe/grid.hpp"

namespace fringe::gridding {

class CellCounts {
 public:
  explicit CellCounts(int side)
      : tiles_per_side_((side + 2 * margin) / tile + 1),
        slots_(tiles_per_side_ * tiles_per_side_) {}

  // Counts one more, and returns a handle for count(). REQUIRES: -margin <= x, y < side + margin.
  std::uint32_t add(int x, int y) {
    const unsigned column = x + margin;
    const unsigned row = y + margin;
    std::uint32_t& slot = slots_[row / tile * tiles_per_side_ + column / tile];
    if (slot == 0) slot = new_slot();
    const std::uint32_t handle = (slot - 1) * tile * tile + row % tile * tile + column % tile;
    ++counts_[handle];
    return handle;
  }

  std::uint32_t count(std::uint32_t handle) const { return counts_[handle]; }

 private:
  static constexpr int margin = 4;  // A cell before mirroring may lie just outside the grid.
  static constexpr unsigned tile = Grid::tile_side;

  std::uint32_t new_slot() {
    const std::size_t size = counts_.size() + std::size_t{tile} * tile;
    if (size > std::numeric_limits<std::uint32_t>::max())
      throw InputError("the visibilities cover more than 2^32 cells");
    // Checked now and then, at what these cells will take in the grid.
    if (size % (std::size_t{1} << 22) == 0) {
      require_memory(static_cast<double>(size) * sizeof(Complex), "the occupied part of the grid");
    }
    counts_.resize(size);
    return static_cast<std::uint32_t>(size / tile / tile);
  }

  std::size_t tiles_per_side_;
  Buffer<std::uint32_t> slots_;
  Buffer<std::uint32_t> counts_;
};

}  // namespace fringe::gridding
