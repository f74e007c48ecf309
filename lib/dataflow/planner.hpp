// The work behind `plan`: from a graph's file to its plan, and to what is made of that.
#pragma once

#include "dataflow/run.hpp"
#include "fringe/registry.hpp"
#include "jobs/correlate.hpp"

namespace fringe::dataflow {

struct Request {
  std::string graph, machine;      // Files. The second may be empty.
  Values overrides;                // Of top-level parameters.
  std::optional<int> cores, gpus;  // These replace the machine's.
  std::vector<std::string> costs;  // Result folders.
  std::string emit, draw;          // Folders, or empty.
  bool is_unclustered = false, runs = false;
  std::optional<int> repetitions;
  jobs::CorrelatorFiles io;
};

struct Report {
  Plan plan;
  double planning_s = 0;
  std::optional<Measurements> measured;  // If the plan was run.
};

// Throws InputError.
Report run_planner(const Request& request, const Registry& registry);

}  // namespace fringe::dataflow
