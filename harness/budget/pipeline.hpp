// A model of the time that traced code takes in the core, with every access a hit in the first
// cache.
#pragma once

#include "harness/budget/core_costs.hpp"
#include "harness/budget/sites.hpp"

namespace fringe::budget {

// From the trace's windows. A site that is in none gets the mean time of an instruction.
void add_modelled_times(const Trace& trace, const CoreCosts& costs, Sites& sites);

}  // namespace fringe::budget
