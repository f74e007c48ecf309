// From a graph's file to its plan.
#pragma once

#include "dataflow/analysis.hpp"
#include "dataflow/schedule.hpp"

namespace fringe::dataflow {

struct Plan {
  Values parameters;
  std::string pipeline;  // Whose kernels the actors are. Empty for other graphs.
  Census census;
  Graph flat;
  Machine machine;  // With a path the times are nanoseconds, otherwise in the graph's own unit.
  std::vector<Cluster> clusters;
  Count clustered_firings = 0;  // Without clusters of interfaces alone.
  std::optional<std::string> sequential;
  std::optional<Schedule> schedule;
  std::string why_no_schedule;
  std::vector<std::string> warnings;

  std::vector<std::string> names_in(const Cluster& cluster) const;
  std::string element_name(std::size_t element) const;
  std::string time_text(Count time) const;
};

struct Request {
  std::string graph;
  Values overrides;
  std::string machine;             // A file, or empty.
  std::optional<int> cores, gpus;  // These replace the machine's.
};

// Reads and checks the graph and the machine. More costs may then be added to the machine.
Plan start_plan(const Request& request);
// Clusters the actors, or else leaves each firing a task of its own, and maps the tasks.
void map_plan(Plan& plan, bool clusters);

}  // namespace fringe::dataflow
