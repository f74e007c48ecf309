// A worker's sparse copy of the grid. A patch holds one region, and beyond it as many cells as a
// footprint that begins there can reach, so that no footprint is ever split.
#pragma once

#include <unordered_map>
#include <vector>

#include "kernels/streaming/engine/row_locks.hpp"
#include "kernels/streaming/engine/tap_table.hpp"

namespace fringe::streaming {

// Columns of one row of a patch.
struct Extent {
  int begin = Grid::max_side;
  int end = 0;

  void include(const Extent& other) {
    begin = std::min(begin, other.begin);
    end = std::max(end, other.end);
  }
};

template <class Real>
struct Patch {
  int x = 0;  // Of its first cell.
  int y = 0;
  std::complex<Real>* cells = nullptr;
  // Only the cells under marked footprints are copied.
  Extent rows{};
  std::vector<Extent> columns{};  // Of the footprints that begin in each row.

  void mark(int row, Extent extent) {
    rows.include({row, row + 1});
    columns[row].include(extent);
  }
};

template <class Real>
class Patches {
 public:
  static std::size_t patch_bytes(const TapTable<Real>& taps, int region_bits);

  // Room for `count` patches.
  Patches(const TapTable<Real>& taps, int region_bits, std::size_t count);

  std::size_t pitch() const { return pitch_; }

  // The patch of the region in which `at` begins, or null if that needs room and there is none.
  Patch<Real>* find(const Footprint& at);

  // Copies the marked cells from `grid`, as zeros where it has none.
  void load(const Patch<Real>& patch, const Grid& grid);
  // Adds every patch to `grid`, and leaves none in use and every cell zero.
  void unload(Grid& grid, RowLocks& locks);
  // Leaves none in use, and the cells as they are.
  void release();
  // Leaves none in use and every cell zero.
  void discard();

 private:
  template <class Lock, class Visit>
  void for_each_piece(const Patch<Real>& patch, int side, const Lock& lock, const Visit& visit);

  int support_;
  int region_bits_;
  std::size_t pitch_;
  std::size_t patch_cells_;
  std::size_t capacity_;
  Buffer<std::complex<Real>> cells_;
  std::vector<Patch<Real>> patches_;  // Those in use come first.
  std::size_t in_use_ = 0;
  std::unordered_map<std::uint64_t, std::size_t> by_region_;
  std::vector<Extent> covered_;
};

}  // namespace fringe::streaming
