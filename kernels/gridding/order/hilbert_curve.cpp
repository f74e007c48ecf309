// Successive tiles are neighbours at every scale, so the margins that they share are still in the
// cache. Gains little where adding tiles to the grid is a small part of the time, and sorts slower.
#include "kernels/gridding/tuned_gridder.hpp"

namespace fringe::gridding {
namespace {

template <class Real>
class HilbertCurve final : public TunedGridder<Real> {
  uv::Order order(const Settings& /*settings*/) const override { return uv::Order::curve; }
};

}  // namespace

FRINGE_REGISTER(registry) {
  registry.add(tuned_gridder<HilbertCurve>({
      .name = "hilbert-curve",
      .idea = "Sorted buckets whose tiles follow a Hilbert curve",
  }));
}

}  // namespace fringe::gridding
