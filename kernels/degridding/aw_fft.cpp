// The adjoint of the gridder aw-fft: the cells under a footprint are correlated with a product of
// A-kernels once, and each value is then a sum over its w-kernel. Loses without A-kernels.
#include "kernels/uv/aw/on_the_fly.hpp"

namespace fringe::degridding {

FRINGE_REGISTER(registry) {
  registry.add(uv::on_the_fly_variant(
      uv::Direction::degridding, uv::Convolution::exact,
      {.name = "aw-fft",
       .idea = "Aw on the fly by FFT, one correlation for a cell and beam pair"}));
}

}  // namespace fringe::degridding
