// What `plan` prints.
#pragma once

#include "dataflow/run.hpp"

namespace fringe::cli {

struct PlanReport {
  double planning_s = 0;
  std::optional<dataflow::Outcome> outcome;
  bool ran_on_device = false;
  std::optional<std::string> why_not_comparable;  // With the prediction.
};

void print_plan_json(const dataflow::Plan& plan, const PlanReport& report);
void print_plan_text(const dataflow::Plan& plan, const PlanReport& report);

}  // namespace fringe::cli
