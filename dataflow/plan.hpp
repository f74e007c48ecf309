// From a graph's file to its plan.
#pragma once

#include "dataflow/analysis.hpp"
#include "dataflow/schedule.hpp"

namespace fringe::dataflow {

struct Request {
  std::string graph;
  Values overrides;
  std::string machine;             // A file, or empty.
  std::optional<int> cores, gpus;  // These replace the machine's.
};

struct Plan {
  Values parameters;
  Census census;
  Graph flat;
  Machine machine;  // With a file the times are nanoseconds, otherwise in the graph's own unit.
  std::vector<Cluster> clusters;
  Count clustered_firings = 0;  // Without clusters of interfaces alone.
  std::optional<std::string> sequential;
  std::optional<Schedule> schedule;
  std::string why_no_schedule;
  std::vector<std::string> warnings;
};

Plan make_plan(const Request& request);

}  // namespace fringe::dataflow
