// The times of actors, from the records of their kernels.
#pragma once

#include <set>

#include "dataflow/machine.hpp"
#include "dataflow/pipelines/pipeline.hpp"
#include "fringe/registry.hpp"

namespace fringe::dataflow {

// A record with the status `ok`.
struct Measurement {
  std::string place;
  std::string kernel, variant;
  std::set<std::string> settings;  // As NAME=VALUE.
  int threads = 1;
  double items = 0;
  double seconds = 0;
  std::map<std::string, double> counters;
};

// Fills in what `machine` does not name, and notes where each time came from. Throws InputError,
// with the command that measures it, for a missing time on a core. Returns warnings.
std::vector<std::string> add_measured_costs(const std::vector<CostRule>& rules,
                                            const std::vector<Measurement>& measurements,
                                            const Registry& registry, const std::string& folders,
                                            Machine& machine);

}  // namespace fringe::dataflow
