// The gridder and degridder behind aw-fft and aw-wrapped. Convolution is linear, so the w-kernels
// of values that share a cell and a pair of A-kernels are summed first and convolved once, and the
// convolutions in a cell are summed before they are transformed back.
#pragma once

#include "kernels/uv/aw/transform.hpp"
#include "kernels/uv/problem.hpp"

namespace fringe::uv {

// Wrapping around errs by about the size of the kernels at their edges.
constexpr double wrapped_tolerance = 0.02;

// Completes `info` for Registry::add().
VariantInfo on_the_fly_variant(Direction direction, Convolution convolution, VariantInfo info);

}  // namespace fringe::uv
