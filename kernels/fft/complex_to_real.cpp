// The image is real, so half of the spectrum determines it, in half the memory and half the flops.
// It loses to `sparse` where many of the grid's columns are empty.
#include "kernels/fft/dense.hpp"

namespace fringe::fft {
namespace {

template <class Real>
struct ComplexToReal final : DenseFft<Real> {
  ComplexToReal() : DenseFft<Real>(FftLayout::half) {}
};

}  // namespace

FRINGE_REGISTER(registry) {
  registry.add(fft_variant<ComplexToReal>({
      .name = "hermitian",
      .idea = "FFTW's dense complex-to-real transform of half the grid, in place",
      .parameters = {dense_plan_parameter()},
      .threaded = true,
  }));
}

}  // namespace fringe::fft
