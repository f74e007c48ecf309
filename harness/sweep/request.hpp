// How a user asks for a sweep to be measured, before any of it is checked.
#pragma once

#include "harness/sweep/shard.hpp"
#include "harness/sweep/sweep_file.hpp"

namespace fringe {

struct SweepRequest {
  std::string out;
  std::string data;
  std::optional<int> repetitions;
  double timeout_s = 600;
  std::string max_memory;
  std::string ceilings;
  std::string counters = "auto";
  bool dry_run = false;
  bool nsight = false;
  bool ignores_load = false;
  std::vector<std::string> labels;  // Each NAME=VALUE.
  std::optional<Shard> shard;
  std::vector<std::string> only;               // Identifiers of points.
  std::vector<std::filesystem::path> plugins;  // Loaded already.
  Resolution original;                         // Of a sweep that is being reproduced.

  // Checks the options, and puts those into the sweep that override it. Throws InputError.
  void apply_to(Sweep& sweep) const;
  void require_out() const;
};

}  // namespace fringe
