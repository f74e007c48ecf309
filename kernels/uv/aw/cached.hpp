// The gridder and degridder behind aw-cache.
#pragma once

#include "fringe/kernel.hpp"
#include "kernels/uv/problem.hpp"

namespace fringe::uv {

// For Registry::add().
VariantInfo cached_variant(Direction direction);

}  // namespace fringe::uv
