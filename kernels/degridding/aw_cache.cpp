// The adjoint of the gridder aw-cache, with the same cache. Loses where kernels are seldom reused.
#include "kernels/uv/aw/cached.hpp"

namespace fringe::degridding {

FRINGE_REGISTER(registry) { registry.add(uv::cached_variant(uv::Direction::degridding)); }

}  // namespace fringe::degridding
