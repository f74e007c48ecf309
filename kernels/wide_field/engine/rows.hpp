// What the fast imagers know of the rows before they choose their parameters.
#pragma once

#include <array>
#include <vector>

#include "fringe/wide_field.hpp"

namespace fringe::wide_field {

// Consecutive rows, and their values.
struct RowRange {
  std::size_t begin = 0;
  std::size_t end = 0;
  std::size_t first_value = 0;
  std::size_t values = 0;

  std::size_t rows() const { return end - begin; }
};

// Cuts `range` into at most `count` parts with about equally many values. None is empty.
std::vector<RowRange> split_rows(const WideFieldProblem& problem, RowRange range,
                                 std::size_t count);

struct Survey {
  // Throws InputError if a coordinate or a frequency is not finite.
  explicit Survey(const WideFieldProblem& problem);

  std::vector<double> highest_hz;  // For each band.
  bool are_channels_ordered = true;
  std::array<double, 3> reach{};  // The largest |u|, |v| and |w|, in wavelengths.
};

}  // namespace fringe::wide_field
