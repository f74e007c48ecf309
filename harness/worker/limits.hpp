#pragma once

#include <limits>

namespace fringe {

// What one worker may take.
struct Limits {
  double timeout_s = std::numeric_limits<double>::infinity();
  double resident_bytes = std::numeric_limits<double>::infinity();
};

}  // namespace fringe
