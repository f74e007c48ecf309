// aw-fft with transforms no larger than the kernels, as the SOW's authors accept: what the cut
// would drop comes back in at the opposite edge. Loses where kernels are not small at their edges.
#include "kernels/uv/aw/on_the_fly.hpp"

namespace fringe::gridding {

FRINGE_REGISTER(registry) {
  registry.add(
      uv::on_the_fly_variant(uv::Direction::gridding, uv::Convolution::wrapped,
                             {.name = "aw-wrapped",
                              .idea = "aw-fft at the kernels' own size, which wraps around",
                              .tolerance = uv::wrapped_tolerance}));
}

}  // namespace fringe::gridding
