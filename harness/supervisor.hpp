// Takes a sweep through its points, each in a worker. It starts no OpenMP itself.
#pragma once

#include "harness/limits.hpp"
#include "harness/record.hpp"
#include "harness/sweep.hpp"

namespace fringe {

struct RunOptions {
  std::filesystem::path out;
  std::vector<std::filesystem::path> plugins;
  Limits limits;
  std::filesystem::path ceilings;      // A machine.json to take them from, instead of measuring.
  bool nsight = false;                 // Add a pass under Nsight Compute to each point on a GPU.
  std::vector<std::string> sources{};  // Of counters.
};

// Measures the points that the folder does not hold yet, and returns the records of all. Every
// input is made before the first point, so bad input throws InputError before anything is stored.
// REQUIRES: `sweep` is resolved.
std::vector<Record> run_sweep(const Sweep& sweep, const Registry& registry,
                              const Topology& topology, const RunOptions& options);

}  // namespace fringe
