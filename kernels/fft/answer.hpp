// What is known of the reference image without any FFT, and how far another image is from that.
//
// The whole image by direct summation would take too long. Its sum along each row and each column,
// under seeded weights, takes no longer than a few rows, and every pixel is in two such sums.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "fringe/grid.hpp"
#include "fringe/kernel.hpp"

namespace fringe::fft {

struct Sums {
  std::vector<double> of_rows;
  std::vector<double> of_columns;
};

// REQUIRES, here and below: `grid` is in double.
Sums expected_sums(const Grid& grid);

// Copies one row of the image under test. Several threads call it at once.
using RowReader = std::function<void(int y, std::span<double> pixels)>;

// Compares an image with `sign` times that of `grid`, in all sums and at its brightest pixel. No
// weight is below 1 in magnitude, so a wrong pixel shows at no less than its size.
Check compare_image(const RowReader& read, const Grid& grid, const Sums& expected, double sign);

}  // namespace fringe::fft
