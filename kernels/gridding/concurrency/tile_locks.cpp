// The default's way of sharing the grid, with the order as a parameter so that it can be set
// against the other schemes. Loses where many threads finish small patches of the same tile.
#include "kernels/gridding/tuned_gridder.hpp"

namespace fringe::gridding {

FRINGE_REGISTER(registry) {
  registry.add(tuned_gridder<TunedGridder>({
      .name = "tile-locks",
      .idea = "A lock for each tile of the grid, in any order",
      .parameters = {order_parameter()},
  }));
}

}  // namespace fringe::gridding
