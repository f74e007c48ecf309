// The gridder and degridder behind aw-cache.
#pragma once

#include "fringe/kernel.hpp"
#include "kernels/gridding/problem.hpp"

namespace fringe::gridding {

// For Registry::add().
VariantInfo cached_variant(Direction direction);

}  // namespace fringe::gridding
