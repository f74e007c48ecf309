// Visibilities sorted by tile, and within a tile by w-plane.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "fringe/gridding.hpp"

namespace fringe::gridding {

// Consecutive visibilities of one bucket. Tracks are smooth, so sorting these is far cheaper than
// sorting visibilities.
struct Stretch {
  std::uint32_t tile;  // Row by row.
  std::uint32_t plane;
  std::uint32_t first;
  std::uint32_t count;
};

struct Bucket {
  int x;  // The tile's first cell. A footprint belongs to the tile that holds its first cell.
  int y;
  std::uint32_t plane;
  std::span<const Stretch> stretches;  // In the order of the file.
};

class Buckets {
 public:
  // REQUIRES: `tile_side` is a power of two.
  Buckets(const Geometry& geometry, int tile_side);

  int tile_side() const { return tile_side_; }
  const std::vector<Bucket>& all() const { return buckets_; }
  // The planes in use, ascending.
  std::vector<std::uint32_t> planes() const;

 private:
  int tile_side_;
  Buffer<Stretch> stretches_;
  std::vector<Bucket> buckets_;
};

}  // namespace fringe::gridding
