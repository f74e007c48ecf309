// What `run`, `sweep` and `reproduce` share.
#pragma once

#include <optional>

#include "cli/command.hpp"
#include "harness/sweep/request.hpp"

namespace fringe::cli {

struct Measuring : SweepRequest {
  void declare(Options& options);
  // Measures the sweep, or lists its points, and returns the exit status.
  int perform(Sweep sweep, const Context& context) const;
};

}  // namespace fringe::cli
