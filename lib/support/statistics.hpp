#pragma once

#include <algorithm>
#include <vector>

namespace fringe {

// Both REQUIRE at least one value.
inline double median(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

// The range over the median.
inline double spread(const std::vector<double>& values) {
  return (std::ranges::max(values) - std::ranges::min(values)) / median(values);
}

}  // namespace fringe
