// What `run`, `sweep` and `reproduce` share.
#pragma once

#include <optional>

#include "cli/command.hpp"
#include "harness/shard.hpp"
#include "harness/sweep_file.hpp"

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
  std::optional<Shard> shard;
  Resolution original;  // Of a sweep that is being reproduced.

  void declare(Options& options);
  // Checks the options, and puts those into the sweep that override it.
  void apply_to(Sweep& sweep) const;
  void require_out() const;
  // Measures the sweep, or lists its points, and returns the exit status.
  int perform(Sweep sweep, const Context& context) const;
};

}  // namespace fringe::cli
