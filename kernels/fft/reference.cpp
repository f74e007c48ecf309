// FFTW's complex transform of the whole grid, in place. It uses neither the symmetry nor the empty
// cells, and is the baseline that the other variants are ranked against.
#include "kernels/fft/dense.hpp"

namespace fringe::fft {
namespace {

template <class Real>
struct Reference final : DenseFft<Real> {
  Reference() : DenseFft<Real>(FftLayout::complex) {}
};

}  // namespace

FRINGE_REGISTER(registry) {
  registry.add(fft_variant<Reference>({
      .name = "reference",
      .idea = "FFTW's dense complex transform, in place",
      .parameters = {dense_plan_parameter()},
      .threaded = true,
  }));
}

}  // namespace fringe::fft
