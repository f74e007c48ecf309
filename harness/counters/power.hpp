// A pass's power against that of the idle machine, and against the most that it may draw.
#pragma once

#include <functional>

#include "harness/counters/meter.hpp"

namespace fringe {

// Collective. `record` holds the timing and what a meter like `unused` stored. `rest` does nothing
// for a while, and returns how long. `stated_tdp` is the user's text, in watts for a host, or null.
void compare_power(Meter& unused, const std::function<double()>& rest, const char* stated_tdp,
                   Record& record);

}  // namespace fringe
