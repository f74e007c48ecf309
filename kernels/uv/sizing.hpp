// The grid and the w-kernels that an observation needs.
#pragma once

#include <optional>
#include <vector>

#include "model/visibilities.hpp"

namespace fringe::uv {

// The SDP parametric model's: the w-kernel out to 1 % of its peak, combined with one of 9 cells.
// It is odd, and may lie beyond KernelTable::max_support.
double fitted_support(double largest_w, double theta);

// The largest magnitudes, in wavelengths.
struct Reach {
  double uv = 0;
  double w = 0;
};

// Of all finite coordinates, flagged or not. Throws InputError if there are none off the origin.
Reach reach_of(const VisibilitySource& source);

struct Sizing {
  double theta = 0;
  double lambda = 0;
  int support = 0;
  std::vector<double> plane_w{};
};

// What is not given is chosen as docs/observations.md says. Throws InputError beyond the limits.
Sizing sizing_for(Reach reach, std::optional<double> theta, std::optional<int> support);

}  // namespace fringe::uv
