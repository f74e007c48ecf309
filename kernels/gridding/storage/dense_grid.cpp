// One row-major array, which needs no list of tiles in advance. Loses on a large grid, where each
// row of a footprint lies on a page of its own.
#include "kernels/gridding/tuned_gridder.hpp"

namespace fringe::gridding {
namespace {

template <class Real>
class DenseGrid final : public TunedGridder<Real> {
 public:
  GridStorage storage() const override { return GridStorage::dense; }
};

}  // namespace

FRINGE_REGISTER(registry) {
  registry.add(tuned_gridder<DenseGrid>({
      .name = "dense-grid",
      .idea = "Sorted buckets on a dense grid instead of a sparse one",
  }));
}

}  // namespace fringe::gridding
