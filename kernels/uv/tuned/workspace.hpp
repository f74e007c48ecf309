// One thread's private cells and entries, and the convolution between them.
#pragma once

#include <algorithm>
#include <vector>

#include "kernels/uv/tuned/padded_table.hpp"

namespace fringe::uv {

// A slot's cells, and where they belong in the grid.
template <class Real>
struct Patch {
  int x;
  int y;
  SplitCells<Real> cells;

  // Calls visit(part) for its part in each tile of a Grid.
  template <class Visit>
  void for_each_part(const Visit& visit) const {
    const auto tile_end = [](int cell) { return (cell / Grid::tile_side + 1) * Grid::tile_side; };
    const int right = x + static_cast<int>(cells.width);
    const int bottom = y + static_cast<int>(cells.height);
    for (int top = y; top < bottom; top = tile_end(top)) {
      for (int left = x; left < right; left = tile_end(left)) {
        visit(Patch{left,
                    top,
                    {cells.first + 2 * cells.line * (top - y) + (left - x), cells.line,
                     static_cast<std::size_t>(std::min(right, tile_end(left)) - left),
                     static_cast<std::size_t>(std::min(bottom, tile_end(top)) - top)}});
      }
    }
  }
};

// The values to prefetch during a chunk's convolution: those under `lines`.
struct ComingValues {
  const void* values;
  std::size_t value_bytes;
  std::span<const GatherLine> lines;
};

template <class Real>
class alignas(64) Workspace {
 public:
  // `shape` must outlive it.
  Workspace(const Shape& shape, const SliceLoops<Real>& loops);

  // The chunk's entries, set to zero.
  Real* cleared_entries(const Chunk& chunk);
  // Takes the chunk through every kernel row, and meanwhile fetches the taps of `next`.
  void convolve(const Chunk& chunk, const Chunk& next, TapSource<Real>& taps,
                const ComingValues& coming);

  Patch<Real> patch(const Slot& slot) {
    return {slot.box.x,
            slot.box.y,
            {&cells_[slot.first], shape_.cell_line, static_cast<std::size_t>(slot.box.width),
             static_cast<std::size_t>(slot.box.height)}};
  }

 private:
  const Shape& shape_;
  std::vector<typename SliceLoops<Real>::Function> loops_;  // For each slice.
  Buffer<Real> cells_;
  Buffer<Real> entries_;
};

}  // namespace fringe::uv
