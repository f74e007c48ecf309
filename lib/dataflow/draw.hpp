// Drawings of a plan, in SVG. A cluster has the same colour in both.
#pragma once

#include "dataflow/plan.hpp"

namespace fringe::dataflow {

std::string draw_graph(const Plan& plan);
// REQUIRES: the plan has a schedule.
std::string draw_gantt(const Plan& plan);

}  // namespace fringe::dataflow
