// Lets the points of a sweep take turns, so that a slow spell of the machine falls on no one alone.
#pragma once

#include <span>

#include "harness/sweep/point_runner.hpp"

namespace fringe {

// Calls `keep` with the record of each point, in their order, as soon as it is complete.
void measure_in_turns(std::span<const Point> points, std::optional<int> repetitions,
                      bool ignores_load, PointRunner& runner,
                      const std::function<void(Record)>& keep);

}  // namespace fringe
