// Grids or degrids in the order of the input, through a cache of combined kernels.
#pragma once

#include <optional>

#include "kernels/uv/aw/convolver.hpp"
#include "kernels/uv/aw/grouping.hpp"
#include "kernels/uv/aw/lru.hpp"
#include "kernels/uv/aw/window.hpp"

namespace fringe::uv {

// Each thread has a part of the cache, and the visibilities of some pairs of A-kernels. So no
// kernel is kept twice, no thread waits for another, and the counts do not depend on timing.
Groups cache_shares(const Geometry& geometry, std::size_t threads);
// The part of `cache` kernels that goes with one of them.
inline std::uint64_t share_of_cache(std::uint64_t cache, std::size_t share, std::size_t shares) {
  return cache / shares + (share < cache % shares ? 1 : 0);
}

// One thread's. Each pass starts with an empty cache.
template <class Real>
class CacheRunner {
 public:
  // All that it refers to must outlive it. `members` are the visibilities to visit.
  CacheRunner(const AwTables<Real>& tables, const Geometry& geometry,
              std::span<const std::uint32_t> members, std::size_t capacity);

  AwTally grid(std::span<const Complex> values, Grid& grid, WindowLocks& locks);
  AwTally degrid(const Grid& grid, std::span<Complex> values);
  std::size_t kernels_held() const { return lru_.size(); }

 private:
  // A visibility of the current stretch.
  struct Step {
    std::uint32_t visibility;
    Lru::Place place;
    bool needs_product;
    std::size_t first_piece;
  };

  template <class Visit>
  AwTally for_each_stretch(const Visit& visit);
  void add_step(std::uint32_t visibility);
  const Real* kernel_for(std::size_t index);

  const AwTables<Real>& tables_;
  const Transform<Real>& transform_;
  Geometry geometry_;
  std::span<const std::uint32_t> members_;
  Convolver<Real> convolver_;
  Window<Real> window_;
  Lru lru_;
  Buffer<Real> kernels_;
  Buffer<Real> patch_;
  Buffer<Real> product_;
  std::optional<BeamPair> pair_;  // Of the latest miss, whose product is kept.
  std::vector<Step> steps_;
  std::vector<const char*> pieces_;  // Of what the stretch's misses read, in order.
};

}  // namespace fringe::uv
