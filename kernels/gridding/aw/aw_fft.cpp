// Convolves on the fly by FFT, once for all values that share a cell and a pair of A-kernels.
// Loses without A-kernels, where it is only a plain bucketed gridder.
#include "kernels/uv/aw/on_the_fly.hpp"

namespace fringe::gridding {

FRINGE_REGISTER(registry) {
  registry.add(uv::on_the_fly_variant(
      uv::Direction::gridding, uv::Convolution::exact,
      {.name = "aw-fft",
       .idea = "Aw on the fly by FFT, one convolution for a cell and beam pair"}));
}

}  // namespace fringe::gridding
