// Keeps a band of the kernel table in the cache, and within it the order of the input. Loses
// where tracks overlap, because a cell's visibilities fall into different chunks.
#include "kernels/gridding/tuned_gridder.hpp"

namespace fringe::gridding {
namespace {

template <class Real>
class ByWPlane final : public TunedGridder<Real> {
  uv::Order order(const Settings& /*settings*/) const override { return uv::Order::plane; }
};

}  // namespace

FRINGE_REGISTER(registry) {
  registry.add(tuned_gridder<ByWPlane>({
      .name = "by-w-plane",
      .idea = "Sorted by w alone, so that the kernel table is read once",
  }));
}

}  // namespace fringe::gridding
