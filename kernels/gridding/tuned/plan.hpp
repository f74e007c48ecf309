// Cuts buckets into chunks, and works out from the coordinates alone how each is gathered and
// summed.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "kernels/gridding/tuned/buckets.hpp"
#include "kernels/gridding/tuned/inner_loops.hpp"
#include "kernels/gridding/tuned/padded_table.hpp"

namespace fringe::gridding {

struct Chunk {
  int x;  // Its tile's first cell.
  int y;
  std::uint32_t plane;
  Grid::Box box;                      // Round its footprints, in the grid.
  std::span<const GatherLine> lines;  // A prefetch may read max_chunk_size lines past their end.
  std::span<const RunGroup> groups;
  std::span<const std::uint32_t> run_cells;
  std::span<const std::uint32_t> entry_taps;
};

class Plan {
 public:
  static constexpr int max_chunk_size = 32'768;
  // Values of a line that belong to another chunk go to these, which follow a chunk's own entries.
  static constexpr std::size_t spare_entries = 32;

  struct Options {
    int chunk_size;         // In visibilities, at most max_chunk_size.
    std::size_t row_pitch;  // From one row of a tile's cells to the next.
    TapLayout taps;
  };

  Plan(const Geometry& geometry, const Buckets& buckets, const Options& options);

  // In the order of their buckets.
  const std::vector<Chunk>& chunks() const { return chunks_; }
  std::uint64_t entries() const { return entries_; }

  // What the chunks point into: one for each planning thread.
  struct Storage {
    Buffer<GatherLine> lines;
    Buffer<RunGroup> groups;
    Buffer<std::uint32_t> run_cells;
    Buffer<std::uint32_t> entry_taps;
  };

 private:
  std::vector<Storage> storage_;
  std::vector<Chunk> chunks_;
  std::uint64_t entries_ = 0;
};

}  // namespace fringe::gridding
