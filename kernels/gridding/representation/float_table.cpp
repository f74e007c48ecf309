// Halves the table of a double-precision gridder. Loses accuracy, and gains time only where the
// table comes from memory again and again.
#include "kernels/gridding/representation/compact_table.hpp"
#include "kernels/gridding/tuned_gridder.hpp"

namespace fringe::gridding {
namespace {

template <class Real>
class FloatTable final : public TunedGridder<Real> {
  std::unique_ptr<uv::TapSource<Real>> make_taps(std::span<const std::uint32_t> planes,
                                                 const Settings& /*settings*/) const override {
    return std::make_unique<CompactTable<Real, NarrowPlane<float>>>(*this->geometry().kernels,
                                                                    planes, this->shape());
  }
};

}  // namespace

FRINGE_REGISTER(registry) {
  registry.add(tuned_gridder<FloatTable>({
      .name = "float-table",
      .idea = "The kernel table stored in float, whatever the precision of the sums",
      .tolerance = 1e-4,
  }));
}

}  // namespace fringe::gridding
