// The times of actors, from the records of their kernels.
#pragma once

#include "dataflow/machine.hpp"
#include "dataflow/pipelines/pipeline.hpp"
#include "fringe/registry.hpp"

namespace fringe::dataflow {

// Fills in what `machine` does not name, and notes where each time came from. Each of `folders` is
// a result folder, or holds some. Throws InputError, with the command that measures it, for a
// missing time on a core. Returns warnings.
std::vector<std::string> add_measured_costs(const std::vector<CostRule>& rules,
                                            const std::vector<std::string>& folders,
                                            const Registry& registry, Machine& machine);

}  // namespace fringe::dataflow
