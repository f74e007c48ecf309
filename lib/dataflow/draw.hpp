// Drawings of a plan, by Graphviz. A cluster has the same colour in both.
#pragma once

#include "dataflow/plan.hpp"
#include "support/files.hpp"

namespace fringe::dataflow {

// Writes graph.svg and, for a plan with a schedule, gantt.svg. Throws InputError.
void draw(const Plan& plan, const fs::path& folder, bool force);

}  // namespace fringe::dataflow
