// A quarter of the table in double. Errors are measured against the largest value, which fixed
// point serves better than half-precision floats. Gains time only where the table comes from memory
// again and again.
#include "kernels/gridding/representation/compact_table.hpp"
#include "kernels/gridding/tuned_gridder.hpp"

namespace fringe::gridding {
namespace {

template <class Real>
class Int16Table final : public TunedGridder<Real> {
  std::unique_ptr<uv::TapSource<Real>> make_taps(std::span<const std::uint32_t> planes,
                                                 const Settings& /*settings*/) const override {
    return std::make_unique<CompactTable<Real, NarrowPlane<std::int16_t>>>(
        *this->geometry().kernels, planes, this->shape());
  }
};

}  // namespace

FRINGE_REGISTER(registry) {
  registry.add(tuned_gridder<Int16Table>({
      .name = "int16-table",
      .idea = "The kernel table stored as 16-bit integers, scaled for each plane",
      .tolerance = 1e-3,
  }));
}

}  // namespace fringe::gridding
