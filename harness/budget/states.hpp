// Divides the threads' time by what the samples found them doing.
#pragma once

#include "harness/budget/sites.hpp"
#include "harness/records/json.hpp"

namespace fringe::budget {

// Gives the table budget_threads: a row for each thread, with its seconds of a pass in each state.
// It also adds the time at work to the `sites`, which may be empty.
Json divide_time(const Samples& samples, double pass_s, Sites& sites);

}  // namespace fringe::budget
