// What `plan` prints.
#pragma once

#include "dataflow/planner.hpp"

namespace fringe::cli {

void print_plan_json(const dataflow::Report& report);
void print_plan_text(const dataflow::Report& report);

}  // namespace fringe::cli
