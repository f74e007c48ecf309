// A grid to degrid, the reference values, and how far others are from them.
#pragma once

#include "kernels/uv/stored_case.hpp"
#include "support/random.hpp"

namespace fringe::degridding {

// Fills the covered tiles with noise, the same every time, and the problem's values with the plain
// sums in double. Of a large Aw-projection it computes an even sample of every baseline's values.
uv::Case make_case(uv::Problem problem);

// Compares with `factor` times the case's values. REQUIRES: |factor| = 1.
Check compare_values(std::span<const Complex> actual, const uv::Case& expected, Complex factor = 1);

// The plain sum for each visibility. REQUIRES: `grid` is in double, and has the tiles under them.
void set_expected(const Geometry& geometry, const Grid& grid, std::span<Complex> values);

// Works out the answers of a few more visibilities, drawn from the unchecked ones.
void widen_sample(uv::Case& known, Random& random);

}  // namespace fringe::degridding
