// The plain loop, one visibility at a time in the order of the file, on a dense grid. It is the
// baseline that the other variants are ranked against, and wins only where preparation dominates.
#include "fringe/degridding.hpp"
#include "kernels/uv/plain_operator.hpp"

namespace fringe::degridding {
namespace {

template <class Real>
class Reference final : public uv::PlainOperator<Degridder, Real> {
 public:
  void run(const Grid& grid, std::span<Complex> values) override {
    using Cell = std::complex<Real>;
    const int support = this->geometry_.kernels->support;
    uv::DirectKernels<Real>& kernels = this->kernels_.value();
    kernels.restart();
    for (std::size_t n = 0; n < values.size(); ++n) {
      const Cell* kernel = kernels.of(n);
      const Cell* cells =
          grid.cell<Real>(this->geometry_.footprints[n].x, this->geometry_.footprints[n].y);
      Cell sum = 0;
      for (int j = 0; j < support; ++j, kernel += support, cells += grid.row_stride()) {
        for (int i = 0; i < support; ++i) {
          // Written out: the operator's care for infinities would slow it.
          sum += Cell(kernel[i].real() * cells[i].real() - kernel[i].imag() * cells[i].imag(),
                      kernel[i].real() * cells[i].imag() + kernel[i].imag() * cells[i].real());
        }
      }
      values[n] = sum;
    }
  }
};

}  // namespace

FRINGE_REGISTER(registry) {
  registry.add(degridder<Reference>({
      .name = "reference",
      .idea = "The plain serial loop on a dense grid; Aw by direct convolution",
  }));
}

}  // namespace fringe::degridding
