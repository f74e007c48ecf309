// Keeps the most recently used combined kernels, and convolves by FFT on a miss. Loses where few
// visibilities share both their A-kernels and their w-kernel, as in the SOW's snapshot.
#include "kernels/uv/aw/cached.hpp"

namespace fringe::gridding {

FRINGE_REGISTER(registry) { registry.add(uv::cached_variant(uv::Direction::gridding)); }

}  // namespace fringe::gridding
