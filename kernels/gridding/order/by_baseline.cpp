// Takes each baseline's track whole, whatever order the input arrives in. Loses to a global sort,
// because baselines that cross the same cells and w-planes do not meet.
#include "kernels/gridding/tuned_gridder.hpp"

namespace fringe::gridding {
namespace {

template <class Real>
class ByBaseline final : public TunedGridder<Real> {
  uv::Order order(const Settings& /*settings*/) const override { return uv::Order::baseline; }
};

}  // namespace

FRINGE_REGISTER(registry) {
  registry.add(tuned_gridder<ByBaseline>({
      .name = "by-baseline",
      .idea = "One baseline after another, each sorted into buckets",
  }));
}

}  // namespace fringe::gridding
