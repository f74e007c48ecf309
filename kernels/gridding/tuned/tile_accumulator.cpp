#include "kernels/gridding/tuned/tile_accumulator.hpp"

#include <algorithm>

namespace fringe::gridding {
namespace {

int divide_up(int count, int size) { return (count + size - 1) / size; }

}  // namespace

template <class Real>
std::size_t TileAccumulator<Real>::row_pitch(const TapLayout& layout, int tile_side) {
  // An odd number of cache lines, so that the rows of a footprint fall into different cache sets.
  constexpr std::size_t per_line = 64 / sizeof(Real);
  return 2 * per_line * ((tile_side + layout.line + per_line - 1) / per_line | 1U);
}

template <class Real>
TileAccumulator<Real>::TileAccumulator(const InnerLoops<Real>& loops,
                                       const PaddedTable<Real>& table, int tile_side,
                                       int max_vectors)
    : loops_(loops),
      table_(table),
      pitch_(row_pitch(table.layout(), tile_side) / 2),
      cells_(2 * pitch_ * (tile_side + table.layout().rows)),
      entries_(2 * (Plan::max_chunk_size + Plan::spare_entries)) {
  const int limit = std::min(max_vectors, loops.max_vectors);
  const auto rows = static_cast<int>(table.layout().rows);
  const int vectors = static_cast<int>(table.layout().line) / loops.lanes;
  // As few passes as the registers allow, and of nearly equal size.
  const int across = divide_up(vectors, limit);
  const int down = divide_up(rows, std::max(1, limit / vectors));
  for (int j = 0; j < down; ++j) {
    for (int i = 0; i < across; ++i) {
      const int row = rows * j / down;
      const int vector = vectors * i / across;
      const int height = rows * (j + 1) / down - row;
      slices_.push_back({static_cast<std::size_t>(row), static_cast<std::size_t>(height),
                         static_cast<std::size_t>(vector) * loops.lanes,
                         loops.pass(height, vectors * (i + 1) / across - vector, across == 1)});
    }
  }
}

template <class Real>
void TileAccumulator<Real>::gather(const Chunk& chunk, std::span<const Complex> values) {
  std::fill_n(entries_.data(), 2 * (chunk.entry_taps.size() + Plan::spare_entries), Real{0});
  loops_.gather(reinterpret_cast<const double*>(values.data()), chunk.lines.data(),
                chunk.lines.size(), entries_.data());
}

template <class Real>
void TileAccumulator<Real>::add(const Chunk& chunk, const Chunk& next,
                                std::span<const Complex> values) {
  gather(chunk, values);
  const TapLayout& layout = table_.layout();
  for (std::size_t index = 0; index < slices_.size(); ++index) {
    const Slice& slice = slices_[index];
    slice.pass({.groups = chunk.groups.data(),
                .group_count = chunk.groups.size(),
                .run_cells = chunk.run_cells.data(),
                .entry_taps = chunk.entry_taps.data(),
                .entry_values = entries_.data(),
                .taps = table_.plane(chunk.plane) + layout.row_stride * slice.row + slice.column,
                .tap_line = layout.line,
                .tap_row = layout.row_stride,
                .cells = &cells_[2 * pitch_ * slice.row + slice.column],
                .cell_line = pitch_,
                .ahead = prefetches(chunk, next, index, values)});
  }
}

template <class Real>
Prefetches TileAccumulator<Real>::prefetches(const Chunk& chunk, const Chunk& next,
                                             std::size_t slice,
                                             std::span<const Complex> values) const {
  const TapLayout& layout = table_.layout();
  const std::size_t runs = chunk.run_cells.size();
  const std::size_t passes_left = slices_.size() - slice;
  const Slice& coming = slices_[(slice + 1) % slices_.size()];
  const Real* rows = table_.plane((passes_left == 1 ? next : chunk).plane) + layout.lead +
                     layout.row_stride * coming.row;
  const std::size_t bytes = coming.height * layout.row_stride * sizeof(Real);
  // The values are fetched by the last passes, so that they are still in the cache when needed.
  const std::size_t lines = next.lines.size();
  const bool fetches_values = (passes_left - 1) * runs < lines;
  return {.block = reinterpret_cast<const char*>(rows),
          .block_step = std::min((bytes + runs - 1) / runs, Prefetches::max_block_step),
          .values = reinterpret_cast<const double*>(values.data()),
          .lines = next.lines.data() + (lines - std::min(lines, passes_left * runs)),
          .line_step = fetches_values ? sizeof(GatherLine) : 0};
}

template <class Real>
void TileAccumulator<Real>::drain(std::span<const Chunk> chunks, Grid& grid, TileLocks& locks) {
  int left = grid.side(), top = grid.side(), right = 0, bottom = 0;
  for (const Chunk& chunk : chunks) {
    left = std::min(left, chunk.box.x);
    top = std::min(top, chunk.box.y);
    right = std::max(right, chunk.box.x + chunk.box.width);
    bottom = std::max(bottom, chunk.box.y + chunk.box.height);
  }
  const auto tile_end = [](int cell) { return (cell / Grid::tile_side + 1) * Grid::tile_side; };
  for (int y = top; y < bottom; y = tile_end(y)) {
    for (int x = left; x < right; x = tile_end(x)) {
      Real* out = reinterpret_cast<Real*>(grid.cell<Real>(x, y));
      if (out == nullptr) continue;  // No footprint reaches this tile.
      const std::scoped_lock lock(locks.of(grid.tile_of(x, y)));
      for (int row = y; row < std::min(bottom, tile_end(y)); ++row, out += 2 * grid.row_stride()) {
        Real* real = &cells_[2 * pitch_ * (row - chunks[0].y) + (x - chunks[0].x)];
        loops_.drain(real, real + pitch_, std::min(right, tile_end(x)) - x, out);
      }
    }
  }
}

template class TileAccumulator<float>;
template class TileAccumulator<double>;

}  // namespace fringe::gridding
