// One thread's private copy of a tile, with a margin for the footprints that overhang it.
#pragma once

#include <mutex>
#include <span>
#include <vector>

#include "kernels/gridding/tuned/plan.hpp"

namespace fringe::gridding {

// Lets one thread at a time add to each tile of a grid.
class TileLocks {
 public:
  std::mutex& of(std::uint32_t tile) { return locks_[tile % locks_.size()].mutex; }

 private:
  struct alignas(64) Lock {
    std::mutex mutex;
  };
  std::vector<Lock> locks_ = std::vector<Lock>(1021);  // A prime, so that rows do not collide.
};

template <class Real>
class alignas(64) TileAccumulator {
 public:
  // What a plan for this accumulator takes as its row pitch.
  static std::size_t row_pitch(const TapLayout& layout, int tile_side);

  // A pass sums at most `max_vectors` vectors of cells.
  TileAccumulator(const InnerLoops<Real>& loops, const PaddedTable<Real>& table, int tile_side,
                  int max_vectors);

  // Sums a chunk's values into its entries. REQUIRES: at least GatherLine::width values.
  void gather(const Chunk& chunk, std::span<const Complex> values);
  // Grids a chunk, and meanwhile fetches what `next` will need.
  // REQUIRES: every chunk since the last drain() is of the same tile.
  void add(const Chunk& chunk, const Chunk& next, std::span<const Complex> values);
  // Moves the sums of `chunks` into the grid.
  void drain(std::span<const Chunk> chunks, Grid& grid, TileLocks& locks);

 private:
  // The part of the footprint that one pass covers.
  struct Slice {
    std::size_t row;
    std::size_t height;
    std::size_t column;
    typename InnerLoops<Real>::PassFunction pass;
  };

  Prefetches prefetches(const Chunk& chunk, const Chunk& next, std::size_t slice,
                        std::span<const Complex> values) const;

  InnerLoops<Real> loops_;
  const PaddedTable<Real>& table_;
  std::vector<Slice> slices_;
  std::size_t pitch_;
  Buffer<Real> cells_;
  Buffer<Real> entries_;
};

}  // namespace fringe::gridding
