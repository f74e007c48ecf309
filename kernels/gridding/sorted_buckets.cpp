// Sorts visibilities by band of w-planes and by tile, sums each cell's in vector registers, and
// keeps only a slice of the kernel table in use at a time. Threads sum into private tiles, and lock
// a tile of the sparse grid only to add a finished one. Loses where the data are gridded once with
// a tiny kernel, because the sorting then costs more than it saves.
#include "kernels/gridding/tuned_gridder.hpp"

namespace fringe::gridding {

FRINGE_REGISTER(registry) {
  registry.add(tuned_gridder<TunedGridder>({
      .name = "sorted-buckets",
      .idea = "Sorted by w and tile, vectorised, private tiles added to a sparse grid under locks",
  }));
}

}  // namespace fringe::gridding
