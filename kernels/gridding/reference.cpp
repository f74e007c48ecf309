// The plain loop, one visibility at a time in the order of the file, on a dense grid. It is the
// baseline that the other variants are ranked against, and wins only where preparation dominates.
#include "fringe/gridding.hpp"

namespace fringe::gridding {
namespace {

template <class Real>
class Reference final : public Gridder {
 public:
  void prepare(const Geometry& geometry, const Settings& /*settings*/) override {
    geometry_ = geometry;
    taps_.resize(geometry.kernels->taps.size());
    for (std::size_t n = 0; n < taps_.size(); ++n) taps_[n] = Cell(geometry.kernels->taps[n]);
  }

  void run(std::span<const Complex> values, Grid& grid) override {
    const int support = geometry_.kernels->support;
    const std::size_t stride = grid.row_stride();
    for (std::size_t n = 0; n < values.size(); ++n) {
      const Footprint& footprint = geometry_.footprints[n];
      const Cell value(values[n]);
      const Cell* kernel = &taps_[footprint.kernel * geometry_.kernels->taps_per_kernel()];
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

 private:
  using Cell = std::complex<Real>;

  Geometry geometry_;
  Buffer<Cell> taps_;
};

}  // namespace

FRINGE_REGISTER(registry) {
  registry.add(gridder<Reference>({
      .name = "reference",
      .idea = "The plain serial loop on a dense grid",
  }));
}

}  // namespace fringe::gridding
