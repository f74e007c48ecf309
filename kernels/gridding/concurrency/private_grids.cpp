// Each thread has a sparse grid of its own, and the team sums them at the end, so nothing is shared
// meanwhile. Loses with many threads: memory and reduction time grow with their number.
#include "kernels/gridding/concurrency/thread_grids.hpp"
#include "kernels/gridding/tuned_gridder.hpp"

namespace fringe::gridding {
namespace {

template <class Real>
class AlwaysPrivate final : public WithThreadGrids<Real> {
 public:
  using WithThreadGrids<Real>::WithThreadGrids;
  void add(const uv::Patch<Real>& part, std::uint32_t /*label*/, Grid& grid) override {
    this->add_privately(part, grid);
  }
};

template <class Real>
using PrivateGrids = WithScheme<Real, AlwaysPrivate>;

}  // namespace

FRINGE_REGISTER(registry) {
  registry.add(tuned_gridder<PrivateGrids>({
      .name = "private-grids",
      .idea = "A sparse grid for each thread and a reduction, in any order",
      .parameters = {order_parameter()},
  }));
}

}  // namespace fringe::gridding
