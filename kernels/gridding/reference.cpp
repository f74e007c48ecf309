// The plain loop, one visibility at a time in the order of the file, on a dense grid. It is the
// baseline that the other variants are ranked against, and wins only where preparation dominates.
#include "fringe/gridding.hpp"
#include "kernels/uv/plain_operator.hpp"

namespace fringe::gridding {
namespace {

template <class Real>
class Reference final : public uv::PlainOperator<Gridder, Real> {
 public:
  void run(std::span<const Complex> values, Grid& grid) override {
    using Cell = std::complex<Real>;
    const int support = this->geometry_.kernels->support;
    const std::size_t stride = grid.row_stride();
    uv::DirectKernels<Real>& kernels = this->kernels_.value();
    kernels.restart();
    for (std::size_t n = 0; n < values.size(); ++n) {
      const Footprint& footprint = this->geometry_.footprints[n];
      const Cell value(values[n]);
      const Cell* kernel = kernels.of(n);
      Cell* cells = grid.cell<Real>(footprint.x, footprint.y);
      for (int j = 0; j < support; ++j, kernel += support, cells += stride) {
        for (int i = 0; i < support; ++i) {
          // conj(kernel) * value, written out: the operator's care for infinities would slow it.
          cells[i] += Cell(kernel[i].real() * value.real() + kernel[i].imag() * value.imag(),
                           kernel[i].real() * value.imag() - kernel[i].imag() * value.real());
        }
      }
    }
  }
};

}  // namespace

FRINGE_REGISTER(registry) {
  registry.add(gridder<Reference>({
      .name = "reference",
      .idea = "The plain serial loop on a dense grid; Aw by direct convolution",
  }));
}

}  // namespace fringe::gridding
