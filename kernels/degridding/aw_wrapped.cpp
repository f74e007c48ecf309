// The adjoint of the gridder aw-wrapped. Loses where kernels are not small at their edges.
#include "kernels/uv/aw/on_the_fly.hpp"

namespace fringe::degridding {

FRINGE_REGISTER(registry) {
  registry.add(
      uv::on_the_fly_variant(uv::Direction::degridding, uv::Convolution::wrapped,
                             {.name = "aw-wrapped",
                              .idea = "aw-fft at the kernels' own size, which wraps around",
                              .tolerance = uv::wrapped_tolerance}));
}

}  // namespace fringe::degridding
