// Grids with a window in u, v and w, one w-plane at a time, and transforms the whole grid for each
// plane. It serves any field. Loses where w is large, because the transforms then take the time.
#include "kernels/wide_field/engine/layered_imager.hpp"

namespace fringe::wide_field {
namespace {

template <class Real>
struct Stacking final : LayeredImager<Real> {
  Stacking() : LayeredImager<Real>(plan_stacking) {}
};

}  // namespace

FRINGE_REGISTER(registry) {
  registry.add(wide_field_imager<Stacking>(layered({
      .name = "w-stacking",
      .idea = "A three-dimensional window, and a transform of the whole grid for each w-plane",
      .parameters = window_parameters(),
  })));
}

}  // namespace fringe::wide_field
