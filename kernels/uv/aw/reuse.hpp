// How soon combined kernels are used again. A visibility's reuse distance is the number of other
// kernels used since its own was last used. An LRU cache misses exactly where that is not below its
// capacity, so one scan gives the misses of every size.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "fringe/geometry.hpp"

namespace fringe::uv {

class ReuseProfile {
 public:
  static constexpr double most_bytes_per_visibility = 32;

  ReuseProfile() = default;
  // Of the visibilities `members`, in that order. REQUIRES: `geometry` has beams.
  ReuseProfile(const Geometry& geometry, std::span<const std::uint32_t> members);

  std::uint64_t distinct_kernels() const { return uses_.first_uses; }
  std::uint64_t misses(std::uint64_t capacity) const { return uses_.at_least(capacity); }
  // The sequences of one pair of A-kernels that hold a miss. Each needs their product.
  std::uint64_t products(std::uint64_t capacity) const { return sequences_.at_least(capacity); }

 private:
  struct Histogram {
    std::vector<std::uint32_t> by_distance;
    std::uint64_t first_uses = 0;  // Their distance is infinite.

    void add(std::uint32_t distance);
    std::uint64_t at_least(std::uint64_t distance) const;
  };

  Histogram uses_;
  Histogram sequences_;  // Of each sequence's largest distance.
};

}  // namespace fringe::uv
