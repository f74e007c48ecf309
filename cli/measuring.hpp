// What `run` and `sweep` share.
#pragma once

#include <optional>

#include "cli/command.hpp"
#include "harness/sweep.hpp"

namespace fringe::cli {

struct Measuring {
  std::string out;
  std::string data;
  std::optional<int> repetitions;
  double timeout_s = 600;
  std::string max_memory;
  std::string ceilings;
  std::string counters = "auto";
  bool dry_run = false;
  bool nsight = false;

  void declare(Options& options);
  // Measures the sweep, or lists its points, and returns the exit status.
  int perform(Sweep sweep, const Context& context) const;
};

}  // namespace fringe::cli
