// Each rank grids the baselines that it has read, and the occupied tiles are summed along a tree.
// No visibility is sent. Loses where every rank covers most of the grid, because each tile then
// is sent once for every rank.
#include "kernels/gridding/mpi/distributed.hpp"

namespace fringe::gridding {

FRINGE_REGISTER(registry) {
  registry.add(distributed_gridder(
      registry,
      {.name = "mpi-baselines",
       .idea = "MPI ranks grid their own baselines, and sum only the occupied tiles"},
      [](const VariantInfo& inner, Settings settings) {
        return std::make_unique<Distributed>(inner, std::move(settings));
      }));
}

}  // namespace fringe::gridding
