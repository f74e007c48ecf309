// The adjoint of the gridder aw-wrapped. Loses where kernels are not small at their edges.
#include "kernels/gridding/aw/on_the_fly.hpp"

namespace fringe::degridding {

FRINGE_REGISTER(registry) {
  registry.add(
      gridding::on_the_fly_variant(gridding::Direction::degridding, gridding::Convolution::wrapped,
                                   {.name = "aw-wrapped",
                                    .idea = "aw-fft at the kernels' own size, which wraps around",
                                    .tolerance = gridding::wrapped_tolerance}));
}

}  // namespace fringe::degridding
