// Takes a sweep through its points, each in a worker. It starts no OpenMP itself.
#pragma once

#include "harness/sweep/point_runner.hpp"

namespace fringe {

// Measures the points that the folder does not hold yet, and returns the records of all, or of
// the shard's. Every input is made before the first point, so bad input throws InputError before
// anything is stored. REQUIRES: `sweep` is resolved.
std::vector<Record> run_sweep(const Sweep& sweep, const Registry& registry,
                              const Topology& topology, const RunOptions& options);

// Throws InputError, naming the result folder, if the program or the plug-ins differ.
void require_same_code(const Machine& stored, const Machine& present,
                       const std::filesystem::path& folder);
// The identity and the data checksums.
Resolution identify(const Sweep& sweep, const std::vector<Point>& points, const Kernel& kernel);

}  // namespace fringe
