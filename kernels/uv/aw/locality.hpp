// The SOW's kernel-locality model: what a cache of combined kernels would miss, hold and cost in
// the variant aw-cache. Counts come from reuse distances, and time from costs measured on this
// machine.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "kernels/uv/problem.hpp"

namespace fringe::uv {

// On one thread.
struct CacheCosts {
  double hit_s;
  double miss_s;  // Without the product.
  double product_s;
  double beam_s;  // To transform an A-kernel, on the whole team.
};

struct LocalityPrediction {
  std::uint64_t cache;  // Kernels kept by all threads together.
  std::uint64_t hits;
  std::uint64_t misses;
  std::uint64_t products;
  double bytes;
  double seconds;  // If each thread has a core to itself.
  CacheCosts costs;
};

// One for each of `caches`. It sees no values. `settings` gives `isa` and `precision`. Throws
// InputError if memory is short. REQUIRES: `geometry` has beams and a visibility.
std::vector<LocalityPrediction> predict_locality(const Geometry& geometry,
                                                 std::span<const std::uint64_t> caches,
                                                 const Settings& settings, std::size_t threads,
                                                 Direction direction);

}  // namespace fringe::uv
