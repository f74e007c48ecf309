// Takes a sweep through its points, each in a worker. It starts no OpenMP itself.
#pragma once

#include "harness/limits.hpp"
#include "harness/machine/machine.hpp"
#include "harness/record.hpp"
#include "harness/shard.hpp"
#include "harness/sweep_file.hpp"

namespace fringe {

struct RunOptions {
  std::filesystem::path out;
  std::vector<std::filesystem::path> plugins;
  Limits limits;
  std::filesystem::path ceilings;      // A machine.json to take them from, instead of measuring.
  bool nsight = false;                 // Add a pass under Nsight Compute to each point on a GPU.
  std::vector<std::string> sources{};  // Of counters.
  std::optional<Shard> shard{};
  Resolution original{};  // Of a sweep that is being reproduced. Inputs that differ are refused.
};

// Measures the points that the folder does not hold yet, and returns the records of all, or of
// the shard's. Every input is made before the first point, so bad input throws InputError before
// anything is stored. REQUIRES: `sweep` is resolved.
std::vector<Record> run_sweep(const Sweep& sweep, const Registry& registry,
                              const Topology& topology, const RunOptions& options);

// Throws InputError, naming the result folder, if the program or the plug-ins differ.
void require_same_code(const Machine& stored, const Machine& present,
                       const std::filesystem::path& folder);
// The `point` of a record.
std::string point_id(const std::string& kernel, const Point& point);
// The identity and the data checksums.
Resolution identify(const Sweep& sweep, const std::vector<Point>& points, const Kernel& kernel);

}  // namespace fringe
