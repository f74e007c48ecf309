// Sorts nothing, so a chunk is only what follows in the input without leaving its band of w-planes.
// Prepares fastest. Loses because few visibilities share a cell or a kernel that is still in the
// cache.
#include "kernels/gridding/tuned_gridder.hpp"

namespace fringe::gridding {
namespace {

template <class Real>
class AsStored final : public TunedGridder<Real> {
  uv::Order order(const Settings& /*settings*/) const override { return uv::Order::stored; }
};

}  // namespace

FRINGE_REGISTER(registry) {
  registry.add(tuned_gridder<AsStored>({
      .name = "as-stored",
      .idea = "The tuned loop on the visibilities as they are stored",
  }));
}

}  // namespace fringe::gridding
