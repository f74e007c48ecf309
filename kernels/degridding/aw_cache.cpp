// The adjoint of the gridder aw-cache, with the same cache. Loses where kernels are seldom reused.
#include "kernels/gridding/aw/cached.hpp"

namespace fringe::degridding {

FRINGE_REGISTER(registry) {
  registry.add(gridding::cached_variant(gridding::Direction::degridding));
}

}  // namespace fringe::degridding
