// How many visibilities each cell holds, for uniform weighting. Only tiles that hold any are
// stored.
#pragma once

#include <cstdint>

#include "fringe/grid.hpp"

namespace fringe::uv {

class CellCounts {
 public:
  explicit CellCounts(int side)
      : tiles_per_side_((side + 2 * margin) / tile + 1),
        slots_(tiles_per_side_ * tiles_per_side_) {}

  // REQUIRES: -margin <= x, y < side + margin.
  std::uint32_t handle_of(int x, int y) {
    const unsigned column = x + margin;
    const unsigned row = y + margin;
    std::uint32_t& slot = slots_[row / tile * tiles_per_side_ + column / tile];
    if (slot == 0) slot = new_slot();
    return (slot - 1) * tile * tile + row % tile * tile + column % tile;
  }
  void add_one(std::uint32_t handle) {
    if (++counts_[handle] == 0) refuse_overflow();
  }
  std::uint32_t count(std::uint32_t handle) const { return counts_[handle]; }
  // In the stored tiles.
  std::size_t cells() const { return counts_.size(); }

  // For adding up the counts of several objects for one grid.
  struct Entry {
    std::uint32_t tile, cell, count;
  };
  std::vector<std::uint32_t> tiles() const;
  std::vector<Entry> entries_in(std::span<const std::uint32_t> tiles) const;
  // REQUIRES: its tile is among tiles().
  void add(const Entry& entry);

 private:
  static constexpr int margin = 4;  // A cell before mirroring may lie just outside the grid.
  static constexpr unsigned tile = Grid::tile_side;

  [[noreturn]] static void refuse_overflow();
  std::uint32_t new_slot();

  std::size_t tiles_per_side_;
  Buffer<std::uint32_t> slots_;
  Buffer<std::uint32_t> counts_;
};

}  // namespace fringe::uv
