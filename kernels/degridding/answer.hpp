// A grid to degrid, the reference values, and how far others are from them.
#pragma once

#include "kernels/uv/stored_case.hpp"

namespace fringe::degridding {

// Fills the covered tiles with noise, the same every time, and the problem's values with the plain
// sums in double. Of a large Aw-projection it computes an even sample of every baseline's values.
uv::Case make_case(uv::Problem problem);

// Compares with `factor` times the case's values. REQUIRES: |factor| = 1.
Check compare_values(std::span<const Complex> actual, const uv::Case& expected, Complex factor = 1);

}  // namespace fringe::degridding
