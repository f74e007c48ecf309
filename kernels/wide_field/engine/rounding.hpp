// A model of the rounding error in a grid, before the correction amplifies it.
#pragma once

#include <algorithm>
#include <cmath>

namespace fringe::wide_field {

struct Rounding {
  // Of the transforms and the short sums together, in units of the last place.
  static constexpr double transform_ulps = 3;
  // A sum of n like terms is off by a quarter of the root of n. The rest is room for chance: few
  // cells hold most of that error, and few pixels most of its amplification.
  static constexpr double term_ulps = 0.375;

  // `terms` is how many points a cell sums.
  Rounding(double epsilon, int real_bytes, double terms)
      : unit(real_bytes == 4 ? 0x1p-24 : 0x1p-53) {
    // A task whose points all fall on one cell may take half of epsilon.
    const double most = std::clamp(std::pow(epsilon / 2 / (term_ulps * unit), 2), 256.0, 1e5);
    task_points = static_cast<int>(most);
    // The cell sums within each task, and then the tasks.
    ulps = std::hypot(transform_ulps, term_ulps * std::sqrt(std::min(terms, most) + terms / most));
  }

  double error() const { return ulps * unit; }

  double unit;
  int task_points;
  double ulps;
};

}  // namespace fringe::wide_field
