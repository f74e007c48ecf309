// Grids in three dimensions within small boxes, and sums each box's w-planes in the image of a
// subgrid, so that only a few layers need a transform of the whole grid. Loses close to the
// horizon, where no subgrid holds the screens, and there it falls back on w-stacking.
#include "kernels/wide_field/engine/over_ranks.hpp"

namespace fringe::wide_field {
namespace {

template <class Real>
struct Towers final : OverRanks<Real> {
  Towers() : OverRanks<Real>(plan_towers) {}
};

}  // namespace

FRINGE_REGISTER(registry) {
  std::vector<Parameter> parameters = window_parameters();
  std::ranges::copy(subgrid_parameters(), std::back_inserter(parameters));
  registry.add(wide_field_imager<Towers>(layered({
      .name = "w-towers",
      .idea = "W-stacking within subgrids, with compressed channels and few transforms of the grid",
      .parameters = parameters,
      .distributed = true,
      .default_ranks = 1,
  })));
}

}  // namespace fringe::wide_field
